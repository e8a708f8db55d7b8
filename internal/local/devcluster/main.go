// Command devcluster runs three nodes and a Redis on this machine until it is interrupted.
//
//	go run ./internal/local/devcluster bin/seqd
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/seqd/seqd/internal/local"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: devcluster PATH-OF-SEQD")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "devcluster:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string) (err error) {
	store, err := local.StartRedis(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	httpAddrs := []string{"127.0.0.1:7401", "127.0.0.1:7411", "127.0.0.1:7421"}
	cluster, err := local.StartCluster(ctx, local.Config{
		Binary: binary, Store: store.URL(), Nodes: 3, ServeArgs: []string{"--ride-out", "60s", "--standby"},
		Addr: "127.0.0.1:7400", NextAddrs: []string{"127.0.0.1:7410", "127.0.0.1:7420"}, HTTPAddrs: httpAddrs,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()

	fmt.Printf("Redis  %s  pid %d\n", store.URL(), store.PID())
	for i, node := range cluster.Nodes() {
		fmt.Printf("node   %s  http://%s  pid %d  log %s\n", node.Addr(), httpAddrs[i], node.PID(), node.LogPath())
	}
	fmt.Printf(`
In another terminal:

  export SEQD_ADDR=%[2]s
  %[1]s next u:42
  curl %[5]s/v1/next -d '{"key":"u:42"}'
  %[1]s status
  %[1]s loadtest

Then break one thing at a time, and ask again:

  redis-cli -u %[4]s flushall
  redis-cli -u %[4]s client pause 30000
  kill -9 %[3]d

Ctrl-C stops everything and deletes the data.
`, binary, cluster.Addrs(), cluster.Nodes()[2].PID(), store.URL(), httpAddrs[1])
	<-ctx.Done()
	return nil
}

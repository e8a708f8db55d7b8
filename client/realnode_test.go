package client_test

import (
	"context"
	"log"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/store/embedded"
)

// runNode runs a node on the embedded store until stop is called.
func runNode(addr, dir string, generators map[string]seqd.Generator) (stop func()) {
	node, err := seqd.Open(context.Background(), seqd.Config{
		Store: embedded.Store(), DataDir: dir, Users: 1_000_000, Generators: generators,
		Port: &seqd.Port{Address: addr}, Logger: slog.New(slog.DiscardHandler),
		MaxMemory: 1 << 30, // BenchmarkWrite ends millions of holds, which the node remembers
	})
	check(err)
	return func() { check(node.Close()) }
}

// startNode gives an example a fresh node.
func startNode() (addr string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	addr = listener.Addr().String()
	check(listener.Close())
	dir, err := os.MkdirTemp("", "seqd")
	check(err)
	stopNode := runNode(addr, dir, nil)
	return addr, func() {
		stopNode()
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func TestRestartsUnderLoadLeaveNoGap(t *testing.T) {
	t.Parallel()
	addr, dir := testenv.FreeAddr(t), t.TempDir()
	stop := runNode(addr, dir, nil)
	defer func() { stop() }()
	c, err := client.New(addr)
	check(err)
	defer c.Close()

	var calls atomic.Int64
	var done atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer done.Store(true)
	for i, key := range manyKeys(32) {
		callers.Go(func() {
			for want := int64(1); !done.Load(); want++ {
				var id int64
				var err error
				if i%4 == 0 {
					var ids []int64
					ids, err = c.NextBatch(context.Background(), []string{key})
					id = ids[0]
				} else {
					id, err = c.Next(context.Background(), key)
				}
				if id != want || err != nil {
					t.Errorf("%s: got %d, %v; want %d", key, id, err, want)
					return
				}
				calls.Add(1)
			}
		})
	}
	for restarts := 0; ; restarts++ {
		goal := calls.Load() + 2000
		testenv.Eventually(t, "calls are answered", func() bool { return calls.Load() >= goal || t.Failed() })
		if restarts == 3 {
			return
		}
		stop()
		stop = runNode(addr, dir, nil)
	}
}

// Chat is a small chat backend and web page on seqd. It has no login: anyone who can reach it can
// be any user, so it listens on loopback only.
//
//	go run ./examples/chat
//
// Each user has an inbox, numbered by the key "u:NAME". docs/chat.md names the parts to copy,
// and explains them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/store/embedded"
)

func main() {
	port := flag.Int("port", 7480, "loopback `port` to serve the page on")
	dir := flag.String("data-dir", "chat-data", "`folder` for the messages")
	addrs := flag.String("seqd", "", "gRPC `addresses` of a running seqd (default: run one, with its store in --data-dir)")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *port, *dir, *addrs)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chat:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, port int, dir, addrs string) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("%w; choose another port with --port", err)
	}
	defer listener.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	seq, owner, err := connect(ctx, dir, addrs)
	if err != nil {
		return err
	}
	err = serve(ctx, listener, filepath.Join(dir, "chat.db"), seq)
	return errors.Join(err, owner.Close())
}

// connect returns a client of the seqd at some addresses, or else of one in this process, and what to close.
func connect(ctx context.Context, dir, addrs string) (*client.Client, io.Closer, error) {
	if addrs != "" {
		seq, err := client.New(addrs)
		return seq, seq, err
	}
	node, err := seqd.Open(ctx, seqd.Config{
		Store: embedded.Store(), DataDir: filepath.Join(dir, "seqd"), Users: 100_000,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return nil, nil, err
	}
	return node.Client(), node, nil
}

// serve runs the backend until the context ends.
func serve(ctx context.Context, listener net.Listener, database string, seq *client.Client) error {
	c, err := openChat(ctx, database, seq)
	if err != nil {
		return err
	}
	defer c.db.Close()

	watcher := seq.Watch()
	defer watcher.Close()
	devices := newWaker(watcher)

	tasks, ctx := errgroup.WithContext(ctx)
	server := &http.Server{
		Handler: c.routes(devices), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute,
		// Close leaves WebSockets open, so they end with the context.
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	tasks.Go(func() error { return server.Serve(listener) })
	tasks.Go(func() error { return devices.run(ctx) })
	tasks.Go(func() error {
		for {
			if err := c.sweep(ctx, time.Now().Add(-sweepAfter)); err != nil && ctx.Err() == nil {
				slog.Warn("some messages are still undelivered", "error", err)
			}
			select {
			case <-ctx.Done():
				// A send that is cut short here is retried by its device, or swept.
				return server.Close()
			case <-time.After(sweepAfter / 2):
			}
		}
	})
	fmt.Printf("Open http://%s in two tabs. There is no login: anyone on this machine can be any user.\n", listener.Addr())
	if err := tasks.Wait(); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

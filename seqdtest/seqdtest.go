// Package seqdtest gives a test a real seqd node, inside the test's process.
//
//	c := seqdtest.Client(t)
//	id, err := c.Next(t.Context(), "u:42")
//
// Each node has a store of its own, so tests can run in parallel. It stops when its test ends.
package seqdtest

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/store/embedded"
)

// users makes few groups, so that a node starts quickly.
const users = 400_000

// Client returns the client of a new node that has no port.
func Client(t testing.TB, options ...client.Option) *client.Client {
	t.Helper()
	return start(t, seqd.Config{ClientOptions: options}).running.Client()
}

// Node is a node that other processes can call, and that a test can restart. Like t.Fatal, Restart and
// Crash must be called from the test's goroutine.
type Node struct {
	t       testing.TB
	config  seqd.Config
	running *seqd.Node
	client  *client.Client
}

// Start starts a node. Unless config says otherwise, it has the embedded store in a temporary folder and a
// free port on loopback, and its warnings go to the test's output.
func Start(t testing.TB, config seqd.Config) *Node {
	t.Helper()
	port := *cmp.Or(config.Port, &seqd.Port{})
	port.Address = cmp.Or(port.Address, "127.0.0.1:0")
	config.Port = &port
	n := start(t, config)
	if port.Advertise == "" {
		port.Address = n.Addr() // so that it comes back on the same port
	}
	var err error
	n.client, err = client.New(n.Addr(), config.ClientOptions...)
	n.must(err)
	t.Cleanup(func() { n.must(n.client.Close()) })
	return n
}

func start(t testing.TB, config seqd.Config) *Node {
	t.Helper()
	if config.Store == nil {
		config.Store = embedded.Store()
	}
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	config.Users = cmp.Or(config.Users, users)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	n := &Node{t: t, config: config}
	n.open()
	t.Cleanup(func() { n.must(n.running.Close()) })
	return n
}

func (n *Node) open() {
	n.t.Helper()
	running, err := seqd.Open(context.Background(), n.config)
	n.must(err)
	n.running = running
}

func (n *Node) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

// Client returns a client that calls the node's port, and so outlives Restart and Crash.
func (n *Node) Client() *client.Client { return n.client }

// Addr returns the host:port at which the node serves gRPC.
func (n *Node) Addr() string { return n.running.Addr() }

// Restart stops the node and starts it again. No ID jumps, and holds stay open.
func (n *Node) Restart() {
	n.t.Helper()
	n.must(n.running.Close())
	n.open()
}

// Crash restarts a lone node without its counters, which is what a crash does to callers: every key jumps,
// and writes in progress lose their holds and are renumbered.
func (n *Node) Crash() {
	n.t.Helper()
	n.must(n.running.Close())
	n.must(os.RemoveAll(filepath.Join(n.config.DataDir, host.CountersFile)))
	n.open()
}

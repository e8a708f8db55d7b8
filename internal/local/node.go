package local

import (
	"context"
	"fmt"

	"google.golang.org/grpc"

	"github.com/seqd/seqd/internal/access"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Node is one `seqd serve` process of a Cluster.
type Node struct {
	process
	addr    string
	dataDir string
	dial    []grpc.DialOption
}

func newNode(cfg Config, addr, httpAddr, dataDir string) *Node {
	return &Node{addr: addr, dataDir: dataDir, dial: access.DialOptions(cfg.Token, cfg.TLS), process: process{
		name:    "the node at " + addr,
		argv:    append([]string{cfg.Binary, "serve", "--grpc", addr, "--http", httpAddr, "--resp", "off", "--data-dir", dataDir}, cfg.ServeArgs...),
		env:     cfg.storeEnv(),
		logPath: dataDir + ".log",
	}}
}

// Addr returns the node's gRPC address.
func (n *Node) Addr() string { return n.addr }

// DataDir returns the node's --data-dir.
func (n *Node) DataDir() string { return n.dataDir }

// SetBinary changes the program that Start runs.
func (n *Node) SetBinary(path string) { n.argv[0] = path }

// AddArgs gives further flags to the next Start.
func (n *Node) AddArgs(args ...string) { n.argv = append(n.argv, args...) }

// Start runs the node again with the same address and folder, and waits until it is ready.
func (n *Node) Start(ctx context.Context) error {
	if err := n.start(); err != nil {
		return err
	}
	return n.awaitReady(ctx, 1)
}

// awaitReady waits until the node is ready and knows of at least that many nodes.
func (n *Node) awaitReady(ctx context.Context, nodes int) error {
	return n.await(ctx, func(ctx context.Context) error {
		status, err := n.Status(ctx)
		switch {
		case err != nil:
			return err
		case !status.GetReady():
			return fmt.Errorf("it reports %q", status.GetProblem())
		case len(status.GetNodes()) < nodes:
			return fmt.Errorf("it knows of %d of the %d nodes", len(status.GetNodes()), nodes)
		}
		return nil
	})
}

// Status asks the node for its view of the cluster.
func (n *Node) Status(ctx context.Context) (*seqdv1.StatusResponse, error) {
	if err := listening(ctx, n.addr); err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+n.addr, n.dial...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return seqdv1.NewAdminServiceClient(conn).Status(ctx, &seqdv1.StatusRequest{})
}

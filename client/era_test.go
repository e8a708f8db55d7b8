package client

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/connectivity"
)

// seedLeaves returns a client whose only seed, the first node, has left the cluster.
func seedLeaves(t *testing.T, f *fakeCluster) *Client {
	c := f.connect(t)
	f.edit(func() { f.owners[0], f.nodes[0].unlisted = 1, true })
	f.nodes[0].server.Stop()
	return c
}

// restart puts another process at the node's address.
func (n *fakeNode) restart(t *testing.T, c *Client) {
	n.server.Stop()
	eventually(t, "the connection has dropped", func() bool {
		return c.routes.Load().learnedAt(n.addr).conn.GetState() != connectivity.Ready
	})
	n.start(t)
}

func (r *routes) learnedAt(addr string) *node {
	for _, n := range r.nodes {
		if n.addr == addr {
			return n
		}
	}
	return nil
}

func (f *fakeCluster) enterEra(era string, nodes ...*fakeNode) {
	f.edit(func() {
		for _, n := range nodes {
			n.era = era
		}
	})
}

func TestClientFollowsItsClusterIntoANewEraWithoutASeed(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		size     int
		restarts bool
	}{
		"two nodes agree":            {3, true},
		"the only one stayed linked": {2, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFakeCluster(t, tt.size)
			c := seedLeaves(t, f)
			for _, n := range f.nodes[1:] {
				if tt.restarts {
					n.restart(t, c)
				}
			}
			f.enterEra("era-2", f.nodes...)
			if id := mustNext(t, c, f.key(0, 0)); id != 1 || c.routes.Load().era != "era-2" {
				t.Errorf("got %d, in %s", id, c.routes.Load().era)
			}
		})
	}
}

func TestClientDoesNotFollowAnAddressIntoAnotherCluster(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		size int
		// reuse returns the nodes whose addresses another cluster gets.
		reuse func(*testing.T, *fakeCluster, *Client) []*fakeNode
	}{
		"one address, with another process": {2, func(t *testing.T, f *fakeCluster, c *Client) []*fakeNode {
			f.nodes[1].restart(t, c)
			return f.nodes[1:]
		}},
		"two addresses, while a third is in the old era": {4, func(_ *testing.T, f *fakeCluster, _ *Client) []*fakeNode {
			return f.nodes[1:3]
		}},
		"one link, to a node among strangers": {4, func(t *testing.T, f *fakeCluster, _ *Client) []*fakeNode {
			for _, n := range f.nodes[2:] {
				n.server.Stop()
				f.edit(func() { n.advertised = blackHole(t) })
			}
			return f.nodes[1:2]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFakeCluster(t, tt.size)
			c := seedLeaves(t, f)
			strangers := tt.reuse(t, f, c)
			f.enterEra("other", strangers...)
			for _, stranger := range strangers {
				n := c.routes.Load().learnedAt(stranger.addr)
				eventually(t, "the client has seen the other era", func() bool {
					n.probe()
					return strings.Contains(n.problem().Error(), "another cluster")
				})
			}
			ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
			defer cancel()
			if _, err := c.Next(ctx, f.key(1, 0)); err != nil && !errors.Is(err, ErrUnavailable) {
				t.Error(err)
			}
			for _, n := range strangers {
				if answered := n.served.Load() + n.forwarded.Load(); answered > 0 || c.routes.Load().era != "era-1" {
					t.Errorf("the other cluster gave %d IDs, and the client is in %s", answered, c.routes.Load().era)
				}
			}
		})
	}
}

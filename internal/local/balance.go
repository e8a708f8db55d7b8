package local

import (
	"context"
	"fmt"

	"github.com/seqd/seqd/router"
)

// AwaitBalance waits until every node sees each of them own as many groups as placement gives it,
// and every group have its standby if there are any. Nodes are ready before that. All nodes must be running.
func (c *Cluster) AwaitBalance(ctx context.Context) error {
	addrs := make([]string, len(c.nodes))
	for i, node := range c.nodes {
		addrs[i] = node.addr
	}
	var share map[string]int32
	for _, node := range c.nodes {
		err := node.await(ctx, func(ctx context.Context) error {
			status, err := node.Status(ctx)
			if err != nil {
				return err
			}
			if !status.GetReady() || len(status.GetNodes()) != len(addrs) {
				return fmt.Errorf("it knows of %d nodes and reports %q", len(status.GetNodes()), status.GetProblem())
			}
			if missing := status.GetUnprotectedGroups(); missing > 0 && len(addrs) > 1 {
				return fmt.Errorf("%d groups have no standby", missing)
			}
			if share == nil {
				share = map[string]int32{}
				for _, addr := range router.Place(int(status.GetGroups()), addrs) {
					share[addr]++
				}
			}
			for _, n := range status.GetNodes() {
				if want := share[n.GetAddress()]; n.GetGroups() != want {
					return fmt.Errorf("it sees %s own %d groups and not %d", n.GetAddress(), n.GetGroups(), want)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

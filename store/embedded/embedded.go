// Package embedded is the store in a node's own data folder, which needs no server.
package embedded

import (
	"github.com/seqd/seqd"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/store/embedded"
)

// Store returns the store in the DataDir of a [seqd.Config]. It serves one node.
func Store() seqd.Store {
	return func(c *host.StoreConfig) {
		c.Drivers.Embedded = host.Embedded(embedded.Open, embedded.SetAside, embedded.HasSetAside)
	}
}

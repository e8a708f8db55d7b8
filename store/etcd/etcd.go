// Package etcd keeps a node's ceilings in etcd.
package etcd

import (
	"github.com/seqd/seqd"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/store/etcd"
)

// Store returns the store at a URL as --store takes it, such as etcd://host1,host2.
func Store(url string) seqd.Store {
	return func(c *host.StoreConfig) { c.URL, c.Drivers.Shared = url, host.Shared(etcd.Open) }
}

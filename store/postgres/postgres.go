// Package postgres keeps a node's ceilings in PostgreSQL.
package postgres

import (
	"github.com/seqd/seqd"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/store/postgres"
)

// Store returns the store at a URL as --store takes it, such as postgres://user@host/db.
func Store(url string) seqd.Store {
	return func(c *host.StoreConfig) { c.URL, c.Drivers.Shared = url, host.Shared(postgres.Open) }
}

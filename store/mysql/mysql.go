// Package mysql keeps a node's ceilings in MySQL or MariaDB.
package mysql

import (
	"github.com/seqd/seqd"
	"github.com/seqd/seqd/internal/host"
	"github.com/seqd/seqd/internal/store/mysql"
)

// Store returns the store at a URL as --store takes it, such as mysql://user@host/db.
func Store(url string) seqd.Store {
	return func(c *host.StoreConfig) { c.URL, c.Drivers.Shared = url, host.Shared(mysql.Open) }
}

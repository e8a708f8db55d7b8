package main

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/seqd/seqd/internal/daemon"
	"github.com/seqd/seqd/internal/host"
)

// addStoreFlags adds the flags of the commands that open the store themselves.
func addStoreFlags(flags *pflag.FlagSet, store *daemon.StoreConfig, users *int64) {
	defaults := host.Defaults()
	flags.StringVar(&store.URL, "store", "", "`URL` of a shared store: redis://host, postgres://user@host/db, mysql://user@host/db or etcd://host1,host2 (default the embedded store)")
	flags.StringVar(&store.DataDir, "data-dir", defaults.Store.DataDir, "`folder` for the embedded store and the counters that a stopping node leaves")
	flags.StringVar(&store.Namespace, "namespace", defaults.Store.Namespace, "`name` that keeps this cluster apart from others in one store")
	flags.BoolVar(&store.RedisDurable, "redis-durable", false, "declare that Redis has no replicas and syncs every write, so its restarts lose nothing")
	flags.IntVar(&store.RedisWait, "redis-wait", 0, "`number` of Redis replicas that must confirm each write")
	flags.Int64Var(users, "users", defaults.Users, "expected `number` of users; sets the groups when a store is created")
}

// optionalDuration is a flag that is nil until it is given.
type optionalDuration struct{ to **time.Duration }

func (f optionalDuration) Type() string { return "duration" }

func (f optionalDuration) String() string {
	if *f.to == nil {
		return ""
	}
	return (*f.to).String()
}

func (f optionalDuration) Set(text string) error {
	d, err := time.ParseDuration(text)
	*f.to = &d
	return err
}

func addRideOutFlag(flags *pflag.FlagSet, store *daemon.StoreConfig) {
	flags.Var(optionalDuration{&store.RideOut}, "ride-out",
		"how long nodes may serve without the store, the same on all; 0 turns it off (default 60s for Sentinel and Cluster URLs, else 5s)")
}

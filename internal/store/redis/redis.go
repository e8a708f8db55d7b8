// Package redis keeps the store in Redis 7.0 or later, or Valkey: standalone, or behind Sentinel or
// Cluster.
//
// A namespace is the one hash seqd:{namespace}, so eviction takes all of it or none, and a cluster
// keeps it in one slot. The history is run_id and master_replid. One connection can outlive a
// demotion, a resync and a promotion, so role and history are checked by every call.
//
// A Swap is never sent twice, not even after a redirect: it fails, and the next goes to the right
// server.
//
// An ACL user needs
//
//	~seqd:{namespace} +eval +info +time +hmget +hset +hdel
//
// and also +select for a database other than 0, +wait for Options.Wait, +cluster|slots +asking in a
// cluster, and +multi +exec where scripts may not call INFO. With +config|get, Options.Durable and
// a cluster's settings are checked. A user on the sentinels needs +sentinel|master +sentinel|get-master-addr-by-name.
package redis

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storeurl"
)

// maxRedirects bounds how often one Read follows the primary.
const maxRedirects = 3

// Options are the settings that are not in the URL.
type Options struct {
	// Namespace keeps deployments apart on one Redis.
	Namespace string
	// Wait is how many replicas must have a write before it is acknowledged.
	Wait int
	// Durable is the operator's word that Redis has no replica and syncs every write. Safety checks it.
	Durable bool
	// Log gets the messages of go-redis, at debug level. go-redis has one logger for the process,
	// so the last Open decides, and nil leaves it as it is.
	Log *slog.Logger
}

// Store is one namespace in Redis.
type Store struct {
	name    string // the redacted URL
	options Options
	primary *primary
	// scriptHasInfo is set while the script is known to be able to judge the history itself.
	scriptHasInfo atomic.Bool
	// past is what was learned of the server when its history was last new.
	past atomic.Pointer[past]
}

// Open checks the URL and loads the TLS files it names. It does not connect.
//
//	redis://[user:password@]host[:port][/db]
//	redis+sentinel://[user:password@]host[:port],...[/db]?master_name=NAME
//	redis+cluster://[user:password@]host[:port],...
//
// The credentials are for data nodes; sentinels take the parameters sentinel_username and
// sentinel_password. With rediss in place of redis every connection uses TLS, set up by
// tls_ca_file, tls_cert_file, tls_key_file and tls_server_name.
func Open(rawURL string, opts Options) (*Store, error) {
	t, err := parseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("invalid Redis URL: %w", err)
	}
	if opts.Namespace == "" || strings.ContainsAny(opts.Namespace, "{}") {
		return nil, fmt.Errorf("invalid namespace %q: give a name that is not empty and has no braces", opts.Namespace)
	}
	if opts.Wait < 0 {
		return nil, fmt.Errorf("invalid --redis-wait %d: give a number of replicas, 0 or more", opts.Wait)
	}
	p := &primary{
		target:    t,
		key:       "seqd:{" + opts.Namespace + "}",
		data:      servers{username: t.username, password: t.password, db: t.db},
		sentinels: servers{username: t.parameters["sentinel_username"], password: t.parameters["sentinel_password"]},
		finding:   make(chan struct{}, 1),
	}
	if t.usesTLS() {
		config, err := storeurl.LoadTLS(t.parameters)
		if err != nil {
			return nil, fmt.Errorf("invalid Redis URL: %w", err)
		}
		p.data.tls, p.sentinels.tls = config, config
	}
	p.life, p.end = context.WithCancel(context.Background())
	if opts.Log != nil {
		goredis.SetLogger(driverLog{opts.Log})
	}
	return &Store{name: Redact(rawURL), options: opts, primary: p}, nil
}

// Read implements store.Store. It fails on a replica.
func (s *Store) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	snapshot, err := s.read(ctx, names)
	if err == nil {
		snapshot.Unbroken, err = s.unbroken(ctx, snapshot.History)
	}
	return snapshot, s.explain(err)
}

func (s *Store) read(ctx context.Context, names []string) (store.Snapshot, error) {
	for redirects := 0; ; redirects++ {
		snapshot, err := s.readInside(ctx, names)
		if hasCode(err, "NOHISTORY") {
			s.scriptHasInfo.Store(false)
			snapshot, err = s.readOutside(ctx, names)
		} else if err == nil {
			s.scriptHasInfo.Store(true)
		}
		if redirects == maxRedirects || !hasCode(err, "MOVED", "ASK", "READONLY") {
			return snapshot, err
		}
	}
}

func (s *Store) readInside(ctx context.Context, names []string) (store.Snapshot, error) {
	replies, err := s.primary.send(ctx, readCommand(s.primary.key, inside, names))
	if err != nil {
		return store.Snapshot{}, err
	}
	return parseSnapshot(replies[0], len(names))
}

// Swap implements store.Store.
func (s *Store) Swap(ctx context.Context, history string, changes []store.Change) error {
	if err := store.CheckChanges(changes); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if !s.scriptHasInfo.Load() {
		// This read finds out what the script may do. If it may not judge the history, the read
		// also keeps all but a racing write from landing under the wrong one.
		now, err := s.read(ctx, store.Names(changes))
		if err != nil {
			return s.explain(err)
		}
		if now.History != history {
			return &store.ConflictError{Snapshot: now}
		}
		if !s.scriptHasInfo.Load() {
			return s.explain(s.swapOutside(ctx, history, changes))
		}
	}
	return s.explain(s.swapInside(ctx, history, changes))
}

func (s *Store) swapInside(ctx context.Context, history string, changes []store.Change) error {
	replies, err := s.primary.send(ctx, s.withWait(ctx, swapCommand(s.primary.key, inside, history, changes))...)
	if err != nil {
		return err
	}
	if err := parseSwap(replies[0], len(changes)); err != nil {
		if hasCode(err, "NOHISTORY") {
			s.scriptHasInfo.Store(false)
		}
		return err
	}
	return s.checkWait(replies)
}

// withWait adds WAIT, which covers only the writes of its own connection. It gives up before the
// deadline, so that the caller hears how many replicas answered.
func (s *Store) withWait(ctx context.Context, commands ...command) []command {
	if s.options.Wait == 0 {
		return commands
	}
	deadline, _ := ctx.Deadline()
	patience := max(1, (time.Until(deadline) * 3 / 4).Milliseconds()) // 0 would mean forever
	return append(commands, command{"WAIT", s.options.Wait, patience})
}

func (s *Store) checkWait(replies []*goredis.Cmd) error {
	if s.options.Wait == 0 {
		return nil
	}
	last := replies[len(replies)-1]
	if err := waitAllowed(last); err != nil {
		return err
	}
	got, err := last.Int()
	if err == nil && got < s.options.Wait {
		return fmt.Errorf("a write reached %d replicas in time, and --redis-wait asks for %d; check that the replicas are up and in sync", got, s.options.Wait)
	}
	return err
}

// Close drops every connection. Calls in flight fail.
func (s *Store) Close() error {
	s.primary.close()
	return nil
}

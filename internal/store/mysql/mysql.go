// Package mysql keeps the store in one table of a MySQL or MariaDB database.
//
// A Swap is one call of a procedure that locks, compares, writes and commits with no further word from
// the client, so a node that is paused or cut off holds no lock. Each of its writes names one row and
// one value, so a replica applies it alike from any format of binary log.
package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/sqldb"
)

// Store is one namespace in MySQL or MariaDB.
type Store struct {
	name      string // the redacted URL
	namespace string
	servers   *servers
	pool      *sql.DB
	// prepared is set while the table and the procedure are believed to exist.
	prepared atomic.Bool
}

// Open checks the URL, and loads the files it names. It does not connect.
func Open(rawURL, namespace string) (*Store, error) {
	servers, name, err := parseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("invalid MySQL URL: %w", err)
	}
	pool := sql.OpenDB(servers)
	pool.SetMaxOpenConns(sqldb.MaxConnections)
	pool.SetMaxIdleConns(sqldb.MaxConnections)
	pool.SetConnMaxLifetime(sessionLife)
	return &Store{name: name, namespace: namespace, servers: servers, pool: pool}, nil
}

// String returns a form of the URL that is safe to log.
func (s *Store) String() string { return s.name }

// Read implements store.Store. It fails on a replica. It makes the table if need be, since the history depends on it.
func (s *Store) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	var now state
	err := s.call(ctx, func(ctx context.Context, c session) (err error) {
		now, err = s.read(ctx, c, names)
		return err
	})
	return now.Snapshot, err
}

func (s *Store) read(ctx context.Context, c session, names []string) (state, error) {
	statement, args := fmt.Sprintf(readSQL, strings.Repeat(",?", len(names))), append([]string{s.namespace}, names...)
	rows, err := c.query(ctx, statement, args...)
	if hasCode(err, codeNoTable) {
		s.prepared.Store(false)
		if err = s.prepare(ctx, c); err == nil {
			rows, err = c.query(ctx, statement, args...)
		}
	}
	if err != nil {
		return state{}, err
	}
	now, err := state{}, errNoHistory
	values := make(map[string]string, len(rows))
	for _, row := range rows {
		if name := row[4]; name != "" {
			values[name] = row[5]
		} else {
			now, err = parseState(row)
		}
	}
	now.Values = inOrder(values, names)
	return now, err
}

func inOrder(values map[string]string, names []string) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = values[name]
	}
	return all
}

// Swap implements store.Store.
func (s *Store) Swap(ctx context.Context, history string, changes []store.Change) error {
	if err := store.CheckChanges(changes); err != nil {
		return err
	}
	var conflict *store.ConflictError
	err := s.call(ctx, func(ctx context.Context, c session) (err error) {
		if err = s.prepare(ctx, c); err == nil {
			conflict, err = s.swap(ctx, c, history, changes)
		}
		return err
	})
	if conflict != nil {
		return conflict
	}
	return err
}

func (s *Store) swap(ctx context.Context, c session, history string, changes []store.Change) (*store.ConflictError, error) {
	packed, names := pack(changes)
	row, err := c.row(ctx, swapSQL, s.namespace, history, hex.EncodeToString([]byte(packed)))
	if err != nil || row[4] == "1" {
		return nil, err
	}
	now, err := parseState(row)
	if err != nil {
		return nil, err
	}
	if err := now.checkEngine(); err != nil {
		return nil, err
	}
	values, err := unpack(row[5], names)
	if err != nil {
		return nil, err
	}
	now.Values = inOrder(values, store.Names(changes))
	return &store.ConflictError{Snapshot: now.Snapshot}, nil
}

// call runs use at most once, where the pool's own queries would try again on another connection.
func (s *Store) call(ctx context.Context, use func(context.Context, session) error) error {
	ctx, cancel := context.WithTimeout(ctx, sqldb.CallTimeout)
	defer cancel()
	conn, err := s.acquire(ctx)
	if err != nil {
		return sqldb.Explain(s.name, err, remedy(err))
	}
	defer conn.Close()
	_ = conn.Raw(func(raw any) error {
		if err = use(ctx, session{raw.(driver.QueryerContext)}); err != nil {
			return driver.ErrBadConn // ends the session, and with it any transaction that a KILL left open
		}
		return nil
	})
	switch {
	case err == nil:
		return nil
	case hasCode(err, codeNoTable, codeNoProcedure):
		s.prepared.Store(false)
	case !errors.Is(err, context.Canceled):
		// The idle connections lead to the same server. New ones look for the primary.
		s.pool.SetMaxIdleConns(0)
		s.pool.SetMaxIdleConns(sqldb.MaxConnections)
	}
	return sqldb.Explain(s.name, err, remedy(err))
}

// acquire lets a connection that comes too late for this call serve the next. Otherwise a node whose
// calls have less time than a connection takes would never get one.
func (s *Store) acquire(ctx context.Context) (*sql.Conn, error) {
	var conn *sql.Conn
	ready := make(chan error)
	go func() {
		patient, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqldb.CallTimeout)
		defer cancel()
		var err error
		conn, err = s.pool.Conn(patient)
		select {
		case ready <- err:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case err := <-ready:
		return conn, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close drops every connection. Those that are in use end with their calls.
func (s *Store) Close() error {
	_ = s.pool.Close() // it fails only to say goodbye to a server that has gone
	return nil
}

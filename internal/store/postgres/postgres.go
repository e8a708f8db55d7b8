// Package postgres keeps the store in one table of a PostgreSQL database.
//
// The history is the system identifier and the timeline. A Swap is one call of a procedure that
// locks, compares, writes and commits with no further word from the client, so a node that is paused
// or cut off holds no lock. Nothing is kept in the session.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/sqldb"
)

const (
	// closeTimeout keeps a silent server from holding up a node's exit.
	closeTimeout = 200 * time.Millisecond
	// warningKey names a connection's last warning, in its CustomData.
	warningKey = "seqd.warning"
)

// Store is one namespace in PostgreSQL.
type Store struct {
	name      string // the redacted URL
	namespace string
	pool      *pgxpool.Pool
	// prepared is set while the table and the procedure are believed to exist.
	prepared atomic.Bool
}

// Open checks the URL, which is written as for libpq, and loads the files it names. It does not connect.
func Open(rawURL, namespace string) (*Store, error) {
	config, name, err := parseURL(rawURL)
	if err != nil {
		return nil, fmt.Errorf("invalid PostgreSQL URL: %w", err)
	}
	config.ConnConfig.OnNotice = func(conn *pgconn.PgConn, notice *pgconn.Notice) {
		// The warning of a canceled wait has no code of its own, and its text is translated. Only
		// its origin tells it from others, such as that of a stale collation.
		if notice.Routine == "SyncRepWaitForLSN" {
			conn.CustomData()[warningKey] = notice.Message
		}
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	return &Store{name: name, namespace: namespace, pool: pool}, nil
}

// String returns a form of the URL that is safe to log.
func (s *Store) String() string { return s.name }

// Place says where the table is, which parameters and variables decide as much as the rest of the URL.
// It has no password.
func (s *Store) Place() string {
	c := s.pool.Config().ConnConfig
	// The default search_path begins with the schema that is named after the user.
	schema := cmp.Or(c.RuntimeParams["search_path"], strings.TrimSpace(c.User+" "+c.RuntimeParams["options"]))
	return fmt.Sprintf("postgres://%s/%s (%s)", net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), cmp.Or(c.Database, c.User), schema)
}

// Read implements store.Store. It fails on a standby.
func (s *Store) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.CallTimeout)
	defer cancel()
	var snapshot store.Snapshot
	var values [][]byte
	err := s.pool.QueryRow(ctx, readSQL, s.namespace, names).Scan(&snapshot.History, &snapshot.Time, &values)
	if hasCode(err, codeNoTable) {
		s.prepared.Store(false)
		values = make([][]byte, len(names))
		// The second statement may reach another server, whose table must not be taken for empty.
		var exists bool
		if err = s.pool.QueryRow(ctx, readNoTableSQL).Scan(&snapshot.History, &snapshot.Time, &exists); err == nil && exists {
			err = s.pool.QueryRow(ctx, readSQL, s.namespace, names).Scan(&snapshot.History, &snapshot.Time, &values)
		}
	}
	snapshot.Values = texts(values)
	return snapshot, s.failed(ctx, err)
}

func texts(values [][]byte) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}

// Swap implements store.Store.
func (s *Store) Swap(ctx context.Context, history string, changes []store.Change) error {
	if err := store.CheckChanges(changes); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sqldb.CallTimeout)
	defer cancel()
	if err := s.prepare(ctx); err != nil {
		return s.failed(ctx, err)
	}
	return s.failed(ctx, s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return s.swap(ctx, conn, history, changes) }))
}

func (s *Store) swap(ctx context.Context, conn *pgxpool.Conn, history string, changes []store.Change) error {
	olds, news := make([][]byte, len(changes)), make([][]byte, len(changes))
	for i, c := range changes {
		if !c.Blind {
			olds[i] = []byte(c.Old)
		}
		if c.Blind || c.New != c.Old {
			news[i] = []byte(c.New)
		}
	}
	notes := conn.Conn().PgConn().CustomData()
	delete(notes, warningKey)
	var applied bool
	var now store.Snapshot
	var values [][]byte
	err := conn.QueryRow(ctx, swapSQL, s.namespace, history, store.Names(changes), olds, news).Scan(&applied, &now.History, &now.Time, &values)
	switch {
	case err != nil:
		return err
	case !applied:
		now.Values = texts(values)
		return &store.ConflictError{Snapshot: now}
	case notes[warningKey] != nil:
		// A commit whose wait for a standby is canceled succeeds, with only a warning.
		return fmt.Errorf("%w: %s", errUnconfirmed, notes[warningKey])
	}
	return nil
}

// failed learns from an error, and explains it.
func (s *Store) failed(ctx context.Context, err error) error {
	if _, conflict := errors.AsType[*store.ConflictError](err); err == nil || conflict {
		return err
	}
	if hasCode(err, codeNoTable, codeNoProcedure) {
		s.prepared.Store(false)
	}
	advice, standby := remedy(err), s.isStandby(ctx, err)
	if standby {
		advice = standbyRemedy
		s.pool.Reset() // new connections look for the primary
	}
	return sqldb.Explain(s.name, oneLineError{err}, advice)
}

// Close drops every connection. Those that are in use or get no answer end in the background.
func (s *Store) Close() error {
	closed := make(chan struct{})
	go func() {
		s.pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
	return nil
}

package main

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"time"

	_ "modernc.org/sqlite"

	"github.com/seqd/seqd/client"
)

//go:embed schema.sql
var schema string

// sequencer is what the chat needs of [client.Client].
type sequencer interface {
	WriteBatch(ctx context.Context, keys []string, store func(ctx context.Context, keys []string, ids []int64) error) ([]int64, error)
	Next(ctx context.Context, key string) (int64, error)
	Sync(ctx context.Context, key string, cursor int64) (client.SyncResult, error)
	SyncWait(ctx context.Context, key string, cursor int64, wait time.Duration) (client.SyncResult, error)
}

// chat keeps nothing in memory, so it may crash anywhere, and several may share a database.
type chat struct {
	db       *sql.DB
	seq      sequencer
	pageSize int
}

// keyPrefix and a user's name make the key that numbers their inbox.
const keyPrefix = "u:"

func openChat(ctx context.Context, path string, seq sequencer) (*chat, error) {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer at a time
	c := &chat{db: db, seq: seq, pageSize: 200}
	if _, err = db.ExecContext(ctx, schema); err == nil {
		err = c.checkSeqd(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return c, nil
}

// checkSeqd refuses a seqd that is behind the database: its IDs would fall below devices' cursors.
func (c *chat) checkSeqd(ctx context.Context) error {
	var user string
	var highest int64
	err := c.db.QueryRowContext(ctx, `SELECT ifnull(user, ''), ifnull(max(id), 0) FROM inbox`).Scan(&user, &highest)
	if err != nil {
		return err
	}
	result, err := c.seq.Sync(ctx, keyPrefix+user, highest)
	if err == nil && result.State == client.Ahead {
		return errors.New("another seqd numbered these messages; use that one, or a new --data-dir")
	}
	return err
}

func (c *chat) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := c.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// query returns a T for each row, scanned into the fields that into names.
func query[T any](ctx context.Context, db *sql.DB, into func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var one T
		if err := rows.Scan(into(&one)...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func oneString(s *string) []any { return []any{s} }

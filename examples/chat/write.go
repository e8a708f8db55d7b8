package main

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"
)

// sweepAfter is how long a message is left to the send that stored it.
const sweepAfter = 10 * time.Second

var errUIDTaken = errors.New("a different message has this uid; give each message a new one")

// draft is a message as its sender wrote it. A retry repeats it, UID and all.
type draft struct {
	UID  string `json:"uid"`
	From string `json:"from"`
	To   string `json:"to"`
	Text string `json:"text"`
}

// send returns nil once no device of any recipient can miss the message. It may be repeated, even
// while an earlier call is still running.
func (c *chat) send(ctx context.Context, d draft) error {
	if err := c.transact(ctx, func(tx *sql.Tx) error { return insert(ctx, tx, d) }); err != nil {
		return err
	}
	// That the message was there already does not mean that its commit succeeded, so a retry goes on.
	return c.deliver(ctx, d.UID)
}

// insert stores a message and fixes its position and who gets it, unless that has been done. It has
// no IDs yet.
func insert(ctx context.Context, tx *sql.Tx, d draft) error {
	result, err := tx.ExecContext(ctx, `INSERT INTO messages VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		d.UID, d.From, d.To, d.Text, time.Now().UnixMilli())
	if err != nil {
		return err
	}
	inserted, err := result.RowsAffected()
	if err != nil {
		return err
	}
	if inserted == 0 {
		var same bool
		err := tx.QueryRowContext(ctx, `SELECT (sender, recipient, text) = (?, ?, ?) FROM messages WHERE uid = ?`,
			d.From, d.To, d.Text, d.UID).Scan(&same)
		if err == nil && !same {
			return errUIDTaken
		}
		return err
	}
	rows := `INSERT OR IGNORE INTO inbox (uid, user, conversation, read) VALUES (?1, ?2, ?3, 1), (?1, ?3, ?2, 0)`
	if strings.HasPrefix(d.To, "#") {
		// Writing to a room joins it.
		if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO members VALUES (?, ?)`, d.To, d.From); err != nil {
			return err
		}
		rows = `INSERT INTO inbox (uid, user, conversation, read) SELECT ?1, user, room, user = ?2 FROM members WHERE room = ?3`
	}
	_, err = tx.ExecContext(ctx, rows, d.UID, d.From, d.To)
	return err
}

// deliver gives a committed ID to each of a message's inbox rows that lacks one.
//
// Calls for one message may race. A row only moves up, so it cannot slip under a cursor that has yet
// to reach it. It comes to rest only at an ID that was committed, where every device finds it.
func (c *chat) deliver(ctx context.Context, uid string) error {
	keys, err := query(ctx, c.db, oneString, `SELECT ? || user FROM inbox WHERE uid = ? AND NOT committed`, keyPrefix, uid)
	if err != nil || len(keys) == 0 {
		return err
	}
	// WriteBatch calls this again, with higher IDs, for the keys whose holds were lost.
	ids, err := c.seq.WriteBatch(ctx, keys, func(ctx context.Context, keys []string, ids []int64) error {
		return c.updateRows(ctx, uid, keys, ids,
			`UPDATE inbox SET id = ?3 WHERE uid = ?1 AND user = ?2 AND NOT committed AND ifnull(id, 0) < ?3`)
	})
	if ids == nil {
		return err
	}
	// Some keys may have failed. Their IDs are 0, which no row has, so a retry redoes only them.
	return errors.Join(err, c.updateRows(ctx, uid, keys, ids,
		`UPDATE inbox SET committed = 1 WHERE uid = ?1 AND user = ?2 AND id = ?3`))
}

// updateRows runs a statement with the uid, user and ID of each key, in one transaction.
func (c *chat) updateRows(ctx context.Context, uid string, keys []string, ids []int64, statement string) error {
	return c.transact(ctx, func(tx *sql.Tx) error {
		for i, key := range keys {
			if _, err := tx.ExecContext(ctx, statement, uid, strings.TrimPrefix(key, keyPrefix), ids[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// sweep finishes sends that began before a time and broke off. Their senders may never retry, and
// some devices may have the message while others have passed it by.
func (c *chat) sweep(ctx context.Context, before time.Time) error {
	uids, err := query(ctx, c.db, oneString, `SELECT uid FROM messages
		WHERE uid IN (SELECT uid FROM inbox WHERE NOT committed) AND sent_ms < ?
		ORDER BY sent_ms LIMIT 1000`, before.UnixMilli())
	for _, uid := range uids {
		err = errors.Join(err, c.deliver(ctx, uid))
	}
	return err
}

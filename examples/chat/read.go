package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/seqd/seqd/client"
)

// message is a row of one user's inbox. IDs stay below 2^53, so a JSON number holds them exactly.
type message struct {
	UID string `json:"uid"`
	// ID is what this user's devices sync by. Another user has another, and it may rise.
	ID int64 `json:"id"`
	// Position is what devices sort by. It is the same for every user, and never changes.
	Position     int64  `json:"position"`
	Conversation string `json:"conversation"`
	From         string `json:"from"`
	Text         string `json:"text"`
	Read         bool   `json:"read"`
}

type unread struct {
	Conversation string `json:"conversation"`
	Count        int    `json:"count"`
}

// page is the answer to a device that has its user's inbox up to some cursor.
type page struct {
	// Reset tells the device to drop what it has before it takes the page.
	Reset    bool      `json:"reset"`
	Messages []message `json:"messages"`
	// Cursor is what the device sends next: at once, if More is set.
	Cursor int64    `json:"cursor"`
	More   bool     `json:"more"`
	Unread []unread `json:"unread"`
}

// sync answers at once if anything has settled above the cursor, and otherwise waits a while for that.
func (c *chat) sync(ctx context.Context, user string, cursor int64, wait time.Duration) (page, error) {
	// Ask seqd first and the database second: rows are sure to be stored only once they have settled.
	result, err := c.seq.SyncWait(ctx, keyPrefix+user, cursor, wait)
	if err != nil {
		return page{}, err
	}
	p := page{Messages: []message{}}
	if result.State == client.Ahead {
		p.Reset, cursor = true, 0
	}
	// Behind and Unknown differ only in whether a message is likely. The cursor moves even if there
	// is none, or a device would ask for the gap that a jump left for ever.
	p.Cursor = max(cursor, result.Settled)
	if cursor < result.Settled {
		// This takes rows that are not marked committed too, since that mark follows the commit.
		p.Messages, err = query(ctx, c.db,
			func(m *message) []any {
				return []any{&m.UID, &m.ID, &m.Position, &m.Conversation, &m.From, &m.Text, &m.Read}
			},
			`SELECT uid, id, messages.rowid, conversation, sender, text, read FROM inbox JOIN messages USING (uid)
			WHERE user = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?`, user, cursor, result.Settled, c.pageSize)
		if err != nil {
			return page{}, err
		}
		if len(p.Messages) == c.pageSize {
			p.Cursor, p.More = p.Messages[c.pageSize-1].ID, true
		}
	}
	// Rows are counted because IDs have gaps: a difference of two says nothing.
	p.Unread, err = query(ctx, c.db, func(u *unread) []any { return []any{&u.Conversation, &u.Count} },
		`SELECT conversation, count(*) FROM inbox WHERE user = ? AND NOT read AND id <= ? GROUP BY conversation`,
		user, p.Cursor)
	return p, err
}

// markRead takes messages by identity. A marker "read up to ID n" would make a message unread again
// when it is renumbered.
func (c *chat) markRead(ctx context.Context, user string, uids []string) error {
	err := c.transact(ctx, func(tx *sql.Tx) error {
		for _, uid := range uids {
			if _, err := tx.ExecContext(ctx, `UPDATE inbox SET read = 1 WHERE uid = ? AND user = ?`, uid, user); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(uids) == 0 {
		return err
	}
	// An ID with no row wakes the user's other devices, on any backend, to fetch the new counts.
	_, err = c.seq.Next(ctx, keyPrefix+user)
	return err
}

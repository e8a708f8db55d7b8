package client

import (
	"context"
	"errors"
	"time"
)

// abortWait bounds an abort, which only spares readers the rest of a hold.
const abortWait = time.Second

// errRenumbering is the last cause of a write whose deadline passed between two rounds.
const errRenumbering = transientError("the hold ended before the write was committed; see WithHold")

// Write stores one message under the next ID of key, so that no reader skips it. It takes an ID and
// holds it, calls store, and commits. If the hold has expired or was lost in a crash, a reader may
// have passed the ID, so Write calls store again with a higher one. It returns the ID whose commit
// succeeded: acknowledge the message only then.
//
// store must be an upsert by the message's own identity that never lowers its ID, or a write that
// lands late could move the message back behind a cursor:
//
//	INSERT ... ON CONFLICT (inbox, message) DO UPDATE SET id = max(id, excluded.id)
//
// Readers may see a message under both IDs, and keep the copy with the higher one.
//
// An error from store is returned as it is, and the hold is aborted. After a timeout or cancellation
// the write may still land, so the hold is left to expire instead. After any error the message may be
// stored where some readers never see it: calling Write again puts that right.
//
// If ctx has no deadline, [WithTimeout] bounds the take, the commit, and all renumbering together.
// store is always given ctx itself.
func (c *Client) Write(ctx context.Context, key string, store func(ctx context.Context, id int64) error) (int64, error) {
	id, err := c.write(ctx, key, func(ctx context.Context, marked int64) error { return store(ctx, unmark(marked)) })
	return unmark(id), err
}

// write stores and returns marked IDs.
func (c *Client) write(ctx context.Context, key string, store func(ctx context.Context, marked int64) error) (int64, error) {
	hash, err := hashKey(key)
	if err != nil {
		return 0, err
	}
	k := call{client: c, ctx: ctx}
	defer k.release()
	for {
		marked, err := fold(k, hash, 0, func(to *lanes, retry bool) *lane[int64] { return to.held.choose(retry) })
		if err != nil {
			return 0, err
		}
		id := unmark(marked)
		if err := store(ctx, marked); err != nil {
			abandon(ctx, err, func(ctx context.Context) {
				_, _ = fold(call{client: c, ctx: ctx}, hash, id, func(to *lanes, _ bool) *lane[struct{}] { return to.abort })
			})
			return 0, err
		}
		_, err = fold(k, hash, id, func(to *lanes, _ bool) *lane[struct{}] { return to.commit })
		if err == nil {
			return marked, nil
		}
		if !errors.Is(err, errHoldLost) {
			return 0, err
		}
		k.bound()
		k.cause = errRenumbering
	}
}

// abandon aborts the holds of a store that failed with cause, unless its write may be on its way.
// An abort that fails leaves them to expire.
func abandon(ctx context.Context, cause error, abort func(context.Context)) {
	var timeout interface{ Timeout() bool }
	if ctx.Err() != nil || errors.Is(cause, context.Canceled) || errors.As(cause, &timeout) && timeout.Timeout() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, abortWait)
	defer cancel()
	abort(ctx)
}

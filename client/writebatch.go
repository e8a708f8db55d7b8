package client

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// WriteBatch is [Client.Write] for one message to at most 100,000 different keys, such as the inboxes
// of a room. store is given keys with an ID for each, and must change neither. Its later calls have
// only the keys that must be renumbered.
//
// A batch is not atomic. If some keys fail, their IDs are 0, the others are committed, and the error
// is a [*BatchError]. An error from store fails the keys that it was given. Any other error means that
// nothing was sent.
func (c *Client) WriteBatch(ctx context.Context, keys []string, store func(ctx context.Context, keys []string, ids []int64) error) ([]int64, error) {
	return c.writeBatch(ctx, keys, nil, func(held part) error { return store(ctx, held.of(keys), held.args) })
}

// writeBatch gives store the keys with their IDs as args. Unless jumped is nil, it says at each key's place
// whether the latest ID of that key jumped.
func (c *Client) writeBatch(ctx context.Context, keys []string, jumped []bool, store func(held part) error) ([]int64, error) {
	hashes, err := hashKeys(keys)
	if err != nil {
		return nil, err
	}
	w := batchWrite{call: call{client: c, ctx: ctx}, committed: make([]int64, len(keys)), jumped: jumped}
	defer w.release()
	if err := w.err(); err != nil {
		return w.committed, err
	}
	for todo := (part{hashes: hashes}); len(todo.hashes) > 0; {
		held := w.take(todo)
		if len(held.hashes) == 0 {
			break
		}
		if err := store(held); err != nil {
			abandon(ctx, err, func(ctx context.Context) {
				_, _, _ = runSplit(call{client: c, ctx: ctx}, held.hashes, held.args, abortKeys)
			})
			w.failAll(&held, err)
			break
		}
		if todo = w.commit(held); len(todo.hashes) > 0 {
			w.bound()
			w.cause = errRenumbering
			if err := w.err(); err != nil {
				w.failAll(&todo, err)
				break
			}
		}
	}
	return w.committed, batchError(w.failures)
}

// batchWrite is what has become of the keys of a WriteBatch.
type batchWrite struct {
	call
	committed []int64
	jumped    []bool
	failures  []Failure
}

// take returns the keys of p that got a held ID, which is their arg.
func (w *batchWrite) take(p part) (held part) {
	// With this, a resend gets the IDs of a reply that was lost, and leaves no hold to stall readers.
	round := rand.Text()
	holdMs := int32(w.client.hold / time.Millisecond)
	var err error
	p.args, _, err = runSplit(w.call, p.hashes, nil, func(ctx context.Context, via *node, hashes []uint64, _ []int64) reply[int64] {
		return take(ctx, via, &seqdv1.StreamRequest{KeyHashes: hashes, HoldMs: holdMs, IdempotencyKey: round})
	})
	if w.jumped != nil {
		for i, id := range p.args {
			w.jumped[p.place(i)] = idOf(id).Jumped
		}
	}
	unmarkAll(p.args)
	if err == nil {
		return p
	}
	for i, err := range eachError(err, len(p.hashes)) {
		if err == nil {
			held.add(&p, i)
		} else {
			w.failures = append(w.failures, Failure{Index: p.place(i), Err: err})
		}
	}
	return held
}

// commit returns the keys of p whose holds were lost.
func (w *batchWrite) commit(p part) (lost part) {
	_, _, err := runSplit(w.call, p.hashes, p.args, commitKeys)
	for i, err := range eachError(err, len(p.hashes)) {
		switch {
		case err == nil:
			w.committed[p.place(i)] = p.args[i]
		case errors.Is(err, errHoldLost):
			lost.add(&p, i)
		default:
			w.failures = append(w.failures, Failure{Index: p.place(i), Err: err})
		}
	}
	return lost
}

func (w *batchWrite) failAll(p *part, err error) {
	for i := range p.hashes {
		w.failures = append(w.failures, Failure{Index: p.place(i), Err: err})
	}
}

// eachError spreads what runSplit returned over its keys.
func eachError(err error, keys int) []error {
	partial, ok := errors.AsType[*BatchError](err)
	if !ok {
		return slices.Repeat([]error{err}, keys)
	}
	errs := make([]error, keys)
	for _, f := range partial.Failures {
		errs[f.Index] = f.Err
	}
	return errs
}

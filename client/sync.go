package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// lastCall is how long before its deadline a call stops waiting, so that the answer can arrive.
const lastCall = 250 * time.Millisecond

// State is the verdict on a reader's cursor. It is zero for a key that failed.
type State int

const (
	// Current means that the cursor is at or above Settled: there is nothing to fetch.
	Current = State(seqdv1.State_STATE_CURRENT)
	// Behind means that the cursor is below Settled, and Max is exact.
	Behind = State(seqdv1.State_STATE_BEHIND)
	// Unknown means that the cursor is below Settled, but Max is only a bound: the fetch may find
	// nothing.
	Unknown = State(seqdv1.State_STATE_UNKNOWN)
	// Ahead means that the cursor is above Max, so it did not come from this cluster.
	Ahead = State(seqdv1.State_STATE_AHEAD)
)

// String returns "CURRENT", "BEHIND", "UNKNOWN" or "AHEAD".
func (s State) String() string {
	switch s {
	case Current:
		return "CURRENT"
	case Behind:
		return "BEHIND"
	case Unknown:
		return "UNKNOWN"
	case Ahead:
		return "AHEAD"
	default:
		return fmt.Sprintf("State(%d)", int(s))
	}
}

// SyncResult tells a reader what to fetch: the IDs above its cursor, up to and including Settled.
// It then moves its cursor to Settled, even if it found nothing.
type SyncResult struct {
	State State
	// Max is at least every ID issued before the call, and below every ID asked for after it.
	Max int64
	// Settled never falls.
	Settled int64
	// Exact is false after a jump and until the key's next ID: Max may then never have been issued.
	Exact bool
}

// Max returns a value that is at least every ID of key issued before the call, and below every ID
// asked for after it. [Client.Sync] also says whether that value was itself issued.
func (c *Client) Max(ctx context.Context, key string) (int64, error) {
	result, err := c.Sync(ctx, key, 0)
	return result.Max, err
}

// Sync compares a reader's cursor, the ID up to which it has everything, with the key's highest ID.
func (c *Client) Sync(ctx context.Context, key string, cursor int64) (SyncResult, error) {
	hash, err := hashWithCursor(key, cursor)
	if err != nil {
		return SyncResult{}, err
	}
	return fold(call{client: c, ctx: ctx}, hash, cursor, func(to *lanes, _ bool) *lane[SyncResult] { return to.sync })
}

// SyncWait is [Client.Sync], but waits for up to a minute while the cursor is [Current]. It returns that
// state when the wait is over or the context's deadline nears. To wait for many keys, use [Client.Watch].
func (c *Client) SyncWait(ctx context.Context, key string, cursor int64, wait time.Duration) (SyncResult, error) {
	hash, err := hashWithCursor(key, cursor)
	if err != nil {
		return SyncResult{}, err
	}
	if wait < 0 || wait > maxWait {
		return SyncResult{}, fmt.Errorf("%w: the wait is %v; it must be 0 to %v", ErrInvalid, wait, maxWait)
	}
	over := time.Now().Add(wait)
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = over.Add(c.timeout)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	left := func() time.Duration { return max(0, min(time.Until(over), time.Until(deadline)-lastCall)) }
	ask := func(ctx context.Context, via *node, hashes []uint64, cursors []int64) reply[SyncResult] {
		return syncWaiting(ctx, via, hashes, cursors, left())
	}
	for {
		results, _, err := runSplit(call{client: c, ctx: ctx}, []uint64{hash}, []int64{cursor}, ask)
		if failed := new(BatchError); errors.As(err, &failed) {
			err = failed.Failures[0].Err
		}
		if err != nil || results[0].State != Current || left() < retryPause {
			return results[0], err
		}
		// The node is stopping, or is of a release that does not wait.
		<-c.retry.next()
	}
}

// SyncBatch is [Client.Sync] for at most 100,000 keys. No cursors means 0 for every key. If some
// keys fail, their results are zero, the others are good, and the error is a [*BatchError].
func (c *Client) SyncBatch(ctx context.Context, keys []string, cursors []int64) ([]SyncResult, error) {
	hashes, err := hashKeys(keys)
	if err != nil {
		return nil, err
	}
	if len(cursors) == 0 {
		cursors = nil
	} else if err := checkIDs("cursor", cursors, len(keys)); err != nil {
		return nil, err
	}
	results, _, err := runSplit(call{client: c, ctx: ctx}, hashes, cursors, syncKeys)
	return results, err
}

func syncKeys(ctx context.Context, via *node, hashes []uint64, cursors []int64) reply[SyncResult] {
	return syncWaiting(ctx, via, hashes, cursors, 0)
}

func syncWaiting(ctx context.Context, via *node, hashes []uint64, cursors []int64, wait time.Duration) reply[SyncResult] {
	req := &seqdv1.SyncRequest{KeyHashes: hashes, Cursors: cursors, WaitMs: int32(wait.Milliseconds())}
	resp, err := unaryWaiting(ctx, via, via.sequence.Sync, req, wait)
	if err != nil {
		return reply[SyncResult]{err: err}
	}
	results := make([]SyncResult, len(resp.GetResults()))
	for i, r := range resp.GetResults() {
		results[i] = SyncResult{State: State(r.GetState()), Max: r.GetMax(), Settled: r.GetSettled(), Exact: r.GetExact()}
	}
	return newReply(via, len(hashes), results, resp.GetFailures())
}

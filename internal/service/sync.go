package service

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/watch"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// rereadWait bounds the reading that ends a wait, so that one key with no owner does not keep back the news.
const rereadWait = time.Second

// cursored is a request that has a cursor for each key, or none.
type cursored interface {
	keyed
	GetCursors() []int64
}

func keysIn(req keyed) int { return len(req.GetKeys()) + len(req.GetKeyHashes()) }

func checkCursors(req cursored) error {
	if len(req.GetCursors()) == 0 {
		return nil
	}
	return checkIDs("cursors", req.GetCursors(), keysIn(req))
}

// Sync is SequenceService.Sync.
func (s *Service) Sync(ctx context.Context, req *seqdv1.SyncRequest) (*seqdv1.SyncResponse, error) {
	err, wait := checkCursors(req), time.Duration(req.GetWaitMs())*time.Millisecond
	if wait < 0 || wait > maxWait {
		err = invalid("wait_ms is %d: it must be 0 to %d", req.GetWaitMs(), maxWait.Milliseconds())
	}
	if err != nil {
		return nil, s.meter.refuse(allocator.Sync, err)
	}
	if wait > 0 && keysIn(req) > 0 {
		return s.syncWaiting(ctx, req, wait)
	}
	c, err := s.run(ctx, req, allocator.Batch{Op: allocator.Sync})
	if err != nil {
		return nil, err
	}
	defer c.Release()
	return c.synced(req.GetCursors()), nil
}

// syncWaiting counts its whole call against --max-watches, since the doors stop counting one that may wait.
func (s *Service) syncWaiting(ctx context.Context, req *seqdv1.SyncRequest, wait time.Duration) (*seqdv1.SyncResponse, error) {
	if timeout := timeoutOf(ctx); timeout != 0 {
		wait = min(wait, patience(timeout))
	}
	over := time.NewTimer(wait)
	defer over.Stop()
	weight := int64(keysIn(req))
	for _, key := range req.GetKeys() {
		weight += watch.NameWeight(len(key))
	}
	w, err := s.hub.Open(weight)
	if err != nil {
		return nil, s.meter.refuse(allocator.Sync, s.watchFailure(err))
	}
	defer w.Close()
	c, err := s.run(ctx, req, allocator.Batch{Op: allocator.Sync})
	if err != nil {
		return nil, err
	}
	defer c.Release()
	c.settleAccount()
	reply := c.synced(req.GetCursors())
	if slices.ContainsFunc(reply.GetResults(), func(r *seqdv1.SyncResult) bool { return r.GetState() != seqdv1.State_STATE_CURRENT }) {
		return reply, nil
	}
	hashes, cursors := lowestCursors(c.batch.Hashes, req.GetCursors())
	if err := w.Add(hashes, nil, cursors); err != nil {
		return nil, s.watchFailure(err)
	}
	select {
	case <-w.Ready():
		if err := access.Allow(ctx, access.Read, 0); err != nil {
			return nil, err // the token was removed during the wait
		}
		// The watcher may also have been ended. Either way a new reading is the answer.
		c.attempt()
		if c.Waits() {
			ctx, cancel := context.WithTimeout(ctx, rereadWait)
			defer cancel()
			c.Finish(ctx, timeoutOf(ctx))
		}
		return c.synced(req.GetCursors()), nil
	case <-over.C:
	case <-ctx.Done():
	}
	return reply, nil
}

// lowestCursors lists each key once, since a key that repeats is behind as soon as its lowest cursor is.
func lowestCursors(hashes []uint64, cursors []int64) ([]uint64, []int64) {
	if len(hashes) == 1 || len(cursors) == 0 {
		return hashes, cursors
	}
	lowest := make(map[uint64]int64, len(hashes))
	for i, hash := range hashes {
		if cursor, seen := lowest[hash]; !seen || cursors[i] < cursor {
			lowest[hash] = cursors[i]
		}
	}
	hashes, cursors = nil, nil
	for hash, cursor := range lowest {
		hashes, cursors = append(hashes, hash), append(cursors, cursor)
	}
	return hashes, cursors
}

func (c *Call) synced(cursors []int64) *seqdv1.SyncResponse {
	results := make([]seqdv1.SyncResult, len(c.result.IDs))
	reply := &seqdv1.SyncResponse{Results: make([]*seqdv1.SyncResult, len(results)), Failures: c.failures()}
	for i, o := range c.result.Outcomes {
		r := &results[i]
		if reply.Results[i] = r; !o.Answered() {
			continue
		}
		var cursor int64
		if len(cursors) > 0 {
			cursor = cursors[i]
		}
		r.Max, r.Settled, r.Exact = c.result.IDs[i], c.result.Settled[i], o == allocator.Done
		r.State = verdict(cursor, r)
	}
	return reply
}

func verdict(cursor int64, r *seqdv1.SyncResult) seqdv1.State {
	switch {
	case cursor > r.GetMax():
		return seqdv1.State_STATE_AHEAD
	case cursor >= r.GetSettled():
		return seqdv1.State_STATE_CURRENT
	case r.GetExact():
		return seqdv1.State_STATE_BEHIND
	}
	return seqdv1.State_STATE_UNKNOWN
}

package service

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/router"
)

// A standing is a key's max, and the base of its group, where every key without a counter stands.
type standing struct {
	max, base int64
	// exact tells a counter that is not above the base, as one can be after groups were added.
	exact bool
}

// counter is 0 for a key that has none.
func (s standing) counter() int64 {
	if s.exact || s.max > s.base {
		return s.max
	}
	return 0
}

// standings reads each base as the max of a twin: a hash in the same slot, which is no likelier to be in use than two
// keys are to collide. That takes nothing but Sync, so an owner of any release can answer. A twin is read after its
// key, so a jump in between makes the key look missing, as it then is.
func (s *Service) standings(ctx context.Context, hashes []uint64, timeout time.Duration) ([]standing, error) {
	if err := access.Allow(ctx, access.Read, int64(len(hashes))); err != nil {
		return nil, s.meter.refuse(allocator.Sync, err)
	}
	c := s.newCall()
	defer c.Release()
	found := make([]standing, 0, len(hashes))
	for some := range slices.Chunk(hashes, MaxKeys/2) {
		c.hashes = c.hashes[:0]
		for _, hash := range some {
			c.hashes = append(c.hashes, hash, hash^^uint64(router.Slots-1))
		}
		c.batch = allocator.Batch{Op: allocator.Sync, Hashes: c.hashes}
		if c.attempt(); c.Waits() {
			c.Finish(ctx, timeout)
		}
		c.settleAccount()
		if i := slices.IndexFunc(c.result.Outcomes, func(o allocator.Outcome) bool { return !o.OK() }); i >= 0 {
			return nil, c.explain(c.result.Outcomes[i])
		}
		for i := range some {
			found = append(found, standing{max: c.result.IDs[2*i], base: c.result.IDs[2*i+1], exact: c.result.Outcomes[2*i] == allocator.Done})
		}
	}
	return found, nil
}

// Existing counts the keys that have a counter: those that have been given an ID or raised since their group last jumped.
func (s *Service) Existing(ctx context.Context, hashes []uint64, timeout time.Duration) (n int64, err error) {
	found, err := s.standings(ctx, hashes, timeout)
	for _, key := range found {
		if key.counter() > 0 {
			n++
		}
	}
	return n, err
}

// Seed raises a key to at least id, or with ifMissing only a key that has no counter. It returns the counter that
// the key had, or 0. A call that changes nothing needs no more than the read role, and may pass --max-advance.
//
// The first reading only shows whether anything would change, which stays so since keys only rise. The owner decides a
// raise in one step, so of those who seed a key at once, one finds it missing.
func (s *Service) Seed(ctx context.Context, hash uint64, id int64, ifMissing bool, timeout time.Duration) (counter int64, err error) {
	found, err := s.standings(ctx, []uint64{hash}, timeout)
	if err != nil {
		return 0, err
	}
	if key := found[0]; id <= key.max || ifMissing && key.counter() > 0 {
		return key.counter(), nil
	}
	b := allocator.Batch{Op: allocator.Advance, Hashes: []uint64{hash}, IDs: []int64{id}, IfMissing: ifMissing}
	if err := checkAdvance(b.IDs, time.Now().UnixMicro(), s.cfg.MaxAdvance); err != nil {
		return 0, s.meter.refuse(b.Op, err)
	}
	c, err := s.Do(ctx, b, timeout)
	if err != nil {
		return 0, err
	}
	defer c.Release()
	return c.Answer(0)
}

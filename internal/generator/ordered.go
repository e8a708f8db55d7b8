package generator

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/seqd/seqd/internal/lease"
)

// shardsClaimed is how many shards one write claims. Each may bring an earlier owner's heartbeat along.
const shardsClaimed = lease.MaxRecords / 2

// shards is this node's part of an ordered generator. A shard is claimed when it is first asked for,
// and raised only while it is in use, so that idle ones cost the store nothing.
type shards struct {
	*generator
	// salt spreads generators that have one shard over the nodes.
	salt uint64

	// open is valid under session's lease alone.
	open           map[int64]*shard
	session        *lease.Session
	ring           *shardRing // as of which open holds only shards that belong here
	claims, raises map[int64]bool
	damaged        map[int64]error
	// blockedAt is when a claim last found only shards that another node has yet to release.
	blockedAt time.Duration
}

type shard struct {
	line   *timeline
	record *lease.Record
}

func newShards(g *generator) *shards {
	return &shards{generator: g, salt: xxhash.Sum64String(g.def.Name), blockedAt: -time.Hour, claims: map[int64]bool{}}
}

func (o *shards) take(ids []int64, req Request, now lease.Instant) (int, Stall, error) {
	reach := o.set.cfg.Lease
	if sh := o.open[req.Shard]; sh != nil {
		if _, valid := o.session.Check(); valid {
			n, stall, err := o.fromTimeline(sh.line, ids, req.Shard, now)
			if sh.line.due(now.Wall, reach) {
				o.raises[req.Shard] = true
				o.wake(now)
			} else if n < len(ids) && sh.line.spent(now.Wall) && outOfReach(sh.line.ceiling, now.Wall, reach) {
				err = failf(ErrClock, "generator %s: this clock is %v behind the time that shard %d has reached; correct it",
					o.def.Name, (time.Duration(sh.line.ceiling-now.Wall) * time.Microsecond).Round(time.Second), req.Shard)
			}
			return n, stall, err
		}
	}
	stall := waitFor("the shard has no reachable owner yet")
	if owner := o.set.ring.Load().owner(o.salt + uint64(req.Shard)); owner.Address != o.set.cfg.Address {
		stall.Via = owner
	} else {
		o.claims[req.Shard] = true
		o.wake(now)
	}
	return 0, stall, o.damaged[req.Shard]
}

func (o *shards) records(s *lease.Session) (records []*lease.Record) {
	if o.session == s {
		for _, index := range slices.Sorted(maps.Keys(o.open)) {
			records = append(records, o.open[index].record)
		}
	}
	return records
}

func (o *shards) step(ctx context.Context, view *lease.View) (bool, error) {
	if o.closeMisplaced(view.Session) {
		return true, nil
	}
	now, trusted := o.set.trustedTime(view)
	if !trusted {
		return false, nil
	}
	raised, err := o.raise(ctx, now)
	if err != nil || now.Mono-o.blockedAt < 2*retryEvery {
		return raised, err
	}
	claimed, err := o.claim(ctx, view, now)
	return raised || claimed, err
}

func (o *shards) belongsHere(index int64) bool {
	return o.ring.owner(o.salt+uint64(index)).ID == o.session.ID()
}

// closeMisplaced is final: a shard comes back only through a new claim, which starts from its ceiling.
func (o *shards) closeMisplaced(s *lease.Session) (closed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.session != s {
		o.session, o.open, o.raises, o.damaged = s, map[int64]*shard{}, map[int64]bool{}, map[int64]error{}
	}
	if p := o.set.ring.Load(); p != o.ring {
		o.ring = p
		for _, index := range slices.Sorted(maps.Keys(o.open)) {
			if !o.belongsHere(index) {
				o.set.surplus, closed = append(o.set.surplus, o.open[index].record), true
				delete(o.open, index)
			}
		}
	}
	return closed
}

// dequeue removes the first few of a queue's shards, and returns those that still need the work. A
// caller who is left waiting queues its shard again.
func (o *shards) dequeue(queue map[int64]bool, limit int, needs func(int64) bool) (indexes []int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, index := range slices.Sorted(maps.Keys(queue)) {
		if len(indexes) == limit {
			break
		}
		if delete(queue, index); needs(index) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func (o *shards) raise(ctx context.Context, now lease.Instant) (bool, error) {
	indexes := o.dequeue(o.raises, lease.MaxRecords, func(index int64) bool {
		sh := o.open[index]
		return sh != nil && o.session.Owns(sh.record) && sh.line.due(now.Wall, o.set.cfg.Lease)
	})
	if len(indexes) == 0 {
		return false, nil
	}
	records := make([]*lease.Record, len(indexes))
	for i, index := range indexes {
		records[i] = o.open[index].record
	}
	ceiling := now.Wall + o.set.cfg.Lease.Microseconds()
	if err := o.session.Raise(ctx, records, slices.Repeat([]int64{ceiling}, len(records))); err != nil {
		return false, err
	}
	o.locked(func() {
		for _, index := range indexes {
			o.open[index].line.raise(ceiling)
		}
	})
	return true, nil
}

func (o *shards) claim(ctx context.Context, view *lease.View, now lease.Instant) (bool, error) {
	wanted := o.dequeue(o.claims, shardsClaimed, func(index int64) bool { return o.open[index] == nil && o.belongsHere(index) })
	if len(wanted) == 0 {
		return false, nil
	}
	found := make([]*lease.Record, len(wanted))
	for i, index := range wanted {
		found[i] = lease.ShardRecord(o.def.Name, index)
	}
	if err := o.session.Read(ctx, found); err != nil {
		return false, err
	}
	var records []*lease.Record
	claimed := map[int64]*shard{}
	for i, r := range found {
		if r.Err != nil {
			o.locked(func() { o.damaged[wanted[i]] = o.unreadable(r) })
		} else if free(r, view) {
			// Another node's lease, and so its reach, may have been the longest allowed.
			line := newTimeline(o.def, 0, baseOf(r, o.session, lease.Skew), now.Wall)
			records, claimed[wanted[i]] = append(records, r), &shard{line, r}
		}
	}
	if len(records) == 0 {
		o.blockedAt = now.Mono
		return false, nil
	}
	ceiling := now.Wall + o.set.cfg.Lease.Microseconds()
	if err := o.set.claim(ctx, o.session, records, slices.Repeat([]int64{ceiling}, len(records))); err != nil {
		return false, err
	}
	for _, sh := range claimed {
		sh.line.raise(sh.record.Ceiling)
	}
	o.locked(func() { maps.Copy(o.open, claimed) })
	return true, nil
}

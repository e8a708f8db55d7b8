package generator

import (
	"context"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

const (
	// workerReach is how far ahead of the clock a worker's ceiling may be. It is a constant of the format.
	workerReach = time.Minute
	// workersRead is how many records a claim looks at together.
	workersRead = 256
	// searchEvery paces the search for a worker ID while none is free.
	searchEvery = 500 * time.Millisecond
)

// A worker is this node's worker ID in a snowflake generator.
type worker struct {
	*generator
	// line outlives the session that claimed it: the next owner starts above its ceiling.
	line    *timeline
	record  *lease.Record
	session *lease.Session

	wantsSpare bool
	// noneFree is why the last search failed, at searchedAt.
	noneFree   error
	searchedAt time.Duration
}

func (w *worker) take(ids []int64, req Request, now lease.Instant) (n int, stall Stall, err error) {
	stall = waitFor("it is claiming a worker ID")
	if w.line != nil && !w.awaitsSpare() {
		if n, stall, err = w.fromTimeline(w.line, ids, req.Shard, now); n == 1 && w.opaque == nil {
			w.beginStreak(ids[0], req.Shard, now)
		}
		if n == len(ids) || !w.line.spent(now.Wall) {
			return n, stall, err
		}
	}
	w.wake(now)
	return n, stall, w.noneFree
}

// awaitsSpare reports whether a spare is on its way. If none can be had, logical time has to do.
func (w *worker) awaitsSpare() bool {
	return w.wantsSpare && w.noneFree == nil && w.set.cfg.Node.View().Renewed
}

func (w *worker) records(s *lease.Session) []*lease.Record {
	if w.session != s {
		return nil
	}
	return []*lease.Record{w.record}
}

func (w *worker) step(ctx context.Context, view *lease.View) (bool, error) {
	s := view.Session
	now, trusted := w.set.trustedTime(view)
	if !trusted {
		return false, nil
	}
	var replace, raise, held, stranded bool
	w.locked(func() {
		held = w.session == s && s.Owns(w.record)
		raise = held && (w.line.due(now.Wall, workerReach) || w.short(now.Wall))
		// After a long step back the ceiling is out of reach, and another worker's may not be.
		stranded = held && w.line.spent(now.Wall) && outOfReach(w.line.ceiling, now.Wall, workerReach)
		if held && !stranded {
			w.noneFree = nil
		}
		replace = (!held || stranded || w.wantsSpare) && (w.noneFree == nil || now.Mono-w.searchedAt >= searchEvery)
	})
	switch {
	case replace:
		why, err := w.claim(ctx, view, now)
		if why != nil {
			w.foundNone(now, why, held, stranded)
		}
		return true, err
	case !raise:
		return false, nil
	}
	ceiling := now.Wall + workerReach.Microseconds()
	if err := s.Raise(ctx, []*lease.Record{w.record}, []int64{ceiling}); err != nil {
		return false, err
	}
	w.locked(func() { w.line.raise(ceiling) })
	return true, nil
}

// short reports whether a raise would help the ceiling to outlast a ride-out, which it can for 55 s.
func (w *worker) short(wall int64) bool {
	return w.line.ceiling < wall+min(w.set.cfg.RideOut, workerReach-lease.Skew).Microseconds()
}

// outOfReach reports whether a ceiling cannot be raised for longer than a caller would wait.
func outOfReach(ceiling, wall int64, reach time.Duration) bool {
	return ceiling > wall+(reach+2*lease.Skew).Microseconds()
}

// claim takes a worker ID, or says why none will do.
func (w *worker) claim(ctx context.Context, view *lease.View, now lease.Instant) (why, err error) {
	s := view.Session
	id, record, err := w.search(ctx, view, now.Wall)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return failf(ErrNoWorker, "generator %s: every worker ID from %d to %d belongs to a live node; widen its workers or stop a node",
			w.def.Name, w.def.firstWorker, w.def.lastWorker), nil
	}
	base := baseOf(record, s, workerReach)
	if outOfReach(base, now.Wall, workerReach) {
		return failf(ErrClock, "generator %s: this clock is %v behind the time that the free worker IDs have reached; correct it, or widen its workers",
			w.def.Name, (time.Duration(base-now.Wall)*time.Microsecond - workerReach).Round(time.Second)), nil
	}
	ceiling := now.Wall + workerReach.Microseconds()
	if err := w.set.claim(ctx, s, []*lease.Record{record}, []int64{ceiling}); err != nil {
		return nil, err
	}
	line := newTimeline(w.def, id, base, now.Wall)
	line.raise(ceiling)
	w.set.surplus = append(w.set.surplus, w.records(s)...)
	w.locked(func() { w.line, w.record, w.session, w.wantsSpare, w.noneFree = line, record, s, false, nil })
	w.set.cfg.Log.Info("claimed a worker ID", "generator", w.def.Name, "worker", id)
	return nil, nil
}

func (w *worker) foundNone(now lease.Instant, why error, held, stranded bool) {
	switch {
	case stranded:
		// Only a clock fault sends callers to a healthy peer, or to the fallback.
		why = failf(ErrClock, "generator %s: this clock is %v behind the time that its worker ID has reached, and no other will do; correct it",
			w.def.Name, (time.Duration(w.line.ceiling-now.Wall)*time.Microsecond - workerReach).Round(time.Second))
	case held:
		w.set.cfg.Log.Warn("no spare worker ID is free; going on with logical time", "generator", w.def.Name)
		w.locked(func() { w.wantsSpare = false })
		return
	}
	if w.noneFree == nil {
		w.set.cfg.Log.Warn("cannot claim a worker ID", "error", why)
	}
	w.locked(func() { w.noneFree, w.searchedAt = why, now.Mono })
}

// search returns the first free worker whose ceiling has passed, or else the one whose ceiling is lowest.
func (w *worker) search(ctx context.Context, view *lease.View, wall int64) (id int64, best *lease.Record, err error) {
	passed := max(wall, baseOf(&lease.Record{}, view.Session, workerReach))
	for first := w.def.firstWorker; first <= w.def.lastWorker; first += workersRead {
		records := make([]*lease.Record, min(workersRead, w.def.lastWorker-first+1))
		for i := range records {
			records[i] = lease.WorkerRecord(w.def.Name, first+int64(i))
		}
		if err := view.Session.Read(ctx, records); err != nil {
			return 0, nil, err
		}
		for i, r := range records {
			inUse := w.session == view.Session && r.Name == w.record.Name
			if inUse || !free(r, view) || best != nil && best.Ceiling <= r.Ceiling {
				continue
			}
			if id, best = first+int64(i), r; r.Ceiling <= passed {
				return id, best, nil
			}
		}
	}
	return id, best, nil
}

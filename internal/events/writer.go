package events

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// An urgency says how soon the store's copy and this node's should be merged.
type urgency int

const (
	never urgency = iota
	// later is for a run that has grown, so that an import or a storm of evictions costs few writes.
	later
	soon
	atOnce
)

// pauses has the least time since the last merge, for each urgency.
var pauses = [...]time.Duration{later: 10 * time.Second, soon: time.Second, atOnce: 0}

const (
	// maxBackoff is the pause while the store renews leases but refuses the record.
	maxBackoff = time.Minute
	// The nodes see a join or a loss at the same moment, and race to write it.
	maxRaces, raceSpread = 5, 20 * time.Millisecond
)

// ask raises the urgency. mu is held.
func (r *Recorder) ask(u urgency) {
	if u > r.due {
		r.due = u
		r.rouse()
	}
}

func (r *Recorder) rouse() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Run merges this node's copy with the store's whenever something has happened, until the context ends. It
// leaves the store alone while nothing does, and while the lease is not being renewed there.
func (r *Recorder) Run(ctx context.Context) {
	var last time.Time
	var backoff time.Duration
	for first := true; ctx.Err() == nil; {
		due, wait := r.takeDue(time.Since(last) - backoff)
		if !due {
			select {
			case <-r.wake:
			case <-wait:
			case <-ctx.Done():
			}
			continue
		}
		err := r.exchange(ctx, first)
		if last = time.Now(); err == nil || ctx.Err() != nil {
			first, backoff = false, 0
			continue
		}
		if backoff = min(max(2*backoff, time.Second), maxBackoff); backoff == 8*time.Second {
			r.cfg.Log.Warn("cannot store the record of events; IDs are not affected", "error", err)
		}
		r.mu.Lock()
		r.ask(soon)
		r.mu.Unlock()
	}
}

// takeDue reports whether to merge now, after such a rest. Otherwise it may return a channel that tells when.
func (r *Recorder) takeDue(rested time.Duration) (bool, <-chan time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.due == never || !r.renewed && r.due != atOnce {
		return false, nil
	}
	if pause := pauses[r.due]; r.due != atOnce && rested < pause {
		return false, time.After(pause - rested)
	}
	r.due = never
	return true, nil
}

// exchange merges both ways. A node that has had a good copy can mend a damaged one, so only the first admits a loss.
func (r *Recorder) exchange(ctx context.Context, first bool) error {
	for races := 0; ; races++ {
		there, err := load(ctx, r.cfg.Store)
		if err != nil {
			return err
		}
		if first {
			there.admitDamage(r.cfg.Clock().Wall)
		}
		err = there.replace(ctx, r.cfg.Store, r.merge(there.Record))
		if _, raced := errors.AsType[*store.ConflictError](err); !raced || races == maxRaces {
			return err
		}
		time.Sleep(rand.N(raceSpread))
	}
}

package sim

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
)

// A storeLink is one process's way to the store. Requests and replies travel apart, and either may be
// late or lost. A request lands when it arrives, whether or not anyone still waits for it.
type storeLink struct {
	store.Store
	p *process

	// Until stuckTill, writes of records hang while renewals pass.
	cutTill, stuckTill time.Duration
	// Until deposedTill, the process reaches deposed: a primary that cannot get a majority.
	deposed     *storetest.Memory
	deposedTill time.Duration
	// deposedAcknowledges says that it asks for none.
	deposedAcknowledges bool
	// Until reliableTill, no message is lost or late.
	reliableTill time.Duration
	// trap, if not nil, sees each write, and is removed once it has reported that it changed the trip.
	trap func([]store.Change, *trip) bool
	// readTrap is the same for reads.
	readTrap func([]string, *trip) bool
	// lostReplies counts those to writes of records.
	lostReplies int
	lastAck     time.Duration
	// hasPast says that a heartbeat was acknowledged.
	hasPast bool
}

// A trip is the fate of one call.
type trip struct {
	there, back time.Duration
	replyLost   bool
	// stalled says that the process is not running meanwhile, and so does not time out.
	stalled bool
}

var errTimeout = errors.New("timed out")

func (l *storeLink) timeout() time.Duration { return l.p.lease / 3 }

func (l *storeLink) newTrip() (t trip) {
	w, s := l.p.w, l.p.w.store
	t = trip{there: time.Millisecond, back: time.Millisecond}
	if w.now >= l.reliableTill {
		t = trip{there: w.latency(), back: w.latency(), replyLost: w.chance(w.flaky / 2)}
	}
	if w.now < s.slowTill {
		t.there += s.slow
	}
	if t.replyLost || t.there+t.back > l.p.lease*3/10 {
		l.p.trouble(w.now + l.timeout())
	}
	t.there = max(t.there, s.pausedTill-w.now)
	return t
}

func (l *storeLink) Read(ctx context.Context, names []string) (snap store.Snapshot, err error) {
	var got store.Snapshot
	t := l.newTrip()
	if l.readTrap != nil && l.readTrap(names, &t) {
		l.readTrap = nil
	}
	err = l.call(t, func() (err error) {
		if l.p.w.now < l.deposedTill {
			got, err = l.deposed.Read(ctx, names)
		} else {
			got, err = l.Store.Read(ctx, names)
		}
		return err
	})
	return got, err
}

func writesRecords(changes []store.Change) bool {
	return len(changes) > 1 && strings.HasPrefix(changes[1].Name, "w/")
}

func (l *storeLink) Swap(ctx context.Context, history string, changes []store.Change) error {
	w, s := l.p.w, l.p.w.store
	if w.now < l.stuckTill && writesRecords(changes) {
		w.current.sleep(l.timeout())
		return errTimeout
	}
	if l.p.firstRelease {
		changes = l.asFirstRelease(changes)
	}
	t := l.newTrip()
	if l.trap != nil && l.trap(changes, &t) {
		l.trap = nil
	}
	if t.replyLost && writesRecords(changes) {
		l.lostReplies++
	}
	w.excuses.sent(l.p, changes)
	entry := &write{acknowledged: l.inTime(t)}
	err := l.call(t, func() (err error) {
		alone := w.now < s.aloneTill || w.now < l.deposedTill && !l.deposedAcknowledges
		switch {
		case w.now < l.deposedTill:
			err = l.deposed.Swap(ctx, history, changes)
		case w.now < s.readOnlyTill:
			return errors.New("read only")
		default:
			entry.acknowledged = entry.acknowledged && !alone
			err = s.apply(ctx, history, changes, l.p, entry)
		}
		if err == nil && alone {
			return errors.New("too few replicas")
		}
		return err
	})
	if err == nil {
		l.lastAck, entry.heard = w.now, true
		l.hasPast = l.hasPast || slices.ContainsFunc(changes, func(c store.Change) bool { return strings.HasPrefix(c.Name, "b/") })
	}
	return err
}

// asFirstRelease cuts the process's own heartbeats short, so that its peers take it for a node that does not ride.
func (l *storeLink) asFirstRelease(changes []store.Change) []store.Change {
	const address, kept = 6, 9
	changes = slices.Clone(changes)
	for i, c := range changes {
		if fields := strings.Fields(c.New); strings.HasPrefix(c.Name, "b/") && len(fields) > kept && fields[address] == l.p.address {
			old := strings.Fields(c.Old)
			changes[i].Old, changes[i].New = strings.Join(old[:min(len(old), kept)], " "), strings.Join(fields[:kept], " ")
		}
	}
	return changes
}

func (l *storeLink) inTime(t trip) bool {
	return !t.replyLost && (t.stalled || t.there+t.back <= l.timeout())
}

func (l *storeLink) call(t trip, apply func() error) error {
	w, task := l.p.w, l.p.w.current
	if !t.stalled && (w.now < l.cutTill || w.now >= l.reliableTill && w.chance(w.flaky/2)) {
		l.p.trouble(w.now + l.timeout())
		task.sleep(pick(w, time.Millisecond, l.timeout()))
		return errTimeout
	}
	err := errTimeout
	w.after(t.there, func() {
		if w.now < l.deposedTill || w.now >= w.store.downTill {
			err = apply()
		}
	})
	if !l.inTime(t) {
		task.sleep(l.timeout())
		return errTimeout
	}
	task.sleep(t.there + t.back)
	return err
}

package ownership

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
	"github.com/seqd/seqd/internal/standby"
)

const testLease = 3 * time.Second

// senders are earlier owners. Each pull from the silent one fails after a lease.
type senders struct{ silent lease.Peer }

func (senders) Carry(lease.Peer, *standby.Link) {}
func (senders) Nudge(lease.Peer, []int)         {}
func (senders) Received(lease.Peer, Pull)       {}

func (s senders) Pull(_ context.Context, from lease.Peer, want Pull) (*snapshot.Counters, error) {
	if from.ID == s.silent.ID {
		time.Sleep(testLease)
		return nil, context.DeadlineExceeded
	}
	return &snapshot.Counters{Era: want.Era, Token: want.Token, Groups: map[int]*group.Group{want.Groups[0]: group.New(0)}}, nil
}

func (senders) Together(n int, f func(int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

// One after another, the silent node's pulls would take longer than the sound one keeps its counters.
func TestFailingPullsHoldUpAnotherForOneAttemptAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failing = keepLeases + 1
		silent, sound, began := lease.Peer{ID: "silent"}, lease.Peer{ID: "sound"}, time.Now()
		o := New(Config{
			Clock: func() lease.Instant { return lease.Instant{Mono: time.Since(began)} },
			View:  func() *lease.View { return &lease.View{Peers: []lease.Peer{silent, sound}} },
			Log:   slog.New(slog.DiscardHandler), Lease: testLease, Peers: senders{silent}, WakeStep: func() {},
		})
		h := &holdings{Owner: o}
		o.holdings.Store(h)
		for g := range failing {
			h.inbox.expect(silent, strconv.Itoa(g), g)
		}
		h.inbox.expect(sound, "early", failing)
		var fetcher sync.WaitGroup
		defer fetcher.Wait()
		fetcher.Go(func() {
			for rest := time.Duration(0); rest != Idle; rest = o.Fetch(t.Context()) {
				time.Sleep(rest)
			}
		})

		time.Sleep(testLease / 2)
		if got := h.inbox.collect(); len(got) != 1 || got[0].token != "early" || got[0].counters == nil {
			t.Errorf("during the first attempts %v arrived, want the early counters", got)
		}
		h.inbox.expect(sound, "late", failing+1)
		time.Sleep(testLease)
		if got := h.inbox.collect(); len(got) != 1 || got[0].token != "late" || got[0].counters == nil {
			t.Errorf("during the second attempts %v arrived, want the late counters", got)
		}
		time.Sleep((pullLeases - 1) * testLease)
		if got := h.inbox.collect(); len(got) != failing {
			t.Errorf("%d pulls were given up after %d leases, want %d", len(got), pullLeases, failing)
		}
	})
}

package service

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// A scriptedPeer answers after a delay, or times out.
type scriptedPeer struct {
	roll    rollCall
	delay   time.Duration
	err     error
	calls   atomic.Int32
	running sync.WaitGroup
}

func (p *scriptedPeer) AskVitals(_ lease.Peer, limit time.Duration, done func(*peerv1.VitalsResponse, error)) {
	p.calls.Add(1)
	delay, err := p.delay, p.err
	if delay > limit {
		delay, err = limit, errNoVitals
	}
	p.running.Go(func() {
		time.Sleep(delay)
		done(&peerv1.VitalsResponse{}, err)
	})
}

func (p *scriptedPeer) read(t *testing.T) (answered bool, took time.Duration) {
	began := time.Now()
	answered = p.roll.take(t.Context(), p, []lease.Peer{{ID: "b"}})["b"].err == nil
	return answered, time.Since(began)
}

func withPeer(t *testing.T, test func(*testing.T, *scriptedPeer)) {
	synctest.Test(t, func(t *testing.T) {
		p := &scriptedPeer{delay: time.Millisecond}
		defer p.running.Wait()
		test(t, p)
	})
}

func TestACrowdOfReadersMakesFewCalls(t *testing.T) {
	withPeer(t, func(t *testing.T, p *scriptedPeer) {
		var crowd sync.WaitGroup
		for range 100 {
			crowd.Go(func() {
				for began := time.Now(); time.Since(began) < time.Second; time.Sleep(10 * time.Millisecond) {
					if answered, _ := p.read(t); !answered {
						t.Error("a reader got no answer")
					}
				}
			})
		}
		if crowd.Wait(); p.calls.Load() > 4 {
			t.Errorf("a second of reading made %d calls", p.calls.Load())
		}
	})
}

func TestAHungPeerHoldsUpOneReadAndIsSoonNotBelieved(t *testing.T) {
	withPeer(t, func(t *testing.T, p *scriptedPeer) {
		p.read(t)
		p.delay = time.Hour
		var waited time.Duration
		for hung := time.Now(); time.Since(hung) < time.Minute; {
			time.Sleep(time.Second)
			answered, took := p.read(t)
			if waited += took; answered && time.Since(hung) > vitalsLast {
				t.Fatalf("it is believed %v after it hung", time.Since(hung))
			}
		}
		if waited > awaitVitalsFor {
			t.Errorf("readers waited %v in all", waited)
		}
		// What was learned long ago must not keep a single reader from waiting for a peer that is well again.
		p.delay = time.Millisecond
		time.Sleep(time.Minute)
		if answered, _ := p.read(t); !answered {
			t.Error("it is still taken for hung")
		}
	})
}

func TestADeadPeerIsNotBelievedAtAll(t *testing.T) {
	withPeer(t, func(t *testing.T, p *scriptedPeer) {
		p.read(t)
		p.err = status.Error(codes.Unavailable, "connection refused")
		time.Sleep(askVitalsEvery)
		if answered, _ := p.read(t); answered {
			t.Error("its last answer still counts")
		}
	})
}

func TestASlowPeerDoesNotFlicker(t *testing.T) {
	withPeer(t, func(t *testing.T, p *scriptedPeer) {
		p.delay = 2 * awaitVitalsFor
		p.read(t)
		for range 10 {
			time.Sleep(time.Second)
			if answered, took := p.read(t); !answered || took > awaitVitalsFor {
				t.Fatalf("answered %v, after %v", answered, took)
			}
		}
	})
}

func TestAHeartbeatCountsOnlyForAnOlderReleaseAndWhileItIsCurrent(t *testing.T) {
	for _, c := range []struct {
		code     codes.Code
		current  bool
		silentMs int32
		want     string
	}{
		{codes.Unimplemented, true, 500, "serving"},
		{codes.Unimplemented, true, 1600, unknown},
		{codes.Unimplemented, false, 0, unknown},
		{codes.Unavailable, true, 0, notAnswering},
		{codes.NotFound, true, 0, notServing},
	} {
		peer := &seqdv1.NodeStatus{State: "serving", LeaseMs: 3000, SilentMs: c.silentMs}
		if got, _ := peerStanding(peer, answer{err: status.Error(c.code, "")}, c.current); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

package sim

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/snapshot"
)

// A network joins the machines.
type network struct {
	// severedTill is for messages from one address to another.
	severedTill map[[2]string]time.Duration
}

func newNetwork() network { return network{severedTill: map[[2]string]time.Duration{}} }

func (w *world) latency() time.Duration {
	if w.chance(w.flaky) {
		return w.upTo(pick(w, 200*time.Millisecond, 2*time.Second, 8*time.Second))
	}
	return 50*time.Microsecond + w.upTo(2*time.Millisecond)
}

// send has a message arrive later, unless it is lost.
func (w *world) send(from, to string, arrive func()) {
	if w.now >= w.network.severedTill[[2]string{from, to}] && !w.chance(w.flaky/2) {
		w.after(w.latency(), arrive)
	}
}

// listener returns the process that takes calls at an address, or nil.
func (w *world) listener(address string) *process {
	for _, m := range w.machines {
		if m.address == address && m.process != nil && m.process.node.Lifecycle() != node.Stopped {
			return m.process
		}
	}
	return nil
}

var errRefused = errors.New("refused")

// rpc runs handle on another process, and waits for its result. A request is handled when it arrives,
// whether or not anyone still waits for it.
func rpc[T any](p *process, to lease.Peer, limit time.Duration, handle func(*process) (T, error)) (result T, err error) {
	w, t := p.w, p.w.current
	var got T
	outcome, answered := errRefused, false
	reply := func(bool) { w.send(to.Address, p.address, func() { answered = true; t.poke() }) }
	w.send(p.address, to.Address, func() {
		if other := w.listener(to.Address); other != nil {
			other.serve(func() { got, outcome = handle(other) }, reply)
		} else {
			reply(false)
		}
	})
	if t.await(p.real(limit), func() bool { return answered }); !answered {
		return result, errTimeout
	}
	return got, outcome
}

// peers is one process's way to the others. It does what package peer and its receiving end do.
type peers struct{ *process }

func (p peers) notify(to lease.Peer, handle func(*process)) {
	p.w.send(p.address, to.Address, func() {
		if other := p.w.listener(to.Address); other != nil {
			other.serve(func() { handle(other) }, func(bool) {})
		}
	})
}

func (p peers) Nudge(to lease.Peer, groups []int) {
	p.notify(to, func(other *process) { other.node.Nudged(groups) })
}

func (p peers) Received(from lease.Peer, got ownership.Pull) {
	p.notify(from, func(other *process) { other.node.Groups().Received(got) })
}

func (p peers) Pull(_ context.Context, from lease.Peer, want ownership.Pull) (*snapshot.Counters, error) {
	began := p.w.now
	wire, err := rpc(p.process, from, p.lease, func(other *process) (*bytes.Buffer, error) {
		var wire bytes.Buffer
		return &wire, other.node.Groups().Give(&wire, want)
	})
	p.w.excuses.pulled(p.process, from.ID, want, p.w.now-began+p.lease/60, err)
	if err != nil {
		return nil, err
	}
	return snapshot.Decode(wire)
}

func (p peers) Greet(_ context.Context, from string, to []lease.Peer) []node.Greeting {
	greetings := make([]node.Greeting, len(to))
	p.Together(len(to), func(i int) {
		greetings[i].Mutual, greetings[i].Err = rpc(p.process, to[i], p.lease/2, func(other *process) (bool, error) {
			return other.node.Greeted(from, to[i].ID)
		})
	})
	return greetings
}

func (p peers) AskPromises(_ context.Context, q lease.Question, to []lease.Peer) bool {
	all := true
	p.Together(len(to), func(i int) {
		_, err := rpc(p.process, to[i], p.lease/3, func(other *process) (any, error) {
			if other.firstRelease {
				return nil, errRefused
			}
			return nil, other.node.Promise(q, to[i].ID)
		})
		all = all && err == nil
	})
	return all
}

func (p peers) AskRoutes(_ context.Context, era, from string, to lease.Peer) ([]lease.Peer, []int32, error) {
	routes, err := rpc(p.process, to, p.lease/6, func(other *process) (*ownership.Routes, error) {
		return other.node.RoutesWithout(era, from), nil
	})
	if routes == nil {
		return nil, nil, err
	}
	return routes.Nodes, routes.Owners, nil
}

func (p peers) Forward(ctx context.Context, to lease.Peer, trip dispatch.Trip, b *allocator.Batch, r *allocator.Result) error {
	sent := *b
	sent.Hashes, sent.IDs = slices.Clone(b.Hashes), slices.Clone(b.IDs)
	got, err := rpc(p.process, to, trip.Limit, func(other *process) (got allocator.Result, err error) {
		if other.node.Routes().Era != trip.Era {
			return got, errRefused
		}
		other.answer(ctx, trip, &sent, &got)
		return got, nil
	})
	*r = got
	return err
}

// answer is what a door does with a batch.
func (p *process) answer(ctx context.Context, trip dispatch.Trip, b *allocator.Batch, r *allocator.Result) {
	if unanswered := (checkedNode{p.node, p}).Answer(b, r); unanswered > 0 || r.Provisional() {
		_ = p.dispatch.Finish(ctx, trip, b, r)
	}
}

func (p peers) Generate(ctx context.Context, to lease.Peer, trip dispatch.Trip, order dispatch.Order) ([]int64, error) {
	order.Here = true
	return rpc(p.process, to, trip.Limit, func(other *process) ([]int64, error) {
		if other.node.Routes().Era != trip.Era {
			return nil, errRefused
		}
		ids, err := other.dispatch.Fill(ctx, trip, order)
		if len(ids) > 0 {
			err = nil
		}
		return ids, err
	})
}

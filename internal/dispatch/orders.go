package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/lease"
)

// Order is one call for global IDs, checked.
type Order struct {
	generator.Request
	Definition *generator.Definition
	Count      int
}

// StalledError is why a generator had not answered when a call's time ran out.
type StalledError struct{ Reason string }

func (e *StalledError) Error() string { return e.Reason }

// RefusedError is a peer's last word on a call.
type RefusedError struct{ Err error }

func (e *RefusedError) Error() string { return e.Err.Error() }

// Fill waits and forwards until an order is filled. With an error it returns what it has so far.
func (d *Dispatcher) Fill(ctx context.Context, trip Trip, order Order) ([]int64, error) {
	e := &ids{d: d, order: order, ids: make([]int64, order.Count)}
	e.try(ctx, 0)
	if e.size() > 0 {
		e.note(d.admit(ctx, e, trip, order.Count))
	}
	return e.ids[:e.filled], e.outcome(e.size())
}

// stalling is what the errands of generators share.
type stalling struct {
	stall generator.Stall
	err   error
}

func (s *stalling) note(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *stalling) outcome(left int) error {
	if left > 0 {
		return &StalledError{s.stall.Reason}
	}
	return s.err
}

type ids struct {
	stalling
	d      *Dispatcher
	order  Order
	ids    []int64
	filled int
}

func (e *ids) size() int {
	if e.err != nil {
		return 0
	}
	return len(e.ids) - e.filled
}

func (e *ids) try(context.Context, time.Duration) plan {
	var n int
	n, e.stall, e.err = e.d.cfg.Generators.Generate(e.ids[e.filled:], e.order.Request)
	e.filled += n
	return plan{via: e.stall.Via, forward: e.forward, wait: e.stall.For}
}

func (e *ids) forward(ctx context.Context, to lease.Peer, trip Trip) (bool, error) {
	rest := e.order
	rest.Count = e.size()
	got, err := e.d.cfg.Peers.Generate(ctx, to, trip, rest)
	e.filled += copy(e.ids[e.filled:], got)
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		e.err = refused.Err
	}
	// With nothing from the peer, this node must do its best alone. An ordered shard is passed on regardless.
	e.order.Here = e.order.Here || len(got) == 0 && e.order.Definition.Kind != generator.Ordered
	return len(got) > 0, err
}

// Advance waits until this node's stock of a segment, and the store, are above an ID.
func (d *Dispatcher) Advance(ctx context.Context, trip Trip, name string, id int64) error {
	e := &advance{d: d, name: name, id: id, stalling: stalling{stall: generator.Stall{Reason: "it has not been tried"}}}
	e.note(d.admit(ctx, e, trip, 1))
	return e.outcome(e.size())
}

type advance struct {
	stalling
	d    *Dispatcher
	name string
	id   int64
}

func (e *advance) size() int {
	if e.err != nil || e.stall.Reason == "" {
		return 0
	}
	return 1
}

func (e *advance) try(context.Context, time.Duration) plan {
	e.stall, e.err = e.d.cfg.Generators.Advance(e.name, e.id)
	return plan{wait: e.stall.For}
}

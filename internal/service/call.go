package service

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/router"
)

// Call is one batch on its way through the node. Its buffers are reused after Release.
type Call struct {
	service *Service
	batch   allocator.Batch
	result  allocator.Result
	hashes  []uint64
	// Unanswered counts the keys that have no answer yet.
	Unanswered int
	overloaded bool

	shard *shard
	watch stopwatch
	// uncounted is set from the first attempt until the meter has the call.
	uncounted bool
}

// keyed is a request that names its keys either way.
type keyed interface {
	GetKeys() []string
	GetKeyHashes() []uint64
}

func checkKeys(req keyed) error {
	keys, hashes := req.GetKeys(), req.GetKeyHashes()
	if len(keys) > 0 && len(hashes) > 0 {
		return invalid("give keys or key_hashes, not both")
	}
	if err := checkKeyCount(len(keys) + len(hashes)); err != nil {
		return err
	}
	for i, key := range keys {
		if len(key) == 0 || len(key) > maxKeyBytes {
			return invalid("key %d has %d bytes: a key has 1 to %d", i, len(key), maxKeyBytes)
		}
	}
	return nil
}

func appendHashes(hashes []uint64, keys []string) []uint64 {
	for _, key := range keys {
		hashes = append(hashes, router.Hash(key))
	}
	return hashes
}

// begin checks a batch, whose hashes come from the request, and answers what it can at once.
func (s *Service) begin(ctx context.Context, req keyed, b allocator.Batch) (*Call, error) {
	if err := checkKeys(req); err != nil {
		return nil, s.meter.refuse(b.Op, err)
	}
	c := s.newCall()
	c.batch, c.batch.Hashes = b, req.GetKeyHashes()
	if keys := req.GetKeys(); len(keys) > 0 {
		c.hashes = appendHashes(c.hashes[:0], keys)
		c.batch.Hashes = c.hashes
	}
	var idempotencyKey string
	if held, ok := req.(holding); ok {
		idempotencyKey = held.GetIdempotencyKey()
	}
	if err := c.start(ctx, idempotencyKey); err != nil {
		return nil, err
	}
	return c, nil
}

func (s *Service) newCall() *Call {
	c, _ := s.calls.Get().(*Call)
	c.overloaded = false
	return c
}

// start makes the first attempt at the call's batch. If it refuses the batch, it releases the call.
func (c *Call) start(ctx context.Context, idempotencyKey string) error {
	err := check(&c.batch)
	if err == nil {
		err = allow(ctx, &c.batch)
	}
	if err == nil {
		err = tag(&c.batch, idempotencyKey)
	}
	if err != nil {
		defer c.Release()
		return c.service.meter.refuse(c.batch.Op, err)
	}
	c.attempt()
	return nil
}

func (c *Call) attempt() {
	c.watch.start(len(c.batch.Hashes))
	c.Unanswered = c.service.cfg.Node.Answer(&c.batch, &c.result)
	c.watch.stop()
	c.uncounted = true
}

// run is begin and Finish, for a door that can block.
func (s *Service) run(ctx context.Context, req keyed, b allocator.Batch) (*Call, error) {
	c, err := s.begin(ctx, req, b)
	if err == nil && c.Waits() {
		c.Finish(ctx, timeoutOf(ctx))
	}
	return c, err
}

// Waits reports whether the call needs Finish.
func (c *Call) Waits() bool { return c.Unanswered > 0 || c.Provisional() }

// Provisional reports whether the call needs Confirm or Finish before anyone may see its answers.
func (c *Call) Provisional() bool { return c.result.Provisional() }

// Confirm waits for standbys alone. Keys that are unanswered stay so.
func (c *Call) Confirm(ctx context.Context, timeout time.Duration) {
	began := monotonic()
	c.Unanswered += c.service.dispatch.Confirm(ctx, patience(timeout), &c.batch, &c.result)
	c.watch.took += monotonic() - began
}

// Finish waits and forwards until every key is answered, or the timeout nears. Zero means the default.
func (c *Call) Finish(ctx context.Context, timeout time.Duration) {
	deadline := monotonic() + patience(timeout)
	if c.Confirm(ctx, timeout); c.Unanswered == 0 {
		return
	}
	began := monotonic()
	if began <= deadline {
		c.overloaded = c.service.dispatch.Finish(ctx, dispatch.Trip{Wait: deadline - began}, &c.batch, &c.result) != nil
	}
	c.count(c.watch.took+monotonic()-began, true)
	c.Unanswered = 0
	for _, o := range c.result.Outcomes {
		if !o.Answered() {
			c.Unanswered++
		}
	}
}

// Weight measures the memory that the call holds while it waits, in keys.
func (c *Call) Weight() int64 { return int64(len(c.batch.Hashes) + dispatch.CallWeight) }

// Release ends the call.
func (c *Call) Release() {
	c.settleAccount()
	c.batch = allocator.Batch{}
	c.service.calls.Put(c)
}

func (c *Call) settleAccount() {
	if c.uncounted {
		c.count(c.watch.took, false)
	}
}

func (c *Call) jumped() (indexes []uint32) {
	if slices.Contains(c.result.Outcomes, allocator.Jumped) {
		for i, o := range c.result.Outcomes {
			if o == allocator.Jumped {
				indexes = append(indexes, uint32(i))
			}
		}
	}
	return indexes
}

// explain says why a key has no answer. It is brief, so that a reply in which every key failed still
// fits in a message.
func (c *Call) explain(o allocator.Outcome) error {
	switch trouble := c.service.trouble(); {
	case o == allocator.NotHeld:
		return status.Error(codes.Aborted, "the hold is no longer open; take a new ID and renumber the message")
	case o == allocator.HoldsFull:
		return status.Error(codes.ResourceExhausted, "the key's node is out of memory for remembering ended holds (--max-memory), or at --max-holds")
	case c.overloaded:
		return c.service.overloaded()
	case trouble != "":
		return status.Error(codes.Unavailable, trouble)
	case c.service.cfg.Node.Routes().Damage != nil:
		return status.Error(codes.Unavailable, "a group's record cannot be read; see `seqd status`")
	case o == allocator.NotOpen && c.service.cfg.Node.Routes().Saved > 0:
		return status.Error(codes.Unavailable, "groups wait for the node that saved their counters; see --counters-wait")
	case o == allocator.AtCeiling:
		return status.Error(codes.Unavailable, "the key is at its group's ceiling, which is being raised")
	}
	return status.Error(codes.Unavailable, "the key's group has no reachable owner yet")
}

// trouble says what keeps the whole node from serving, if anything does.
func (s *Service) trouble() string {
	switch view := s.cfg.Node.View(); {
	case view.Left:
		return "this node is stopping"
	case view.Err != nil:
		return "the store is unavailable; see `seqd status`"
	default:
		return view.Problem
	}
}

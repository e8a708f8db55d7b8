package service

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/node"
)

// pass takes a call through the meter as if the allocator had answered it so.
func pass(c *Call, waited bool, outcomes ...allocator.Outcome) {
	c.result.Outcomes = outcomes
	c.watch.start(len(outcomes))
	c.watch.stop()
	c.count(c.watch.took, waited)
}

func meteredCall() (*Service, *Call) {
	s := New(Config{Node: new(node.Node)})
	c := s.newCall()
	c.batch.Count = 1
	return s, c
}

func TestOnlyKeysThatWaitedFail(t *testing.T) {
	s, c := meteredCall()
	pass(c, false, allocator.Done, allocator.NotOpen, allocator.AtCeiling)
	pass(c, true, allocator.Jumped, allocator.NoLease, allocator.NotOpen)
	c.overloaded = true
	pass(c, true, allocator.NotOpen)
	got := s.Traffic()
	next := got.Ops[allocator.Next]
	if got.IDs != 2 || got.Jumps != 1 || next.Calls != 3 || next.Keys != 5 ||
		next.Failures != [codeCount]int64{codes.Unavailable: 2, codes.ResourceExhausted: 1} {
		t.Errorf("%d IDs, %d jumps, %+v", got.IDs, got.Jumps, next)
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	_, c := meteredCall()
	outcomes := []allocator.Outcome{allocator.Done, allocator.Jumped}
	if n := testing.AllocsPerRun(100, func() { pass(c, false, outcomes...) }); n != 0 {
		t.Errorf("%v allocations for each call", n)
	}
}

// BenchmarkMeter is what the metrics add to a call for one key.
func BenchmarkMeter(b *testing.B) {
	_, c := meteredCall()
	outcomes := []allocator.Outcome{allocator.Done}
	for b.Loop() {
		pass(c, false, outcomes...)
	}
}

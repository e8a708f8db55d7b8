package watch

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/seqd/seqd/internal/dispatch"
)

const (
	maxFeeds  = 64 // one for each bit of a mark
	shardBits = 6
)

// Feeds is the owner's side: which of its keys are watched, and from which nodes.
type Feeds struct {
	node     Node
	dispatch *dispatch.Dispatcher

	marked atomic.Int64
	shards [1 << shardBits]shard
	// A feed keeps its place for as long as any mark has its bit.
	open [maxFeeds]atomic.Pointer[feed]
}

type shard struct {
	mu    sync.Mutex // taken before a feed's
	marks map[uint64]uint64
	_     [48]byte
}

// NewFeeds starts observing a node that has yet to answer anything.
func NewFeeds(n Node, d *dispatch.Dispatcher) *Feeds {
	s := &Feeds{node: n, dispatch: d}
	n.Observe(s.touched)
	return s
}

func (s *Feeds) lock(hash uint64) *shard {
	sh := &s.shards[hash>>(64-shardBits)]
	sh.mu.Lock()
	return sh
}

// touched follows a change, and a feed marks a key before it reads it. So either the reading has the change,
// or this finds the mark.
func (s *Feeds) touched(hashes []uint64) {
	if s.marked.Load() == 0 {
		return
	}
	for _, hash := range hashes {
		sh := s.lock(hash)
		for mark := sh.marks[hash]; mark != 0; mark &= mark - 1 {
			s.open[bits.TrailingZeros64(mark)].Load().reread(hash)
		}
		sh.mu.Unlock()
	}
}

// admit gives a feed a bit, and reports whether one was free.
func (s *Feeds) admit(f *feed) bool {
	for i := range s.open {
		f.bit = 1 << i
		if placed := s.open[i].CompareAndSwap(nil, f); placed {
			return true
		}
	}
	return false
}

func (s *Feeds) dismiss(f *feed) {
	s.each(f, func(sh *shard, hash uint64) { s.unmark(sh, f, hash) })
	s.open[bits.TrailingZeros64(f.bit)].Store(nil)
}

func (s *Feeds) change(f *feed, req Request) {
	for _, hash := range req.Add {
		sh := s.lock(hash)
		if sh.marks == nil {
			sh.marks = map[uint64]uint64{}
		}
		if sh.marks[hash] == 0 {
			s.marked.Add(1)
		}
		sh.marks[hash] |= f.bit
		sh.mu.Unlock()
	}
	for _, hash := range req.Remove {
		sh := s.lock(hash)
		s.unmark(sh, f, hash)
		sh.mu.Unlock()
	}
}

func (s *Feeds) unmark(sh *shard, f *feed, hash uint64) {
	switch mark := sh.marks[hash]; {
	case mark == f.bit:
		s.marked.Add(-1)
		if delete(sh.marks, hash); len(sh.marks) == 0 {
			sh.marks = nil // a map never shrinks
		}
	case mark != 0:
		sh.marks[hash] = mark &^ f.bit
	}
}

func (s *Feeds) has(f *feed, hash uint64) bool {
	sh := s.lock(hash)
	defer sh.mu.Unlock()
	return sh.marks[hash]&f.bit != 0
}

// each visits a feed's keys, under the lock of their shard.
func (s *Feeds) each(f *feed, visit func(*shard, uint64)) {
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		for hash, mark := range sh.marks {
			if mark&f.bit != 0 {
				visit(sh, hash)
			}
		}
		sh.mu.Unlock()
	}
}

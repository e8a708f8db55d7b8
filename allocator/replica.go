package allocator

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/seqd/seqd/group"
)

var errAstray = errors.New("the journal does not fit the copy of its groups")

const (
	// No entry has more, so a damaged one can neither overflow a counter nor fill the memory with holds.
	mostID, mostHeld = 1 << 53, 1 << 20
	// replayRun is how many plain IDs are replayed together, so that their cache misses overlap.
	replayRun = 256
)

// A Replica follows the groups of one Journal. It runs on the owner's clock, and never evicts of its own
// accord. It is not safe for concurrent use.
type Replica struct {
	groups []*group.Group
	bytes  int64

	run       []group.Key
	want, got [replayRun]int64
	warmer    group.Warmer
}

// NewReplica returns a Replica that has none of so many groups.
func NewReplica(groups int) *Replica { return &Replica{groups: make([]*group.Group, groups)} }

// Bytes returns the memory that the counters and holds take.
func (r *Replica) Bytes() int64 { return r.bytes }

// Has reports whether there is a copy of a group.
func (r *Replica) Has(index int) bool { return r.groups[index] != nil }

// Take removes a group, and returns it as group.Decode would, or nil.
func (r *Replica) Take(index int) *group.Group {
	g := r.groups[index]
	if g != nil {
		r.groups[index], r.bytes = nil, r.bytes-weigh(g)
		g.Pause()
	}
	return g
}

func (r *Replica) drop(index int) {
	if g := r.Take(index); g != nil {
		g.Evict()
	}
}

func weigh(g *group.Group) int64 {
	_, bytes := g.Size()
	holds, memos := g.Holds()
	return bytes + (holds+memos)*memoBytes
}

// Apply replays whole entries. After an error none of the groups can be trusted.
func (r *Replica) Apply(data []byte) error {
	for len(data) > 0 {
		if len(data) < 4 {
			return errAstray
		}
		head := binary.LittleEndian.Uint32(data)
		kind, index := entryKind(head), int(head>>8)
		if kind >= entryKinds || index >= len(r.groups) || len(data) < 4+8*entryWords[kind] {
			return errAstray
		}
		var words [6]int64
		for i := range entryWords[kind] {
			words[i] = int64(binary.LittleEndian.Uint64(data[4+8*i:]))
		}
		data = data[4+8*entryWords[kind]:]

		if (kind != entryOne || len(r.run) == replayRun) && !r.finishRun() {
			return errAstray
		}
		switch kind {
		case entryOne:
			r.want[len(r.run)] = words[1]
			r.run = append(r.run, group.Key{Key: uint64(words[0]), Group: int32(index), Position: int32(len(r.run))})
		case entrySnapshot:
			if uint64(words[1]) > uint64(len(data)) || !r.load(index, data[:words[1]], time.Duration(words[0])) {
				return errAstray
			}
			data = data[words[1]:]
		case entryDrop:
			r.drop(index)
		default:
			if !r.replay(index, kind, &words) {
				return errAstray
			}
		}
	}
	if !r.finishRun() {
		return errAstray
	}
	return nil
}

func (r *Replica) load(index int, snapshot []byte, clock time.Duration) bool {
	g, err := group.Decode(snapshot)
	if err != nil {
		return false
	}
	g.Expire(clock)
	r.drop(index)
	r.groups[index], r.bytes = g, r.bytes+weigh(g)
	return true
}

func (r *Replica) finishRun() bool {
	run := r.run
	if len(run) == 0 {
		return true
	}
	r.run = run[:0]
	for _, k := range r.warmer.NextEach(r.groups, run, 1, r.got[:]) {
		r.got[k.Position] = r.want[k.Position]
		if !r.replay(int(k.Group), entryTake, &[6]int64{int64(k.Key), r.want[k.Position], 1}) {
			return false
		}
	}
	return slices.Equal(r.got[:len(run)], r.want[:len(run)])
}

// replay reports whether an entry came out as it did for the owner.
func (r *Replica) replay(index int, kind entryKind, words *[6]int64) (same bool) {
	g, key := r.groups[index], uint64(words[0])
	if g == nil {
		return false
	}
	r.bytes -= weigh(g)
	same = true
	switch kind {
	case entryTake:
		same = replayTake(g, key, words[1], words[2], group.Hold{Now: time.Duration(words[3]), For: time.Duration(words[4]), Tag: words[5]})
	case entryAdvance:
		g.Raise(min(words[1], mostID))
		same = g.Advance(key, words[1])
	case entryEnd:
		same = g.End(key, words[1], words[2] != 0, time.Duration(words[3])) == (words[4] == 0)
	case entryRead:
		g.Settled(key, 0, time.Duration(words[1]))
	case entryExpire:
		g.Expire(time.Duration(words[0]))
	default:
		g.Evict()
	}
	r.bytes += weigh(g)
	return same
}

func replayTake(g *group.Group, key uint64, want, count int64, hold group.Hold) (same bool) {
	if count < 1 || want < 1 || want > mostID-count || hold.For > 0 && count > mostHeld {
		return false
	}
	if hold.For > 0 && hold.Tag != 0 {
		if first, _, found := g.Repeat(key, hold.Tag, hold.Now); found {
			return first == want
		}
	}
	g.Raise(want + count - 1)
	if hold.For <= 0 {
		first, _, ok := g.Next(key, count)
		return ok && first == want
	}
	first, _, ok := g.NextHeld(key, count, hold)
	return ok && first == want
}

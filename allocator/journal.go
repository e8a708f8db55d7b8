package allocator

import (
	"encoding/binary"
	"time"

	"github.com/seqd/seqd/group"
)

// A Journal carries what happens to some groups to their Replica, in order.
type Journal interface {
	// Append copies the entries. It is called under a group's lock, and must not block.
	Append(entries []byte) Receipt
	// Ended reports that nothing more will arrive. The Journal's groups answer nothing then.
	Ended() bool
}

// A Receipt stands for some entries, and all before them.
type Receipt interface {
	// Decided is closed once waiting can change nothing.
	Decided() <-chan struct{}
	// Arrived reports whether the Replica has them.
	Arrived() bool
	// Endangers reports whether, if it has not, another node could carry on with a group without them.
	Endangers(group int) bool
}

// An entry is 4 bytes, which are its kind and then its group, and the 8-byte words listed here. All are
// little-endian. Each has the value that the owner came to, so a Replica knows if it has gone astray.
type entryKind uint8

const (
	entryOne      entryKind = iota // key, ID
	entryTake                      // key, first ID, count, clock, hold, tag
	entryAdvance                   // key, ID
	entryEnd                       // key, ID, 1 to commit, clock, 1 if it was refused
	entryRead                      // key, clock
	entryExpire                    // clock
	entryEvict                     //
	entrySnapshot                  // clock, length; and then so many bytes of Group.Append
	entryDrop                      //
	entryKinds
)

var entryWords = [entryKinds]int{entryOne: 2, entryTake: 6, entryAdvance: 2, entryEnd: 5, entryRead: 2, entryExpire: 1, entrySnapshot: 2}

func appendEntry(data []byte, kind entryKind, index int, words ...int64) []byte {
	data = binary.LittleEndian.AppendUint32(data, uint32(kind)|uint32(index)<<8)
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, uint64(word))
	}
	return data
}

// note journals something that no caller waits for. The group's lock is held.
func (a *Allocator) note(kind entryKind, index int, words ...int64) {
	if j := a.journals[index]; j != nil {
		j.Append(appendEntry(nil, kind, index, words...))
	}
}

// Mirror appends an open group to a journal, and from then on all that happens to it. It needs Config.Mirrors.
func (a *Allocator) Mirror(index int, j Journal) Receipt {
	now, _ := a.cfg.Lease.Check()
	s, mu := a.lock(index)
	defer mu.Unlock()
	s.group.Expire(s.at(now))
	data := appendEntry(make([]byte, 0, s.bytes.Load()), entrySnapshot, index, int64(s.clock), 0)
	start := len(data)
	data = s.group.Append(data)
	binary.LittleEndian.PutUint64(data[start-8:], uint64(len(data)-start))
	a.journals[index] = j
	return j.Append(data)
}

// Unmirror has the Replica drop a group, which then answers alone if it is still open.
func (a *Allocator) Unmirror(index int) {
	_, mu := a.lock(index)
	defer mu.Unlock()
	a.note(entryDrop, index)
	a.journals[index] = nil
}

// Bytes returns the memory that a Replica would need for a group.
func (a *Allocator) Bytes(index int) int64 {
	s, mu := a.lock(index)
	defer mu.Unlock()
	return s.bytes.Load() + (s.holds+s.memos)*memoBytes
}

// serveMirrored is serve, and journals each answer before the stripe's lock is given up.
func (a *Allocator) serveMirrored(stripe int, keys []group.Key, b *Batch, r *Result, now time.Duration) (unanswered int) {
	r.table, r.mirrored = a.cfg.Table, r.mirrored[:0]
	served := keys[:0]
	for _, k := range keys {
		if j := a.journals[k.Group]; j != nil {
			if j.Ended() {
				r.Outcomes[k.Position] = NotOpen
				unanswered++
				continue
			}
			r.mirrored = append(r.mirrored, k)
		}
		served = append(served, k)
	}
	unanswered += a.serveAlone(stripe, served, b, r, now)
	for _, k := range r.mirrored {
		if r.Outcomes[k.Position].Answered() {
			d := r.debtTo(a.journals[k.Group])
			d.unsent = a.appendAnswer(d.unsent, k, b, r)
		}
	}
	for i := range r.debts {
		if d := &r.debts[i]; len(d.unsent) > 0 {
			d.receipt, d.unsent = d.journal.Append(d.unsent), d.unsent[:0]
		}
	}
	return unanswered
}

// appendAnswer has an entry even for an answer that changes nothing. Only its acknowledgement shows that
// this node was still the owner, and only its clock keeps an expired hold from being committed later.
func (a *Allocator) appendAnswer(data []byte, k group.Key, b *Batch, r *Result) []byte {
	index, key, i := int(k.Group), int64(k.Key), k.Position
	if b.Op == Next && b.Hold <= 0 && b.Count == 1 {
		return appendEntry(data, entryOne, index, key, r.IDs[i])
	}
	var given int64
	if len(b.IDs) > 0 {
		given = b.IDs[i]
	}
	switch clock, o := int64(a.owned[index].clock), r.Outcomes[i]; {
	case b.Op == Next && o.OK():
		return appendEntry(data, entryTake, index, key, r.IDs[i], b.Count, clock, int64(b.Hold), given)
	case b.Op == Advance && !b.skips(r.IDs[i]):
		return appendEntry(data, entryAdvance, index, key, given)
	case b.Op == Commit || b.Op == Abort:
		return appendEntry(data, entryEnd, index, key, given, oneIf(b.Op == Commit), clock, oneIf(o == NotHeld))
	default:
		return appendEntry(data, entryRead, index, key, clock)
	}
}

func oneIf(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

// Package standby keeps a copy of an owner's groups on another node. A Link is the owner's end, and a Copy
// the standby's. Neither does any I/O: a carrier takes one frame at a time from the Link, has the Copy apply
// it, and brings the acknowledgement back. Package ownership decides which groups use them.
package standby

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/allocator"
)

const (
	// Pulse is how often both ends are to be watched, and so how often an idle link carries an empty frame.
	Pulse = 100 * time.Millisecond
	// Silence is how long either end waits for the other.
	Silence = 400 * time.Millisecond
	// perByte is added to the owner's wait, since the snapshot of a large group takes a while to load.
	perByte = 100 * time.Nanosecond
	// keptBytes is the largest buffer that is used again.
	keptBytes = 4 << 20
)

// Hello opens a link. Its ID is never used again, so a record that names it names one unbroken journal.
type Hello struct{ ID, From, To string }

// Room is the standby's word on its memory.
type Room struct {
	// Spare is how many more bytes of copies it would take.
	Spare int64
	// Short asks to be relieved of some.
	Short bool
}

// Link is an allocator.Journal. It is safe for concurrent use.
type Link struct {
	Hello
	wake  func()
	ready chan struct{}
	done  chan struct{}
	ended atomic.Bool

	mu sync.Mutex
	// flying is nil unless a frame awaits its acknowledgement.
	filling, flying *frame
	unused          []byte
	arrived         uint64 // the number of the last frame to be acknowledged
	pinging         bool
	silent          time.Duration
	room            Room
	// members are the groups that the standby may come to take over. forfeited has, for each that it may
	// have taken, the last frame that could concern it.
	members   map[int]bool
	forfeited map[int]uint64
}

// A frame is an allocator.Receipt.
type frame struct {
	link    *Link
	number  uint64
	entries []byte
	decided chan struct{}
	// awaited says that its arrival is news to the owner, and not only to callers.
	awaited bool
}

// NewLink returns a Link that calls wake, which must not block, when its owner has something new to act on.
func NewLink(hello Hello, wake func()) *Link {
	l := &Link{
		Hello: hello, wake: wake, ready: make(chan struct{}, 1), done: make(chan struct{}),
		members: map[int]bool{}, forfeited: map[int]uint64{},
	}
	l.filling = &frame{link: l, number: 1, decided: make(chan struct{}), awaited: true}
	l.ping()
	return l
}

func (l *Link) ping() {
	l.pinging = true
	l.signal()
}

func (l *Link) signal() {
	select {
	case l.ready <- struct{}{}:
	default:
	}
}

// Append implements allocator.Journal.
func (l *Link) Append(entries []byte) allocator.Receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.filling.entries) == 0 {
		l.signal()
	}
	if !l.Ended() {
		l.filling.entries = append(l.filling.entries, entries...)
	}
	return l.filling
}

// Ready has a value when Next may have a frame.
func (l *Link) Ready() <-chan struct{} { return l.ready }

// Done is closed when the carrier is to hang up. That is not before the last group has left, or the standby
// would race the owner for them.
func (l *Link) Done() <-chan struct{} { return l.done }

// Next returns a frame to send, if one is due and the last was acknowledged. It is valid until then.
func (l *Link) Next() (entries []byte, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Ended() || l.flying != nil || len(l.filling.entries) == 0 && !l.pinging {
		return nil, false
	}
	l.flying, l.pinging = l.filling, false
	l.filling, l.unused = &frame{link: l, number: l.flying.number + 1, entries: l.unused, decided: make(chan struct{})}, nil
	return l.flying.entries, true
}

// Acknowledged says that the standby has applied the last frame.
func (l *Link) Acknowledged(room Room) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.flying
	if f == nil {
		return
	}
	if f.awaited || room.Short != l.room.Short {
		l.wake()
	}
	if cap(f.entries) <= keptBytes {
		l.unused = f.entries[:0]
	}
	l.flying, l.arrived, l.silent, l.room, f.entries = nil, f.number, 0, room, nil
	close(f.decided)
}

// Watch is told of each Pulse, and how much of it counts as a wait. It ends a link whose standby is silent.
func (l *Link) Watch(waited time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	patience := Silence
	if l.flying == nil {
		l.ping()
	} else {
		patience += time.Duration(len(l.flying.entries)) * perByte
	}
	if l.silent += waited; l.silent > patience {
		l.end()
	}
}

// End says that the link has broken, or is of no more use.
func (l *Link) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end()
}

func (l *Link) end() {
	if !l.ended.Swap(true) {
		l.wake()
		l.finishIfEmpty()
	}
}

func (l *Link) finishIfEmpty() {
	if !l.Ended() || len(l.members) > 0 {
		return
	}
	if l.flying != nil {
		close(l.flying.decided)
	}
	l.flying = nil
	close(l.filling.decided)
	close(l.done)
}

// Ended implements allocator.Journal.
func (l *Link) Ended() bool { return l.ended.Load() }

// Up reports whether the standby has answered, and the link has not ended since.
func (l *Link) Up() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.arrived > 0 && !l.Ended()
}

// Room returns what the standby last said. It has no room before it has said anything.
func (l *Link) Room() Room {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.room
}

// Join comes before a group is mirrored, and reports whether it may be.
func (l *Link) Join(group int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.Ended() {
		l.members[group] = true
	}
	return !l.Ended()
}

// Await has the owner woken when the entries of one of this link's receipts have arrived.
func (l *Link) Await(r allocator.Receipt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f, ours := r.(*frame); ours && f.number > l.arrived {
		f.awaited = true
	} else {
		l.wake()
	}
}

// Leave comes after a group has ceased to be mirrored. kept says that the standby has not taken it over and
// never can, so the answers that still wait for it may be given.
func (l *Link) Leave(group int, kept bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !kept {
		l.forfeited[group] = l.filling.number
	}
	delete(l.members, group)
	l.finishIfEmpty()
}

func (f *frame) Decided() <-chan struct{} { return f.decided }

func (f *frame) Arrived() bool {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	return f.number <= f.link.arrived
}

func (f *frame) Endangers(group int) bool {
	l := f.link
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.members[group] || l.forfeited[group] > l.arrived
}

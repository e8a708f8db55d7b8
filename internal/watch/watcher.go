package watch

import (
	"maps"
	"slices"
)

// watcherWeight covers a call's goroutines and buffers.
const watcherWeight = 64

// NameWeight is what a name of so many bytes adds to its key's weight.
func NameWeight(bytes int) int64 { return int64(bytes / 64) }

// State is why a Change is reported.
type State uint8

const (
	current State = iota
	// Behind is a settled ID that has risen.
	Behind
	// Unknown is the same after a jump.
	Unknown
	// Ahead is a cursor that was added above its key's max.
	Ahead
)

// A Change is news of one key.
type Change struct {
	// Name is as it was added.
	Name    string
	Hash    uint64
	Settled int64
	State   State
}

// A Watcher is one caller's keys. It is safe for concurrent use.
type Watcher struct {
	hub   *Hub
	id    watcherID
	ready bell

	// The rest is under the hub's lock.
	err    error
	weight int64
	keys   map[uint64]entry
	names  []byte
	// unchecked has the cursors that may be above max, and the first request whose readings can tell.
	unchecked map[uint64]uint64
	// queue has the keys with news, and perhaps some that were removed since.
	queue   []uint64
	removed int
}

// An entry is kept to 16 bytes, since there may be millions.
type entry struct {
	// cursor is the last settled ID that was heard, or else as it was added.
	cursor     int64
	nameAt     uint32
	nameLength uint16
	news       State
	queued     bool
}

// maxNames keeps nameAt from overflowing.
const maxNames = 1 << 31

func (e entry) weight() int64 { return 1 + NameWeight(int(e.nameLength)) }

// Open returns a Watcher, which the caller closes. extra is the weight of what the caller holds meanwhile.
func (h *Hub) Open(extra int64) (*Watcher, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopped {
		return nil, ErrStopped
	}
	h.lastID++
	w := &Watcher{hub: h, id: h.lastID, ready: newBell(), keys: map[uint64]entry{}}
	if err := w.charge(watcherWeight + extra); err != nil {
		return nil, err
	}
	h.watchers[w.id] = w
	return w, nil
}

func (w *Watcher) charge(weight int64) error {
	if weight > 0 && w.hub.weight+weight > w.hub.cfg.Max {
		return ErrFull
	}
	w.weight += weight
	w.hub.weight += weight
	return nil
}

// inPieces lets go of the hub between pieces, so that a large call holds up no other watcher.
func (w *Watcher) inPieces(n int, do func(i int) error) (err error) {
	for from := 0; from < n && err == nil; from += piece {
		w.hub.mu.Lock()
		for i := from; i < min(from+piece, n) && err == nil; i++ {
			err = do(i)
		}
		w.hub.mu.Unlock()
	}
	return err
}

// Add watches keys, or replaces their cursors. Each of names and cursors is empty, or has an entry for each key.
func (w *Watcher) Add(hashes []uint64, names []string, cursors []int64) error {
	return w.inPieces(len(hashes), func(i int) error {
		name, cursor := "", int64(0)
		if len(names) > 0 {
			name = names[i]
		}
		if len(cursors) > 0 {
			cursor = cursors[i]
		}
		return w.add(hashes[i], name, cursor)
	})
}

func (w *Watcher) add(hash uint64, name string, cursor int64) error {
	if w.err != nil {
		return w.err
	}
	w.remove(hash)
	e := entry{cursor: cursor, nameAt: uint32(len(w.names)), nameLength: uint16(len(name))}
	if int64(len(w.names)) >= maxNames {
		return ErrFull
	}
	if err := w.charge(e.weight()); err != nil {
		return err
	}
	w.keys[hash], w.names = e, append(w.names, name...)
	if cursor > 0 {
		if w.unchecked == nil {
			w.unchecked = map[uint64]uint64{}
		}
		w.unchecked[hash] = w.hub.asked + 1
	}
	w.hub.join(hash, w.id)
	return nil
}

// Remove stops watching keys. It ignores those that are not watched.
func (w *Watcher) Remove(hashes []uint64) error {
	return w.inPieces(len(hashes), func(i int) error {
		if w.err == nil {
			w.remove(hashes[i])
		}
		return w.err
	})
}

func (w *Watcher) remove(hash uint64) {
	e, watched := w.keys[hash]
	if !watched {
		return
	}
	delete(w.keys, hash)
	w.checked(hash)
	_ = w.charge(-e.weight())
	w.hub.leave(hash, w.id)
	if w.removed += int(e.weight()); w.removed > len(w.keys)+watcherWeight {
		w.compact()
	}
}

// compact gives back what removed keys took.
func (w *Watcher) compact() {
	keys, queue := make(map[uint64]entry, len(w.keys)), []uint64(nil)
	var names []byte
	for hash, e := range w.keys {
		name := w.nameOf(e)
		e.nameAt, names = uint32(len(names)), append(names, name...)
		if keys[hash] = e; e.queued {
			queue = append(queue, hash)
		}
	}
	w.keys, w.names, w.queue, w.removed = keys, names, queue, 0
	w.unchecked = maps.Collect(maps.All(w.unchecked))
}

func (w *Watcher) nameOf(e entry) []byte { return w.names[e.nameAt:][:e.nameLength] }

func (w *Watcher) checked(hash uint64) {
	if delete(w.unchecked, hash); len(w.unchecked) == 0 {
		w.unchecked = nil
	}
}

// hear takes in one reading. One that was made before the key was added may be below a good cursor.
func (w *Watcher) hear(report *Report, i int) {
	hash := report.Hashes[i]
	e := w.keys[hash]
	since, unchecked := w.unchecked[hash]
	fresh := unchecked && report.After >= since
	risen := report.Settled[i] > e.cursor
	if fresh || risen {
		w.checked(hash)
	}
	switch {
	case fresh && report.Max[i] < e.cursor:
		e.news = Ahead
	case !risen:
		return
	case e.news == Ahead: // the caller has yet to hear that
	case report.Exact[i]:
		e.news = Behind
	default:
		e.news = Unknown
	}
	if !e.queued {
		w.queue = append(w.queue, hash)
		w.ready.ring()
	}
	e.cursor, e.queued = report.Settled[i], true
	w.keys[hash] = e
}

func (w *Watcher) fail(err error) {
	if w.err == nil {
		w.err = err
		w.ready.ring()
	}
}

// Ready yields when Take may have something.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// takeWeight bounds what one Take returns, and so what a reply that is never read holds.
const takeWeight = 256

// Take returns some of the news, oldest first, or why there will be no more. It does not wait.
func (w *Watcher) Take() (changes []Change, err error) {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	if w.err != nil {
		return nil, w.err
	}
	for taken := int64(0); len(w.queue) > 0 && taken < takeWeight; w.queue = w.queue[1:] {
		hash := w.queue[0]
		if e := w.keys[hash]; e.queued {
			changes = append(changes, Change{Name: string(w.nameOf(e)), Hash: hash, Settled: e.cursor, State: e.news})
			e.news, e.queued = current, false
			w.keys[hash] = e
			taken += e.weight()
		}
	}
	if len(w.queue) > 0 {
		w.ready.ring()
	} else {
		w.queue = nil
	}
	return changes, nil
}

// Close is called once.
func (w *Watcher) Close() {
	h := w.hub
	h.mu.Lock()
	w.fail(ErrStopped)
	hashes := slices.Collect(maps.Keys(w.keys))
	h.mu.Unlock()
	_ = w.inPieces(len(hashes), func(i int) error {
		h.leave(hashes[i], w.id)
		return nil
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.weight -= w.weight
	delete(h.watchers, w.id)
}

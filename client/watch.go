package client

import (
	"context"
	"sync"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Change is news of a watched key.
type Change struct {
	Key string
	// Settled is the latest that is known. Values in between may have been skipped.
	Settled int64
	// State is [Behind] or [Unknown]; or, once, [Ahead] for a cursor that did not come from this cluster.
	State State
}

// Watcher follows the settled IDs of many keys over one stream. If its node fails it goes on at another, and
// misses nothing. It is safe for concurrent use.
type Watcher struct {
	client *Client
	life   context.Context
	end    context.CancelCauseFunc
	// hasNews and hasUnsent each wake one waiter.
	hasNews, hasUnsent chan struct{}

	mu   sync.Mutex
	keys map[uint64]*watched
	// news has the keys that Next has yet to return, and unsent those to add or remove on the open stream.
	news   map[uint64]struct{}
	unsent map[uint64]struct{}
}

type watched struct {
	key    string
	cursor int64
	state  State
	// doubted says that the cursor has been called Ahead once, which may have been meant for an earlier one.
	doubted bool
}

// Watch returns a Watcher with no keys. Close it when done.
func (c *Client) Watch() *Watcher {
	w := &Watcher{
		client: c, hasNews: make(chan struct{}, 1), hasUnsent: make(chan struct{}, 1),
		keys: map[uint64]*watched{}, news: map[uint64]struct{}{},
	}
	w.life, w.end = context.WithCancelCause(c.life)
	go w.run()
	return w
}

// Add watches a key, for a reader that has everything up to the cursor. If the key is not [Current], that is
// reported at once. Adding a key again replaces its cursor. Add does not wait for a node.
func (w *Watcher) Add(key string, cursor int64) error {
	hash, err := hashWithCursor(key, cursor)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.keys[hash] = &watched{key: key, cursor: cursor}
	delete(w.news, hash)
	w.changed(hash)
	return w.err()
}

// Remove stops watching a key, if it is watched.
func (w *Watcher) Remove(key string) {
	hash, err := hashKey(key)
	if err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.keys, hash)
	delete(w.news, hash)
	w.changed(hash)
}

func (w *Watcher) changed(hash uint64) {
	if w.unsent != nil {
		w.unsent[hash] = struct{}{}
		ring(w.hasUnsent)
	}
}

// Next waits for changes, and returns at most one for each key. It waits through any outage, until the context
// ends. Any other error, such as [ErrDenied], [ErrLimit] or [ErrClosed], is the end of the Watcher.
func (w *Watcher) Next(ctx context.Context) ([]Change, error) {
	for {
		if err := w.err(); err != nil {
			return nil, err
		}
		if changes := w.take(); len(changes) > 0 {
			return changes, nil
		}
		select {
		case <-w.hasNews:
		case <-w.life.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Close ends the Watcher. Closing again does nothing.
func (w *Watcher) Close() { w.end(ErrClosed) }

func (w *Watcher) err() error {
	if w.client.life.Err() != nil {
		return ErrClosed
	}
	return context.Cause(w.life)
}

func (w *Watcher) take() (changes []Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for hash := range w.news {
		k := w.keys[hash]
		changes = append(changes, Change{Key: k.key, Settled: k.cursor, State: k.state})
		k.state = Current
	}
	if len(changes) > 0 {
		w.news = map[uint64]struct{}{}
	}
	return changes
}

// hear judges each change by the key's present cursor, which may have been replaced since.
func (w *Watcher) hear(changes []*seqdv1.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, change := range changes {
		k, settled, state := w.keys[change.GetKeyHash()], change.GetSettled(), State(change.GetState())
		switch {
		case k == nil || settled == k.cursor || settled < k.cursor && state != Ahead:
			continue
		case settled < k.cursor && !k.doubted:
			k.doubted = true
			w.changed(change.GetKeyHash())
			continue
		case k.state == Ahead: // the caller has yet to hear that
		case settled > k.cursor && state == Ahead:
			k.state = Unknown
		default:
			k.state = state
		}
		k.cursor = settled
		w.news[change.GetKeyHash()] = struct{}{}
		ring(w.hasNews)
	}
}

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

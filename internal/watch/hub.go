package watch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/router"
)

// These end a Watcher.
var (
	ErrFull    = errors.New("too many keys are watched")
	ErrStopped = errors.New("this node is stopping")
	ErrDeaf    = errors.New("this node does not hear from the owner of a watched key")
)

// Config sets up a Hub.
type Config struct {
	Node     Node
	Feeds    *Feeds
	Peers    Peers
	Dispatch *dispatch.Dispatcher
	Address  string
	// Max caps the weight of all watchers. A key with a short name weighs 1.
	Max int64
	// Patience is how long an owner may go unheard before its keys' watchers are told to try another node.
	Patience time.Duration
}

// Hub is the watchers' side: who watches which keys on this node, and a link to each owner.
type Hub struct {
	cfg Config

	mu       sync.Mutex
	stopped  bool
	weight   int64
	watchers map[watcherID]*Watcher
	lastID   watcherID
	// first has every watched key, and others only those with several watchers.
	first  map[uint64]watcherID
	others map[uint64][]watcherID
	// asked counts the requests to feeds, which tells a reading that is newer than a watch.
	asked uint64

	routes *ownership.Routes
	table  *router.Table
	// owners has each group's link. nowhere stands for no owner, and never connects.
	owners  []*link
	links   map[string]*link
	nowhere *link
}

type watcherID uint64

// NewHub returns a Hub whose watchers hear nothing until Run.
func NewHub(cfg Config) *Hub {
	h := &Hub{cfg: cfg, watchers: map[watcherID]*Watcher{}, first: map[uint64]watcherID{}, others: map[uint64][]watcherID{}}
	h.nowhere = h.newLink(lease.Peer{})
	h.links = map[string]*link{"": h.nowhere}
	return h
}

// Weight returns what counts against Config.Max.
func (h *Hub) Weight() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.weight
}

// Run follows the routes until the node stops or the context ends, and then ends every watcher.
func (h *Hub) Run(ctx context.Context) {
	var links sync.WaitGroup
	defer links.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer h.stop()
	for ctx.Err() == nil {
		changed := h.cfg.Node.Changed()
		if h.cfg.Node.Lifecycle() == node.Stopped {
			return
		}
		h.reroute(func(l *link) {
			life, end := context.WithCancel(ctx)
			l.end = end
			links.Go(func() { l.run(life) })
		})
		h.dismissTheDeaf()
		dispatch.SystemClock{}.Wait(ctx, changed, pulse)
	}
}

func (h *Hub) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopped = true
	for _, w := range h.watchers {
		w.fail(ErrStopped)
	}
}

// reroute moves the keys of groups that have a new owner.
func (h *Hub) reroute(start func(*link)) {
	routes := h.cfg.Node.Routes()
	h.mu.Lock()
	defer h.mu.Unlock()
	if routes == h.routes {
		return
	}
	links := map[string]*link{"": h.nowhere}
	for _, p := range routes.Nodes {
		if links[p.ID] = h.links[p.ID]; links[p.ID] == nil {
			links[p.ID] = h.newLink(p)
			start(links[p.ID])
		}
	}
	for id, l := range h.links {
		if links[id] == nil {
			l.end()
		}
	}
	owners := make([]*link, len(routes.Owners))
	for group, at := range routes.Owners {
		if owners[group] = h.nowhere; at >= 0 {
			owners[group] = links[routes.Nodes[at].ID]
		}
	}
	oldTable, oldOwners := h.table, h.owners
	h.routes, h.table, h.owners, h.links = routes, routes.Table, owners, links
	if oldTable == h.table && slices.Equal(oldOwners, owners) {
		return
	}
	for hash := range h.first {
		if from, to := h.ownerIn(oldTable, oldOwners, hash), h.owner(hash); from != to {
			from.note(hash, -1)
			to.note(hash, +1)
		}
	}
}

func (h *Hub) owner(hash uint64) *link { return h.ownerIn(h.table, h.owners, hash) }

func (h *Hub) ownerIn(table *router.Table, owners []*link, hash uint64) *link {
	if table == nil {
		return h.nowhere
	}
	group, _ := table.Locate(hash)
	return owners[group]
}

// keysOf needs the lock.
func (h *Hub) keysOf(l *link) []uint64 {
	hashes := make([]uint64, 0, l.keys)
	for hash := range h.first {
		if h.owner(hash) == l {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

func (h *Hub) dismissTheDeaf() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, l := range h.links {
		if l.keys > 0 && now()-l.heard > h.cfg.Patience {
			l.heard = now()
			for _, hash := range h.keysOf(l) {
				h.eachWatcher(hash, func(w *Watcher) { w.fail(ErrDeaf) })
			}
		}
	}
}

func (h *Hub) eachWatcher(hash uint64, visit func(*Watcher)) {
	if id, watched := h.first[hash]; watched {
		visit(h.watchers[id])
		for _, id := range h.others[hash] {
			visit(h.watchers[id])
		}
	}
}

// join and leave need the lock.
func (h *Hub) join(hash uint64, id watcherID) {
	if _, watched := h.first[hash]; watched {
		h.others[hash] = append(h.others[hash], id)
		h.owner(hash).note(hash, 0)
		return
	}
	h.first[hash] = id
	h.owner(hash).note(hash, +1)
}

func (h *Hub) leave(hash uint64, id watcherID) {
	others := h.others[hash]
	last := len(others) - 1
	switch {
	case last < 0:
		if delete(h.first, hash); len(h.first) == 0 {
			h.first = map[uint64]watcherID{} // a map never shrinks
		}
		h.owner(hash).note(hash, -1)
		return
	case h.first[hash] == id:
		h.first[hash] = others[last]
	default:
		others[slices.Index(others, id)] = others[last]
	}
	if h.others[hash] = others[:last]; last == 0 {
		delete(h.others, hash)
	}
}

// deliver believes any link. A reading from a former owner is old, but true.
func (h *Hub) deliver(from *link, report Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !report.Astray {
		from.heard = now()
	}
	for i, hash := range report.Hashes {
		h.eachWatcher(hash, func(w *Watcher) { w.hear(&report, i) })
	}
}

package generator

import (
	"cmp"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/placement"
)

// Node is the part of a lease.Node that generators need.
type Node interface {
	View() *lease.View
	SetBadClock(bool)
}

// Config sets up a Set.
type Config struct {
	Node  Node
	Clock lease.Clock
	// Monotonic is the Mono of Clock, at half the cost.
	Monotonic func() time.Duration
	Log       *slog.Logger
	Lease     time.Duration
	RideOut   time.Duration
	Address   string
	// Wake asks for Survey and Step to be called soon. It must not block.
	Wake func()
}

// Set is a node's generators. One goroutine calls Survey, Step and Close, and any may call the rest.
type Set struct {
	cfg         Config
	catalog     atomic.Pointer[catalog]
	configuring sync.Mutex
	ring        atomic.Pointer[shardRing]
	badClock    atomic.Bool
	closed      atomic.Bool
	turn        atomic.Uint64

	// The rest belongs to Survey and Step.
	surveyed *lease.View
	working  *catalog
	session  *lease.Session
	next     int
	far      bool // the clock is far from the cluster's
	// surplus are records that this session may own and does not use. They are released before any
	// claim is made, so none of them is ever in use again when its release lands.
	surplus []*lease.Record
}

// A catalog is immutable.
type catalog struct {
	sorted []*generator
	byName map[string]*generator
}

// NewSet returns a Set of generators that have distinct names.
func NewSet(cfg Config, defs []Definition) *Set {
	s := &Set{cfg: cfg}
	s.ring.Store(&shardRing{Ring: placement.New(places)})
	s.working = s.newCatalog(defs, &catalog{})
	s.catalog.Store(s.working)
	return s
}

func (s *Set) newCatalog(defs []Definition, old *catalog) *catalog {
	c := &catalog{byName: map[string]*generator{}}
	for _, def := range defs {
		g := old.byName[def.Name]
		if g == nil || !reflect.DeepEqual(*g.def, def) {
			g = s.newGenerator(&def)
		}
		c.sorted, c.byName[def.Name] = append(c.sorted, g), g
	}
	slices.SortFunc(c.sorted, func(a, b *generator) int { return cmp.Compare(a.def.Name, b.def.Name) })
	return c
}

// Configure replaces the definitions. Those that are unchanged carry on undisturbed. It changes nothing
// if one contradicts a definition that is in use.
func (s *Set) Configure(defs []Definition) error {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	old := s.catalog.Load()
	for _, def := range defs {
		if g := old.byName[def.Name]; g != nil && g.def.pin() != def.pin() {
			var inUse bool
			if g.locked(func() { inUse = g.pinnedIn != nil && g.refusal == nil }); inUse {
				return def.contradicts(g.def.pin())
			}
		}
	}
	c := s.newCatalog(defs, old)
	// An ordered generator must have stopped before its successor can claim its shards.
	for _, g := range old.sorted {
		g.locked(func() { g.removed = c.byName[g.def.Name] != g })
	}
	s.catalog.Store(c)
	s.cfg.Wake()
	return nil
}

func (s *Set) lookup(name string) (*generator, error) {
	if g := s.catalog.Load().byName[name]; g != nil {
		return g, nil
	}
	return nil, failf(ErrUnknown, "unknown generator %.140q; `seqd generator list` shows those in this node's config file", name)
}

// Definition returns a generator's settings.
func (s *Set) Definition(name string) (*Definition, error) {
	g, err := s.lookup(name)
	if err != nil {
		return nil, err
	}
	return g.def, nil
}

// Request is what a call asks of a generator, beside the number of IDs.
type Request struct {
	Name string
	// Shard has passed Definition.ShardOf.
	Shard int64
	// Consecutive asks a segment for IDs with no gap between them. A node that is asked by Stall.Via may leave one.
	Consecutive bool
	// Here asks for no Stall.Via, except to the owner of an ordered shard.
	Here bool
}

// Generate fills the first n of ids. If that is not all of them, there is a Stall or an error.
func (s *Set) Generate(ids []int64, req Request) (n int, stall Stall, err error) {
	g, err := s.lookup(req.Name)
	if err == nil && len(ids) == 1 && !s.badClock.Load() {
		if id, ok := g.continueStreak(req.Shard); ok {
			ids[0] = id
			return 1, Stall{}, nil
		}
	}
	switch {
	case err != nil:
		return 0, Stall{}, err
	case g.source == nil:
		return 0, Stall{}, failf(ErrInvalid, "generator %s makes UUIDs, not numbers", req.Name)
	case req.Here || g.def.Layout == nil:
		return g.generate(ids, req)
	}
	if !s.badClock.Load() || g.def.Kind == Ordered {
		if n, stall, err = g.generate(ids, req); !errors.Is(err, ErrClock) {
			return n, stall, err
		}
	}
	peer, found := s.ring.Load().healthyPeer(s.cfg.Address, s.turn.Add(1))
	switch {
	case found:
		return n, Stall{Reason: "this node's clock is bad", For: retryEvery, Via: peer}, nil
	case err != nil:
		return n, Stall{}, err
	}
	return g.generate(ids, req)
}

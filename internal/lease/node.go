package lease

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// Config sets up a Node.
type Config struct {
	// Store must bound the time that each call takes.
	Store  store.Store
	Clock  Clock
	Random func() uint64
	Log    *slog.Logger
	// Wake asks for Beat to be called soon. It must not block.
	Wake func()
	// Standing, if not nil, says whether a session that does not serve yet may, beside the listed nodes. It
	// returns Serving, Joining or Isolated, and must not block.
	Standing func(*Session, []Peer) State

	// Address is where peers reach this node. It has no spaces.
	Address string
	// Lease is at most Skew.
	Lease time.Duration
	// RideOut is how long the node may serve on its peers' promises alone, and so how long a floor waits.
	RideOut time.Duration
	// Folder, if not empty, names a data folder whose lock this node holds. It has no spaces.
	Folder string
	// Standby and Zone are told to the other nodes. Zone has no spaces.
	Standby bool
	Zone    string
	// Slots, if set, is a slot table that the node knows already, and need not decode or build. Groups sizes
	// a new one, when the store has lost its own and this node knows none.
	Slots  Slots
	Groups int
	// Exclusive says that no other process can use the store, so every other heartbeat is stale.
	Exclusive bool
	// Durable says that a change of history loses no write, so nobody needs to vouch for one.
	Durable bool
	// Halt leaves recovery to an operator.
	Halt bool
}

func (c *Config) token() string { return strconv.FormatUint(c.Random(), 36) }

// Node is one process's part in the cluster.
type Node struct {
	cfg  Config
	view atomic.Pointer[View]

	intent    atomic.Int32
	badClock  atomic.Bool
	protected atomic.Int64

	// The rest belongs to Beat.
	session *Session
	era     era    // as last read
	slots   Slots  // as last read
	peers   []peer // the roster as last read, this node included
	moves   string

	// wrote is the era and wall time of the last acknowledged write, and the last open era to have had one.
	// It outlives sessions.
	wrote struct {
		era, open era
		wall      int64
		outlived  bool // a poll has since found another era, or none
	}
	lastWhole   []Peer        // the roster of the last open, whole store that listed this node
	longestRide time.Duration // of any node that this one has seen
	countedDown time.Duration // when a long wait was last logged
	doomed      string        // an era that is known to have lost writes
	watched     watched
	polled      time.Duration // when the last poll returned
	agreed      Instant       // the median of the clocks at that poll
	renewed     bool          // the last beat renewed the lease
	writable    bool          // the store acknowledged a write of the last beat
	benchedTill time.Duration // until then, take groups only if no other node can
	fenced      error         // why the namespace was closed, once a poll has found it so
	problem     string
	recovery    *Recovery
	left        bool
}

// New returns a Node that has not yet looked at the store.
func New(cfg Config) *Node {
	n := &Node{cfg: cfg, slots: cfg.Slots, longestRide: cfg.RideOut, countedDown: -time.Hour}
	n.view.Store(&View{Problem: "starting"})
	return n
}

// An intent is how far a node has been asked to go towards leaving. It only rises.
const (
	drain = iota + 1
	quit
)

func (n *Node) intends(intent int32) bool { return n.intent.Load() >= intent }

// Drain tells the peers, from the next beat on, to place no group on this node.
func (n *Node) Drain() {
	n.intent.CompareAndSwap(0, drain)
	n.cfg.Wake()
}

// Quit ends the lease and has the next beats remove the heartbeat, until View reports Left.
func (n *Node) Quit() {
	if before := n.intent.Swap(quit); before != quit {
		n.cfg.Wake()
	}
}

// SetBadClock tells the peers whether to keep work that depends on the time away from this node.
func (n *Node) SetBadClock(bad bool) {
	if before := n.badClock.Swap(bad); before != bad {
		n.cfg.Wake()
	}
}

// period is the time between renewals.
func (n *Node) period() time.Duration { return n.cfg.Lease / 6 }

// hurried is the time between beats while the node waits for the store or for a peer.
func (n *Node) hurried() time.Duration { return n.period() / 4 }

// Beat polls the store, renews the lease, and takes the next step of whatever else is under way. It
// publishes a new View, and returns how long to wait before the next call. One goroutine calls it.
func (n *Node) Beat(ctx context.Context) time.Duration {
	began := n.cfg.Clock().Mono
	n.problem, n.recovery = "", nil
	wait, err := n.beat(ctx)
	if _, raced := errors.AsType[*store.ConflictError](err); raced {
		// Another node got there first. Spread the retries, or many that start together collide again.
		wait, err = time.Duration(n.cfg.Random()%uint64(n.hurried()/4)), nil
	} else if err != nil {
		wait = n.hurried()
	}
	if ctx.Err() == nil { // or the process is ending, and the store is not to blame
		n.publish(err)
	}
	return max(0, wait-(n.cfg.Clock().Mono-began))
}

func (n *Node) beat(ctx context.Context) (time.Duration, error) {
	watching := n.writable
	n.renewed, n.writable = false, false
	p, err := n.pollUnlessFenced(ctx)
	if err != nil {
		return 0, err
	}
	n.judge(p)
	newcomer := n.watch(p, watching)
	if s := n.session; s != nil && p.whole() && p.listed(s.id) && p.era.id != n.doomed {
		s.updateNames(n.peers, n.watched.began)
		n.lastWhole = n.listed()
	}

	switch s := n.session; {
	case p.rawEra == "" || p.era.id == n.doomed:
		return 0, n.beginEra(ctx, p, n.mayRepair(p))
	case s == nil && n.intends(quit):
		n.left = true
		return n.period(), nil
	case p.era.history != p.history:
		return n.vouch(ctx, p)
	case s == nil || !p.listed(s.id):
		return 0, n.join(ctx, p)
	case (n.intends(quit) || s.resigned.Load()) && !s.repairing():
		return 0, n.leave(ctx, p)
	}

	if err := n.renew(ctx, p); err != nil {
		return 0, err
	}
	n.writable = true
	if p.era.repairable {
		return n.repairOrRecover(ctx, p)
	}
	n.renewed = true
	wait, err := n.expel(ctx, p)
	if err != nil || wait == 0 {
		return 0, err
	}
	untilOpen, err := n.finishRecovery(ctx, p)
	if n.session.phase == joining && p.era.open() {
		n.problem = "waiting for the other nodes to renew their leases"
		wait = min(wait, n.hurried())
	}
	if newcomer {
		// It is waiting for this node to renew twice.
		wait = min(wait, n.hurried()/4)
	}
	return min(wait, untilOpen), err
}

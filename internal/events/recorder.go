package events

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
	"github.com/seqd/seqd/internal/store"
)

// Things of one kind that follow each other this closely are one event. An advance is told from the one before
// sooner, since only a small one lists its keys.
const (
	runGap     = time.Minute
	advanceGap = 10 * time.Second
)

// Config sets up a Recorder.
type Config struct {
	// Store must bound the time that each call takes.
	Store   store.Store
	Clock   lease.Clock
	Log     *slog.Logger
	Address string
	Lease   time.Duration
	// Exclusive is as in lease.Config.
	Exclusive bool
}

// Recorder is one node's copy of the record. The node tells it what happens, and no such call waits for
// more than a short lock.
type Recorder struct {
	cfg  Config
	wake chan struct{}

	// mu is taken on the node's paths, so nothing is encoded or merged under it.
	mu sync.Mutex
	// runs are the events that may still grow, and fresh those that have changed since they were last merged.
	runs  map[story]*event
	fresh map[string]*event
	due   urgency
	watch

	merging sync.Mutex // taken before mu
	record  Record
}

type story struct {
	kind kind
	node string
}

// New returns a Recorder that knows of nothing. It reads and writes the store while Run runs.
func New(cfg Config) *Recorder {
	return &Recorder{
		cfg: cfg, wake: make(chan struct{}, 1), runs: map[story]*event{}, fresh: map[string]*event{},
		watch: watch{peers: map[string]sighting{}},
	}
}

var kinds = map[ownership.Cause]kind{
	ownership.Crash: takeover, ownership.PullFailed: failedHandoff, ownership.FileMissing: countersMissing,
	ownership.Evicted: eviction, ownership.Advanced: advance,
}

// Jumped is ownership.Config.Jumped.
func (r *Recorder) Jumped(j ownership.Jump) {
	if j.To == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if j.Cause == ownership.Recovery {
		r.noteFloor(j.To)
		return
	}
	r.extend(kinds[j.Cause], j.Owner).add(move{Group: j.Group, To: j.To, Key: j.Key})
}

// Promoted is ownership.Config.Promoted.
func (r *Recorder) Promoted(group int, owner string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.extend(standbyTakeover, owner)
	e.Groups = e.Groups.with(group)
}

// extend returns the event that one more thing of a kind belongs to. mu is held.
func (r *Recorder) extend(k kind, node string) *event {
	e, now, gap, due := r.runs[story{k, node}], r.viewedAt, runGap, soon
	if k == advance {
		gap = advanceGap
	}
	// An import does not read the clock for each of its keys.
	if e == nil || !e.Partial || now-e.Ended > gap.Microseconds() {
		now = r.cfg.Clock().Wall
	}
	if e == nil || now-e.Ended > gap.Microseconds() {
		e = &event{ID: strconv.FormatUint(rand.Uint64(), 36), Kind: k, Began: now, Node: node, Address: r.addressOf(node)}
		if k.section() == jumpsSection {
			e.By = r.cfg.Address
		} else {
			e.Node, e.Address = r.self, r.cfg.Address
		}
		r.runs[story{k, node}] = e
	} else if k.section() != jumpsSection {
		due = later
	}
	e.Ended = max(e.Ended, now)
	e.Revision++
	if k.section() != jumpsSection {
		e.Count++
	}
	r.fresh[e.ID] = e
	r.ask(due)
	return e
}

// note adds an event that other nodes may report too. mu is held.
func (r *Recorder) note(e *event) {
	if old := r.fresh[e.ID]; old == nil || e.outranks(old) {
		e.Ended = e.Began
		r.fresh[e.ID] = e
		r.ask(soon)
	}
}

// noteFloor dates a recovery by its floor, so that every node reports the same, however late it starts.
func (r *Recorder) noteFloor(floor int64) {
	if floor != r.floor {
		r.floor = floor
		r.note(&event{
			ID: fmt.Sprint("recovery/", floor), Kind: recovery, Began: max(0, floor-lease.Skew.Microseconds()),
			Groups: allGroups(r.groups), Low: floor, High: floor,
		})
	}
}

// Record returns all that this node knows.
func (r *Recorder) Record() Record { return r.merge(Record{}) }

// Learn takes in what Record.Encode returned on another node. That node stores its own events.
func (r *Recorder) Learn(encoded []string) {
	var other Record
	for i, text := range encoded[:min(len(encoded), sections)] {
		other.sections[i], _ = parseSection(text)
	}
	r.merge(other)
}

func (r *Recorder) merge(other Record) Record {
	r.merging.Lock()
	defer r.merging.Unlock()
	r.record = r.record.merge(recordOf(r.takeFresh()...)).merge(other)
	return r.record
}

func (r *Recorder) takeFresh() (events []*event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.fresh {
		events = append(events, e.clone())
	}
	clear(r.fresh)
	maps.DeleteFunc(r.runs, func(_ story, e *event) bool { return r.viewedAt-e.Ended > runGap.Microseconds() })
	return slices.DeleteFunc(events, func(e *event) bool { return !e.sound() })
}

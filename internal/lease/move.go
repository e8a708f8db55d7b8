package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// A Move carries a namespace to another, or gives it more groups, or both.
//
//	step                          source      target
//	reserve the target            open        arriving
//	fence, with no node listed    moving      arriving
//	copy, and stage the counters  moving      arriving
//	commit                        moved       arriving
//	install the counters, open    moved       open
//
// The two are never open together. Until the commit the target has never been open, so a later run starts
// afresh, to any target or none. After it nothing is copied again, since the target may have issued IDs.
type Move struct {
	// To has no Store if the namespace stays where it is.
	From, To End
	// Groups is 0 to keep their number.
	Groups  int
	Folders Folders
	// Trace is told of a move that has committed, before the target opens, and perhaps more than once.
	Trace func(ctx context.Context, attempt string, groupsBefore, groupsAfter int)
	// EmptyFor is how long a shared target must stay empty, in which nodes would notice that it was wiped.
	EmptyFor time.Duration
	// Sleep waits on the monotonic clock.
	Sleep func(context.Context, time.Duration) error
}

// End is a namespace that a move reads or writes. Its Store is a store.Lister.
type End struct {
	Config
	// Place says where it is, in one line with no credentials.
	Place string
}

// Folders is the part of a move that is in the nodes' data folders.
type Folders interface {
	// Admit refuses folders that have issued IDs of which a namespace with these eras and this floor knows nothing.
	// The first era is the present one.
	Admit(eras []string, floor int64) error
	// Check comes before anything is written, and refuses a move that Stage would.
	Check(*Cargo) error
	// Stage writes so many counters files, which no node uses yet, and brings the cargo's groups into line.
	Stage(c *Cargo, attempt string) (files int, err error)
	// Install puts an attempt's files in place. The era is the target's.
	Install(attempt, era string, files int) error
}

// A head is the records that say what state a namespace is in.
type head struct {
	store.Snapshot
	raw, rawRoster, moves string
	lineage               []string
	fence                 fence
	// era is the open one, or the fence's. err says why there is neither.
	era era
	err error
}

func (e End) head(ctx context.Context) (*head, error) {
	snap, err := e.Store.Read(ctx, []string{eraName, rosterName, movesName, lineageName})
	if err != nil {
		return nil, err
	}
	h := &head{Snapshot: snap, raw: snap.Values[0], rawRoster: snap.Values[1], moves: snap.Values[2], err: ErrEmpty}
	h.lineage, _ = parseList(lineageName, snap.Values[3]) // doing without only refuses more
	var fenced bool
	if h.fence, fenced = parseFence(h.raw); fenced {
		h.era, h.err = h.fence.era, nil
	} else if h.raw != "" {
		h.era, h.err = parseEra(h.raw)
	}
	return h, nil
}

// eras returns all that the namespace is or was known by.
func (h *head) eras() []string { return append([]string{h.era.public(), h.era.id}, h.lineage...) }

// descendsFrom reports whether the namespace was moved out of the other since that one's own last move.
// An era alone would not show which is the later, since it can move away and back.
func (h *head) descendsFrom(other *head) bool {
	since := h.lineage
	if n := len(other.lineage); n > 0 {
		i := slices.Index(since, other.lineage[n-1])
		if i < 0 {
			return false
		}
		since = since[i+1:]
	}
	return slices.Contains(since, other.era.public())
}

// whole reports whether the store has lost no write since the history in its era or fence.
func (e End) whole(h *head) bool {
	return h.era.history == h.History || e.Durable || h.Unbroken != "" && strings.HasPrefix(h.era.history, h.Unbroken)
}

// swap replaces the era record that the head has, along with other changes.
func (e End) swap(ctx context.Context, h *head, raw string, others ...store.Change) error {
	err := e.Store.Swap(ctx, h.History, append([]store.Change{{Name: eraName, Old: h.raw, New: raw}}, others...))
	if _, raced := errors.AsType[*store.ConflictError](err); raced {
		return changed(e)
	}
	if err == nil {
		h.raw = raw
	}
	return err
}

var errChanged = errors.New("changed during the move: a node started, another `seqd move` took over, or the store restarted")

func changed(e End) error { return fmt.Errorf("%s %w", e.Place, errChanged) }

func (m *Move) inPlace() bool { return m.To.Store == nil }

// Run makes the move, or finishes it. It reports false if there was nothing left to do.
func (m *Move) Run(ctx context.Context) (worked bool, err error) {
	src, err := m.From.head(ctx)
	if err != nil {
		return false, err
	}
	dst := src
	if !m.inPlace() {
		if dst, err = m.To.head(ctx); err != nil {
			return false, err
		}
	}
	switch stage := src.fence.stage; {
	case errors.Is(src.err, ErrEmpty) && dst.fence.stage == fenceArriving:
		return false, fmt.Errorf("cannot move %s: %w, and %s waits for a move from %s. If that is lost, delete the target's namespace, "+
			"and run `seqd recover` on it with the --users that it is to have", m.From.Place, src.err, m.To.Place, dst.fence.other)
	case src.err != nil:
		return false, fmt.Errorf("cannot move %s: %w", m.From.Place, src.err)
	case stage == fenceArriving:
		return false, src.fence.refusal()
	case stage != "" && dst.fence.stage == "" && dst.err == nil && slices.Contains(dst.lineage, src.fence.attempt):
		src.fence.stage = fenceMoved // a failover may have lost the commit
		return false, m.From.swap(ctx, src, src.fence.encode())
	case stage == fenceMoved:
		return true, m.resume(ctx, src, dst)
	case dst.fence.stage == "" && dst.err == nil && dst.descendsFrom(src):
		// Nothing is written, since the source is the live one if the target came from a copy of it.
		return false, fmt.Errorf("%s was already moved to %s, or a copy of it was. If the target is only a rehearsal, delete it or choose another --to-namespace. "+
			"If its IDs are in real use, the source has lost its fence: stop any node on it, never start or recover it, "+
			"and if it has issued IDs since, run `seqd recover` on the target", m.From.Place, m.To.Place)
	}
	if err := m.Folders.Admit(src.eras(), src.era.floor); err != nil {
		return false, err
	}
	if err := m.trust(src); err != nil {
		return false, err
	}
	cargo, err := m.load(ctx, src)
	if err != nil || m.inPlace() && src.fence.stage == "" && !cargo.Renews {
		return false, err
	}
	if err := m.seal(ctx, src, dst, cargo); err != nil {
		return false, err
	}
	if err := m.carry(ctx, src, dst, cargo); err != nil {
		return false, err
	}
	return true, m.finish(ctx, src, dst)
}

// resume finishes a move that an earlier run committed. It cannot tell a target that never opened from
// one that was restored to this state.
func (m *Move) resume(ctx context.Context, src, dst *head) error {
	if dst.fence.attempt == src.fence.attempt {
		if err := m.Folders.Admit(append(src.eras(), dst.fence.era.public()), src.era.floor); err != nil {
			return err
		}
	}
	err := m.finish(ctx, src, dst)
	if err == nil {
		m.From.Log.Warn("finished an earlier move; if the target has ever served, and was restored from a backup, run `seqd recover` on it before any node starts")
	}
	return err
}

// trust refuses a source whose ceilings may be below IDs that were issued. One that is fenced may have lost
// a commit and all that followed. It can still be opened in place, since its old history makes the nodes recover.
func (m *Move) trust(src *head) error {
	switch {
	case !src.era.open():
		return fmt.Errorf("%s has lost writes and is not yet recovered; let its nodes finish, or run `seqd recover` on it, and then move it", m.From.Place)
	case m.From.whole(src):
		src.era.history = src.History
	case src.fence.stage == "":
		return fmt.Errorf("%s has restarted or failed over with no node to vouch for it, so it may have lost writes; "+
			"start its nodes or run `seqd recover` on it, and then move it", m.From.Place)
	case !m.inPlace():
		return fmt.Errorf("%s has restarted or failed over during a move, so it may have lost writes; unless nodes already serve from the target, "+
			"call the move off by giving --to the same store as --store, run `seqd recover` on that, and then move it", m.From.Place)
	}
	return nil
}

// seal fences both ends for this attempt.
func (m *Move) seal(ctx context.Context, src, dst *head, cargo *Cargo) error {
	if err := m.checkTarget(ctx, src, dst); err != nil {
		return err
	}
	if src.fence.stage == "" {
		if err := m.expelAll(ctx, src); err != nil {
			return err
		}
	}
	if err := m.Folders.Check(cargo); err != nil {
		return err
	}
	sealed := fence{stage: fenceMoving, attempt: m.From.token(), from: src.era.id, next: src.fence.next, other: m.To.Place, era: src.era}
	if sealed.next == "" {
		sealed.next = m.From.token()
	}
	marker := sealed
	marker.stage, marker.other, marker.era.history = fenceArriving, m.From.Place, dst.History

	// A target that cannot be written is found out while the source can still serve.
	before := dst.raw
	reserves := !m.inPlace() && dst.fence.stage != fenceArriving
	if reserves {
		if err := m.To.swap(ctx, dst, marker.encode()); err != nil {
			return err
		}
	}
	err := m.From.swap(ctx, src, sealed.encode(),
		store.Change{Name: rosterName, Old: src.rawRoster, New: src.rawRoster}, store.Change{Name: movesName, Old: src.moves, New: src.moves})
	if reserves && errors.Is(err, errChanged) {
		_ = m.To.swap(ctx, dst, before) // a reservation that stays is taken over by the next run
	}
	if src.fence = sealed; err != nil || m.inPlace() {
		return err
	}
	// Only the run that holds the source may take over a marker. The other could be that of a run that has committed.
	dst.fence = marker
	return m.To.swap(ctx, dst, marker.encode())
}

func (m *Move) checkTarget(ctx context.Context, src, dst *head) error {
	if m.inPlace() {
		return nil
	}
	names, err := m.To.list(ctx)
	switch f := dst.fence; {
	case err != nil:
		return err
	case dst.raw == "" && len(names) == 0 && !m.To.Exclusive:
		return m.Sleep(ctx, m.EmptyFor)
	case dst.raw == "" && len(names) == 0,
		f.stage == fenceArriving && (f.from == src.era.id || f.other == m.From.Place),
		f.stage == fenceMoved && f.other != "" && slices.Contains(src.lineage, f.attempt):
		return nil
	case dst.raw == src.raw:
		return fmt.Errorf("the target, %s, is the source under another name, or a copy of it; to add groups in place, leave out --to", m.To.Place)
	case f.stage != "":
		return fmt.Errorf("the target, %s, belongs to another move (%w); choose another --to-namespace", m.To.Place, f.refusal())
	}
	return fmt.Errorf("the target, %s, is not empty, and a move merges nothing; do not run `seqd init` on it, and choose another --to-namespace", m.To.Place)
}

// carry copies the fenced source, and commits.
func (m *Move) carry(ctx context.Context, src, dst *head, cargo *Cargo) error {
	// A node that was still listed may have raised a ceiling since the first reading.
	if err := cargo.read(ctx, m.From, src); err != nil {
		return err
	}
	open := m.nextEra(src, cargo)
	cargo.Era = open.public()
	files, err := m.Folders.Stage(cargo, src.fence.attempt)
	if err != nil {
		return err
	}
	records, last := cargo.unload(src)
	commit := src.fence
	commit.stage, commit.files, commit.before, commit.after = fenceMoved, int64(files), int64(cargo.From.Groups()), int64(cargo.To.Groups())
	if m.inPlace() {
		commit.era = open
		err = m.From.fill(ctx, src, records)
	} else {
		// The table can wait for the commit only where that is in the same store.
		for _, c := range last {
			records[c.Name] = c.New
		}
		last, open.history = nil, dst.History
		if dst.fence.era, err = open, m.To.fill(ctx, dst, records); err == nil {
			err = m.To.swap(ctx, dst, dst.fence.encode())
		}
	}
	if err != nil {
		return err
	}
	src.fence = commit
	return m.From.swap(ctx, src, commit.encode(), last...)
}

// nextEra keeps the era where it can, and with it the nodes' folders and the clients' slot tables.
func (m *Move) nextEra(src *head, cargo *Cargo) era {
	open := src.era
	if cargo.Renews {
		open.id, open.origin = src.fence.next, ""
		open.former, open.movedAfter = src.era.public(), m.From.Clock().add(Skew).Wall
	}
	return open
}

// finish opens the target of a move that has committed. Its era has the history in which the records were
// written, so if the target has since lost anything, even an earlier opening, its nodes recover.
func (m *Move) finish(ctx context.Context, src, dst *head) error {
	end, f := m.To, src.fence
	switch {
	case m.inPlace() != (f.other == ""):
		return f.refusal()
	case m.inPlace():
		end = m.From
	case dst.fence.stage == "" && dst.err == nil:
		return fmt.Errorf("%s has already moved to %s, and cannot be moved again. %s is in use and has no record of that move, "+
			"which a repair or a recovery can drop; if it is that target, there is nothing left to do", m.From.Place, f.other, m.To.Place)
	case dst.fence.stage != fenceArriving || dst.fence.attempt != f.attempt:
		return fmt.Errorf("%s has already moved to %s, and %s does not hold that move. Its ceilings are out of date, so it cannot be moved again. "+
			"If the new store has lost its data, run `seqd recover` on an empty namespace", m.From.Place, f.other, m.To.Place)
	}
	if err := m.Folders.Install(f.attempt, dst.fence.era.public(), int(f.files)); err != nil {
		return err
	}
	if !m.inPlace() || f.before != f.after {
		m.Trace(ctx, f.attempt, int(f.before), int(f.after))
	}
	if dst.era = dst.fence.era; !end.whole(dst) {
		end.Log.Warn("the store restarted or failed over during the move, so its nodes will recover, and every key will jump", "store", end.Place)
	}
	return end.swap(ctx, dst, dst.era.encode())
}

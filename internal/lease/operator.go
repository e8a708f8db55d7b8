package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

var (
	// ErrEmpty marks a namespace that has no era. It may be new, or it may have been wiped.
	ErrEmpty = errors.New("the store is empty")
	// ErrExists marks a namespace that Create would overwrite.
	ErrExists = errors.New("the store already exists")
)

// Inspect returns the number of groups in a store that a node could start on.
func Inspect(ctx context.Context, st store.Store) (groups int, err error) {
	snap, err := st.Read(ctx, []string{eraName, slotsName})
	if err != nil {
		return 0, err
	}
	if snap.Values[0] == "" {
		return 0, ErrEmpty
	}
	if _, err := parseEra(snap.Values[0]); err != nil {
		return 0, err
	}
	table, err := router.DecodeTable([]byte(snap.Values[1]))
	if err != nil {
		return 0, damaged(err)
	}
	return table.Groups(), nil
}

// ReadEra returns what an open era is known by, and its floor. The name is empty if no era is open.
func ReadEra(ctx context.Context, st store.Store) (name string, floor int64, err error) {
	snap, err := st.Read(ctx, []string{eraName})
	if err != nil || snap.Values[0] == "" {
		return "", 0, err
	}
	e, err := parseEra(snap.Values[0])
	if !e.open() {
		return "", 0, err
	}
	return e.public(), e.floor, err
}

// Create starts a namespace in which IDs begin at 1. The caller vouches that none was ever issued.
func Create(ctx context.Context, cfg Config, slots Slots) error {
	snap, err := cfg.Store.Read(ctx, []string{eraName})
	if err != nil {
		return err
	}
	first := era{id: cfg.token(), stage: eraOpen, history: snap.History}
	err = cfg.Store.Swap(ctx, snap.History, []store.Change{
		{Name: eraName, New: first.encode()},
		{Name: slotsName, New: slots.encoded},
		completeList(),
	})
	if c, ok := errors.AsType[*store.ConflictError](err); ok && c.History == snap.History {
		return ErrExists
	}
	return err
}

// Recover begins a new era, whatever state the store is in, and returns its floor. Running nodes
// follow. Unless the nodes are stopped, it waits out the longest ride that it knows or sees. The era is never
// repaired. sleep waits on the monotonic clock.
func Recover(ctx context.Context, cfg Config, nodesStopped bool, sleep func(context.Context, time.Duration) error) (floor int64, err error) {
	n := New(cfg)
	// Polling shows the nodes' clocks and rides. One that fails leaves fewer to go by, and no more.
	look := func(left time.Duration) {
		if p, err := n.poll(ctx); err == nil {
			n.watch(p, false)
			n.countDown(p, left, "nodes may be riding out")
		}
	}
	look(0)
	if err := n.forceEra(ctx); err != nil {
		return 0, err
	}
	if err := n.eraseUnreadable(ctx); err != nil {
		return 0, err
	}
	for waited := time.Duration(0); waited < Skew || !nodesStopped && waited < n.floorWait(); waited += time.Second {
		if nodesStopped {
			look(0)
		} else {
			look(n.floorWait() - waited)
		}
		if err := sleep(ctx, time.Second); err != nil {
			return 0, err
		}
	}
	for range 3 {
		p, err := n.poll(ctx)
		switch {
		case err != nil:
			return 0, err
		case p.era.id != n.wrote.era.id || p.era.history != p.history:
			return 0, errors.New("the store changed during recovery; run `seqd recover` again")
		case p.era.open():
			return p.era.floor, nil
		}
		n.watch(p, false)
		if !n.clockAgrees(p) {
			return 0, fmt.Errorf("this machine's clock is over %v from the others; correct it, or let a node finish the recovery", Skew)
		}
		err = n.setFloor(ctx, p, cfg.Clock())
		if _, raced := errors.AsType[*store.ConflictError](err); !raced {
			return n.era.floor, err
		}
	}
	return 0, errors.New("the store keeps changing; run `seqd recover` again")
}

// forceEra begins an era without trusting any record of the last.
func (n *Node) forceEra(ctx context.Context) (err error) {
	for range 3 {
		var snap store.Snapshot
		if snap, err = n.cfg.Store.Read(ctx, []string{eraName, rosterName}); err != nil {
			return err
		}
		p := &poll{history: snap.History, rawEra: snap.Values[0]}
		if old, err := parseEra(p.rawEra); errors.Is(err, ErrFormat) || errors.Is(err, ErrFenced) {
			return err
		} else if err == nil {
			p.era = era{id: old.id, floor: old.floor}
			p.roster, _ = parseRoster(snap.Values[1])
		}
		err = n.beginEra(ctx, p, false)
		if _, raced := errors.AsType[*store.ConflictError](err); !raced {
			break
		}
	}
	return err
}

// eraseUnreadable removes damaged group records. The floor covers whatever they held.
func (n *Node) eraseUnreadable(ctx context.Context) error {
	groups, err := Inspect(ctx, n.cfg.Store)
	if err != nil {
		return err
	}
	names := make([]string, groups)
	for g := range names {
		names[g] = GroupRecord(g).Name
	}
	snap, err := n.cfg.Store.Read(ctx, names)
	if err != nil {
		return err
	}
	var changes []store.Change
	for i, raw := range snap.Values {
		if errors.Is(GroupRecord(i).parse(raw).Err, store.ErrDamaged) {
			changes = append(changes, store.Change{Name: names[i], Old: raw})
		}
	}
	for chunk := range slices.Chunk(changes, store.MaxChanges) {
		if err := n.cfg.Store.Swap(ctx, snap.History, chunk); err != nil {
			return err
		}
	}
	return nil
}

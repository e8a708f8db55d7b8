package lease

import (
	"context"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

// Slots is a slot table beside its stored form.
type Slots struct {
	table   *router.Table
	encoded string
}

// SlotsOf encodes a table.
func SlotsOf(table *router.Table) Slots { return Slots{table, string(table.Encode())} }

// adopt makes the stored table this node's.
func (n *Node) adopt(stored string) error {
	if n.slots.table != nil && stored == n.slots.encoded {
		return nil
	}
	table, err := router.DecodeTable([]byte(stored))
	if err != nil {
		return damaged(err)
	}
	n.slots = Slots{table, stored}
	return nil
}

func (n *Node) loadTable(ctx context.Context, p *poll) error {
	snap, err := n.cfg.Store.Read(ctx, []string{eraName, slotsName})
	if err != nil {
		return err
	}
	if snap.Values[0] != p.rawEra {
		return &store.ConflictError{}
	}
	return n.adopt(snap.Values[1])
}

// slotsToKeep picks a new era's slot table. Any would be safe, since every group starts at the floor,
// but the number of groups was the operator's choice.
func (n *Node) slotsToKeep(stored string) (string, error) {
	_ = n.adopt(stored) // one that is gone or damaged leaves the last that was good
	if n.slots.table == nil {
		table, err := router.NewTable(n.cfg.Groups)
		if err != nil {
			return "", err
		}
		n.slots = SlotsOf(table)
	}
	return n.slots.encoded, nil
}

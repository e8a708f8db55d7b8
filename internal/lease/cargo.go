package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

const (
	// mostLineage bounds the record of earlier moves, to which each adds up to three names.
	mostLineage = 96
	readAtOnce  = 10_000
)

// Cargo is a namespace on its way.
type Cargo struct {
	// From and To are the slot tables, and are alike unless groups are added.
	From, To *router.Table
	// Groups are the source's records, until Folders.Stage leaves those of the target in their place.
	Groups []*Record
	Floor  int64
	// Renews says that the target has a new era, and so needs new counters files: groups are added, or the
	// counters must come together in the one folder of an embedded store.
	Renews bool
	// Era is the target's. Eras are what the source is known by, and Lineage what it was before earlier moves.
	Era           string
	Eras, Lineage []string

	records map[string]string
}

// Lineage returns the names of the eras from which a namespace has been moved, among others. It knows of
// every ID that they issued.
func Lineage(ctx context.Context, st store.Store) ([]string, error) {
	h, err := End{Config: Config{Store: st}}.head(ctx)
	if err != nil {
		return nil, err
	}
	return h.lineage, nil
}

func (e End) list(ctx context.Context) ([]string, error) {
	lister, ok := e.Store.(store.Lister)
	if !ok {
		return nil, errors.New("this store cannot list its records")
	}
	return lister.List(ctx)
}

// readAll returns every record but the era, which it reads last, and which must still be the head's.
func (e End) readAll(ctx context.Context, h *head) (map[string]string, error) {
	names, err := e.list(ctx)
	if err != nil {
		return nil, err
	}
	records := map[string]string{}
	for some := range slices.Chunk(append(names, eraName), readAtOnce) {
		snap, err := e.Store.Read(ctx, some)
		if err != nil {
			return nil, err
		}
		if snap.History != h.History {
			return nil, changed(e)
		}
		for i, name := range some {
			records[name] = snap.Values[i]
		}
	}
	if records[eraName] != h.raw {
		return nil, changed(e)
	}
	delete(records, eraName)
	return records, nil
}

// fill makes a fenced namespace hold these records and no others.
func (e End) fill(ctx context.Context, h *head, records map[string]string) error {
	found, err := e.readAll(ctx, h)
	if err != nil {
		return err
	}
	names := maps.Clone(found)
	maps.Copy(names, records)
	var changes []store.Change
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if found[name] != records[name] {
			changes = append(changes, store.Change{Name: name, New: records[name], Blind: true})
		}
	}
	for chunk := range slices.Chunk(changes, store.MaxChanges-1) {
		if err := e.swap(ctx, h, h.raw, chunk...); err != nil {
			return err
		}
	}
	return nil
}

// read takes in the source's records.
func (c *Cargo) read(ctx context.Context, from End, src *head) (err error) {
	if c.records, err = from.readAll(ctx, src); err != nil {
		return err
	}
	if c.From, err = router.DecodeTable([]byte(c.records[slotsName])); err != nil {
		return damaged(err)
	}
	c.Groups = make([]*Record, c.From.Groups())
	for g := range c.Groups {
		r := GroupRecord(g)
		if *r = r.parse(c.records[r.Name]); r.Err != nil {
			return r.Err
		}
		c.Groups[g] = r
	}
	return nil
}

func (m *Move) load(ctx context.Context, src *head) (c *Cargo, err error) {
	c = &Cargo{Floor: src.era.floor, Eras: slices.Compact([]string{src.era.id, src.era.public()}), Lineage: src.lineage}
	if err := c.read(ctx, m.From, src); err != nil {
		return nil, err
	}
	switch groups := cmp.Or(m.Groups, len(c.Groups)); {
	case groups < len(c.Groups):
		return nil, fmt.Errorf("--users asks for %d groups, and the namespace has %d; a move can only add groups, so raise --users or leave it out", groups, len(c.Groups))
	case groups == len(c.Groups):
		c.To, c.Renews = c.From, m.To.Exclusive
	default:
		c.To, err = c.From.Grow(groups)
		c.Renews = true
	}
	return c, err
}

// unload returns the target's records, and the changes to them that only a commit may make in place. Doing
// it again to what it has written gives the same, so that a move in place can be made again.
func (c *Cargo) unload(src *head) (records map[string]string, last []store.Change) {
	// An earlier attempt may have added more groups than this one.
	maps.DeleteFunc(c.records, func(name, _ string) bool { return strings.HasPrefix(name, groupPrefix) })
	for _, r := range c.Groups {
		if r.Epoch > 0 || r.Ceiling > 0 {
			c.records[r.Name] = r.encode()
		}
	}
	for name, raw := range c.records {
		// A segment's mark can name the era, in which an operator has vouched for its ceiling.
		if generator, isSegment := strings.CutPrefix(name, segmentPrefix); isSegment {
			if r := SegmentRecord(generator).parse(raw); r.Owner == src.era.public() || r.Owner == src.fence.next {
				r.Owner = c.Era
				c.records[name] = r.encode()
			}
		}
	}
	lineage := slices.Concat(c.Lineage, c.Eras, []string{src.fence.attempt})
	return c.records, []store.Change{
		{Name: slotsName, New: string(c.To.Encode()), Blind: true},
		{Name: lineageName, New: encode(lineage[max(0, len(lineage)-mostLineage):]...), Blind: true},
	}
}

// Package events keeps a bounded record of what has happened to the cluster, and explains a key's jumps from it.
//
// Every node has a copy in memory, and the store has one. Copies are merged, in any order and any number of
// times. Nothing that decides who owns a group or where its IDs stand reads the record or waits for it, so it
// can be late, lost or damaged with no harm but to itself.
package events

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"unicode"

	"github.com/seqd/seqd/router"
)

type kind string

const (
	joined          kind = "joined"
	left            kind = "left"
	lost            kind = "lost"
	takeover        kind = "takeover"
	standbyTakeover kind = "standby-takeover"
	failedHandoff   kind = "failed-handoff"
	countersMissing kind = "counters-missing"
	outage          kind = "outage"
	repair          kind = "repair"
	recovery        kind = "recovery"
	eviction        kind = "eviction"
	advance         kind = "advance"
	moved           kind = "move"
)

func (k kind) jumps() bool {
	return slices.Contains([]kind{takeover, failedHandoff, countersMissing, recovery, eviction, advance}, k)
}

// An event is one thing that happened, or a run of like things on one node. Times are Unix microseconds.
type event struct {
	// ID is the same on every node that reports the same thing. Of two reports, the higher Revision stands.
	ID       string `json:"id"`
	Revision int64  `json:"rev,omitempty"`
	Kind     kind   `json:"kind"`
	Began    int64  `json:"began"`
	Ended    int64  `json:"ended"`
	Count    int64  `json:"count,omitempty"`
	// Node and Address are whom it happened to, and By is the address of the node that took its groups.
	Node    string `json:"node,omitempty"`
	Address string `json:"address,omitempty"`
	By      string `json:"by,omitempty"`
	// Detail continues the summary.
	Detail string   `json:"detail,omitempty"`
	Groups groupSet `json:"groups,omitempty"`
	// Low and High bound the IDs that keys jumped to. Moves has each of them, unless Partial.
	Low     int64  `json:"low,omitempty"`
	High    int64  `json:"high,omitempty"`
	Moves   []move `json:"moves,omitempty"`
	Partial bool   `json:"partial,omitempty"`
	// Renumbered says that the groups have had other keys since or, of a move, that it gave them others.
	Renumbered bool `json:"renumbered,omitempty"`
}

// A move is where one group's keys went or, in an advance, where one key did.
type move struct {
	Group int
	To    int64
	// Key is as in allocator.Jump.
	Key uint64
}

// MarshalJSON writes a list, which takes half the room of an object.
func (m move) MarshalJSON() ([]byte, error) {
	if m.Key == 0 {
		return fmt.Appendf(nil, "[%d,%d]", m.Group, m.To), nil
	}
	return fmt.Appendf(nil, "[%d,%d,%d]", m.Group, m.To, m.Key), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *move) UnmarshalJSON(data []byte) error {
	var fields [3]uint64
	if err := json.Unmarshal(data, &fields); err != nil || fields[0] >= router.MaxGroups || fields[1] > math.MaxInt64 {
		return errDamaged
	}
	*m = move{Group: int(fields[0]), To: int64(fields[1]), Key: fields[2]}
	return nil
}

const (
	maxText = 300
	// So many moves leave room in a section for other events.
	maxMoves, maxKeyedMoves = 1000, 250
)

func (e *event) clone() *event {
	c := *e
	c.Groups, c.Moves = slices.Clone(e.Groups), slices.Clone(e.Moves)
	return &c
}

// add takes in one more jump. An advance of a million keys comes through here with its group locked, and
// once it is Partial does no more than set a bit.
func (e *event) add(m move) {
	if e.Low == 0 || m.To < e.Low {
		e.Low = m.To
	}
	e.High = max(e.High, m.To)
	again := e.Groups.has(m.Group)
	e.Groups = e.Groups.with(m.Group)
	if again && e.Kind != advance {
		if i := slices.IndexFunc(e.Moves, func(old move) bool { return old.Group == m.Group }); i >= 0 {
			if e.Moves[i].Key != m.Key {
				m.Key = 0 // the key that one eviction spared, another moved
			}
			e.Moves[i] = m
			return
		}
	}
	limit := maxMoves
	if e.Kind == advance || e.Kind == eviction {
		limit = maxKeyedMoves
	}
	if len(e.Moves) < limit {
		e.Moves = append(e.Moves, m)
	} else {
		e.Partial = true
	}
}

// abridged returns the event without a long list of moves. An advance that lists all its keys keeps them, or
// it would cast doubt on every key of its groups.
func (e *event) abridged() *event {
	const few = 16
	if len(e.Moves) <= few || e.Kind == advance && !e.Partial {
		return e
	}
	short := *e
	short.Moves, short.Partial = nil, true
	return &short
}

// outranks orders two reports of one event, so that every node keeps the same.
func (e *event) outranks(other *event) bool {
	return cmp.Or(cmp.Compare(e.Revision, other.Revision), cmp.Compare(other.Began, e.Began), cmp.Compare(len(other.Moves), len(e.Moves))) > 0
}

// sound reports whether an event that was read is safe to keep, and to print on a terminal.
func (e *event) sound() bool {
	for _, text := range []string{e.ID, string(e.Kind), e.Node, e.Address, e.By, e.Detail} {
		if len(text) > maxText || slices.ContainsFunc([]rune(text), func(r rune) bool { return !unicode.IsPrint(r) }) {
			return false
		}
	}
	return e.ID != "" && e.Kind != "" && min(e.Began, e.Ended, e.Count, e.Low, e.High) >= 0 && e.Groups.sound() && len(e.Moves) <= maxMoves
}

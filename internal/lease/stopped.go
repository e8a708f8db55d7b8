package lease

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// expelAll empties the roster of an open source, or fails at the first sign of a running node. It waits as a
// stranger would, so a node that is only paused or cut off has ended its lease and its ride.
func (m *Move) expelAll(ctx context.Context, src *head) error {
	const lookEvery = 100 * time.Millisecond
	n := New(m.From.Config)
	first, err := n.poll(ctx)
	if err != nil {
		return err
	}
	var patience time.Duration
	var addresses []string
	for _, beat := range first.beats {
		patience, addresses = max(patience, beat.patience, beat.lease), append(addresses, beat.address)
	}
	listed := strings.Join(addresses, ", ")
	for p, told := first, false; !m.From.Exclusive && p.asked-first.at.Mono < patience && len(addresses) > 0; {
		if err := m.Sleep(ctx, lookEvery); err != nil {
			return err
		}
		if p, err = n.poll(ctx); err != nil {
			return err
		}
		if !slices.Equal(p.rawBeats, first.rawBeats) {
			return fmt.Errorf("%s is in use by a running node; stop every node, one after another, and then move it. These are listed: %s", m.From.Place, listed)
		}
		if !told && p.asked-first.at.Mono > time.Second {
			told = true
			m.From.Log.Warn("waiting, since nodes that did not stop cleanly may be paused or riding out", "nodes", listed, "for", patience)
		}
	}

	// Such a node would take the new era, with its old floor, for a loss, and make every key jump.
	if i := slices.IndexFunc(first.beats, func(h heartbeat) bool { return h.revision == 0 }); i >= 0 && m.inPlace() && !m.From.Exclusive {
		return fmt.Errorf("the node at %s is of the first release and did not stop cleanly, so it could wake among the new groups and make every key jump; "+
			"end its process, run a node of this release until `seqd status` no longer lists the other, stop it, and then add the groups", first.beats[i].address)
	}

	for i, id := range first.roster {
		gone, err := m.From.Store.Read(ctx, []string{goneName})
		if err != nil {
			return err
		}
		member, rest := memberOf(first.era.id, id), encode(first.roster[i+1:]...)
		err = m.From.swap(ctx, src, src.raw, append(listAsGone(gone.Values[0], first.at.Wall, member),
			store.Change{Name: rosterName, Old: first.rawRoster, New: rest}, store.Change{Name: member.heartbeat(), Old: first.rawBeats[i]})...)
		if err != nil {
			return err
		}
		first.rawRoster = rest
	}
	src.rawRoster = first.rawRoster
	return nil
}

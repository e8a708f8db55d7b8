package lease

import (
	"context"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/store"
)

// A poll is the few small records that a beat reads, as they stood at one instant.
type poll struct {
	history   string
	unbroken  string
	storeTime time.Time
	asked     time.Duration
	at        Instant // when it returned

	rawEra    string // empty if the namespace is gone
	era       era
	rawRoster string
	roster    []string
	rawBeats  []string // by position in the roster
	beats     []heartbeat
	moves     string
	// rawGone is read only by a session that has long been away.
	rawGone string

	// This session's write counts, and the last work count that was acknowledged before it asked.
	renewCount, workCount, workAcked int64
}

// whole reports whether the era is open, and the history is the one that it records.
func (p *poll) whole() bool { return p.era.open() && p.era.history == p.history }

func (p *poll) listed(id string) bool { return slices.Contains(p.roster, id) }

func (p *poll) rosterWithout(id string) store.Change {
	rest := slices.DeleteFunc(slices.Clone(p.roster), func(other string) bool { return other == id })
	return store.Change{Name: rosterName, Old: p.rawRoster, New: encode(rest...)}
}

// poll reads the heartbeats that it expects along with the roster, and again if it guessed wrong.
func (n *Node) poll(ctx context.Context) (*poll, error) {
	eraID, roster := n.era.id, make([]string, len(n.peers))
	for i := range n.peers {
		roster[i] = n.peers[i].id
	}
	for range 4 {
		p, err := n.read(ctx, eraID, roster)
		if err != nil {
			return nil, err
		}
		if len(p.roster) == 0 || p.era.id == eraID && slices.Equal(p.roster, roster) {
			return p, p.parseBeats()
		}
		eraID, roster = p.era.id, p.roster
	}
	return nil, &store.ConflictError{}
}

func (n *Node) read(ctx context.Context, eraID string, roster []string) (*poll, error) {
	p := &poll{asked: n.cfg.Clock().Mono}
	names := append(make([]string, 0, len(roster)+5), eraName, rosterName, movesName)
	for _, id := range roster {
		names = append(names, memberOf(eraID, id).heartbeat())
	}
	s := n.session
	away := s != nil && s.renewals.acked > 0 && n.cfg.Clock().Wall > n.forgottenAt()
	if away {
		names = append(names, goneName)
	}
	if s != nil {
		names = append(names, s.renewals.name, s.member.workCount())
		p.workAcked = s.workAcked()
	}
	snap, err := n.cfg.Store.Read(ctx, names)
	if err != nil {
		return nil, err
	}
	v := snap.Values
	p.history, p.unbroken, p.storeTime, p.at = snap.History, snap.Unbroken, snap.Time, n.cfg.Clock()
	p.rawEra, p.rawRoster, p.moves, p.rawBeats = v[0], v[1], v[2], v[3:3+len(roster)]
	if away {
		p.rawGone = v[len(v)-3]
	}
	if s != nil {
		p.renewCount, p.workCount = parseCount(v[len(v)-2]), parseCount(v[len(v)-1])
	}
	if p.rawEra == "" {
		return p, nil
	}
	if p.era, err = parseEra(p.rawEra); err != nil {
		return nil, err
	}
	p.roster, err = parseRoster(p.rawRoster)
	return p, err
}

func (p *poll) parseBeats() (err error) {
	p.beats = make([]heartbeat, len(p.roster))
	for i, id := range p.roster {
		if p.beats[i], err = parseHeartbeat(id, p.rawBeats[i]); err != nil {
			return err
		}
	}
	return nil
}

package group

import "time"

type subject struct {
	key uint64
	ref int64
}

// A memo is something remembered of a hold: how it ended, or what its call was answered.
type memo struct {
	subject
	value   int64
	expires time.Duration
}

// A memory keeps memos until they expire. Few are ever asked for, since that takes a retry. So adding
// one only appends to a log, and the index catches up when it is needed.
type memory struct {
	log     []memo
	index   map[subject]int // positions, counted from the first memo ever added
	dropped int             // memos before log[0]
	indexed int             // the position up to which index is complete
}

func (m *memory) add(f memo) { m.log = append(m.log, f) }

func (m *memory) find(s subject, now time.Duration) (value int64, found bool) {
	if m.index == nil {
		m.index = map[subject]int{}
	}
	for m.indexed = max(m.indexed, m.dropped); m.indexed < m.dropped+len(m.log); m.indexed++ {
		m.index[m.log[m.indexed-m.dropped].subject] = m.indexed
	}
	at, found := m.index[s]
	if !found || m.log[at-m.dropped].expires <= now {
		return 0, false
	}
	return m.log[at-m.dropped].value, true
}

// forget drops expired memos from the old end. One behind a memo that lives longer waits for it.
func (m *memory) forget(now time.Duration) {
	for ; len(m.log) > 0 && m.log[0].expires <= now; m.log, m.dropped = m.log[1:], m.dropped+1 {
		if m.dropped < m.indexed && m.index[m.log[0].subject] == m.dropped {
			delete(m.index, m.log[0].subject)
		}
	}
	if len(m.log) == 0 {
		*m = memory{}
	}
}

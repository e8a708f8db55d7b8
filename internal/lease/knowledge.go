package lease

import (
	"maps"
	"slices"
)

// knowledge is what a session has read and written of the records, kept so that it can restate them.
type knowledge struct {
	records  map[string]*known
	segments map[string]bool
}

type known struct {
	// ceiling is the highest that was ever read or acknowledged.
	ceiling int64
	// read is the record as it was last found, and damaged says that it could not be understood.
	read    string
	damaged bool
	// own is this session's last acknowledged claim or raise, or else the release or link that it has sent since.
	own string
}

func (k *knowledge) of(name string) *known {
	if k.records == nil {
		k.records = map[string]*known{}
	}
	if k.records[name] == nil {
		k.records[name] = &known{}
	}
	return k.records[name]
}

func (k *knowledge) noteRead(r *Record) {
	if r.kind != opaque && r.raw != "" {
		entry := k.of(r.Name)
		entry.ceiling, entry.read, entry.damaged = max(entry.ceiling, r.Ceiling), r.raw, r.Err != nil
	}
}

// noteSent takes in a write before it is sent. A release or a link may land unheard, and be claimed.
func (k *knowledge) noteSent(r *Record, self string) {
	if r.Owner == self && (r.Token != "" || r.Link != "") {
		k.of(r.Name).own = r.raw
	}
}

func (k *knowledge) noteAcknowledged(r *Record, self string) {
	k.noteRead(r)
	if r.Owner == self && r.kind != unowned {
		k.of(r.Name).own = r.raw
	}
}

func (k *knowledge) noteSegments(names ...string) {
	if k.segments == nil {
		k.segments = map[string]bool{}
	}
	for _, name := range names {
		k.segments[name] = true
	}
}

// statement reports false if some ceiling is unknown.
func (k *knowledge) statement() (st statement, complete bool) {
	st.segments = slices.Sorted(maps.Keys(k.segments))
	for _, name := range slices.Sorted(maps.Keys(k.records)) {
		entry := k.records[name]
		if entry.damaged {
			return st, false
		}
		st.entries = append(st.entries, entry.as(name))
	}
	return st, true
}

func (entry *known) as(name string) statementEntry {
	return statementEntry{name: name, ceiling: entry.ceiling, read: entry.read, own: entry.own}
}

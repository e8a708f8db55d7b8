package lease

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/store"
)

// A statement is all that one node knows to have been in the store. It is written once, together with the
// node's first heartbeat in the era that is to be repaired.
type statement struct {
	// origin, floor and repairs are those of the last open era that the node was in.
	origin         string
	floor, repairs int64
	names          []string
	segments       []string
	entries        []statementEntry
}

type statementEntry struct {
	name    string
	ceiling int64
	// These are records in their stored form, or empty.
	read, own string
}

// A statement is lines: the origin, floor and repairs; the names; the segments; and three for each entry,
// which are its name and ceiling, what was read, and the node's own.
func (st statement) encode() string {
	lines := []string{encode(st.origin, decimal(st.floor), decimal(st.repairs)), encode(st.names...), encode(st.segments...)}
	for _, e := range st.entries {
		lines = append(lines, encode(e.name, decimal(e.ceiling)), e.read, e.own)
	}
	return strings.Join(lines, "\n")
}

func parseStatement(name, raw string) (st statement, err error) {
	lines := strings.Split(raw, "\n")
	f := scan(name, lines[0])
	st.origin, st.floor, st.repairs = f.text(), f.number(), f.number()
	if len(lines)%3 != 0 {
		f.fail()
	}
	if f.err != nil {
		return st, f.err
	}
	if st.names, err = parseList(name, lines[1]); err != nil {
		return st, err
	}
	if st.segments, err = parseList(name, lines[2]); err != nil {
		return st, err
	}
	for entry := range slices.Chunk(lines[3:], 3) {
		f := scan(name, entry[0])
		st.entries = append(st.entries, statementEntry{name: f.text(), ceiling: f.number(), read: entry[1], own: entry[2]})
		if f.err != nil {
			return st, f.err
		}
	}
	return st, nil
}

// A version is one node's word on a record.
type version struct {
	Record
	own bool
	// ousted is a claim that its standby may have taken over.
	ousted bool
}

func (v version) held() bool { return v.own && v.Token == "" && !v.ousted }

// beats reports whether v is later than w. A claim that its owner has not released, nor its standby taken,
// is the last there is, since the owner's lease ran when it said so. Of two in one epoch, the other was
// never acknowledged, or came before its release.
func (v version) beats(w version) bool {
	switch {
	case v.held() != w.held():
		return v.held()
	case v.Epoch != w.Epoch:
		return v.Epoch > w.Epoch
	case v.own != w.own:
		return v.own
	}
	return v.Token != "" && w.Token == ""
}

// accounts are all that the statements say of one record.
type accounts struct {
	versions []version
	// ceiling and epoch are the highest of any, and claimed has the epoch of each node's own.
	ceiling, epoch int64
	claimed        map[string]int64
}

// merge returns the writes that make every record what the statements, by identity, show it to have been.
// What the store has of them counts for nothing: it may be from any branch of its past.
func merge(statements map[string]statement) (changes []store.Change, err error) {
	all := map[string]*accounts{}
	for _, id := range slices.Sorted(maps.Keys(statements)) {
		for _, e := range statements[id].entries {
			if all[e.name] == nil {
				all[e.name] = &accounts{claimed: map[string]int64{}}
			}
			a, blank := all[e.name], Record{Name: e.name}
			read, own := blank.parse(e.read), blank.parse(e.own)
			if err := cmp.Or(read.Err, own.Err); err != nil {
				return nil, err
			}
			a.ceiling, a.epoch, a.claimed[id] = max(a.ceiling, e.ceiling), max(a.epoch, read.Epoch, own.Epoch), own.Epoch
			// A node that is here speaks for itself. What it does not call its own was never acknowledged to it.
			if _, here := statements[read.Owner]; read.raw != "" && !here {
				read.Standby, read.Link = "", "" // only an owner knows which link binds it
				a.versions = append(a.versions, version{Record: read})
			}
			if own.raw != "" {
				a.versions = append(a.versions, version{Record: own, own: true})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		r := all[name].latest(statements)
		changes = append(changes, store.Change{Name: name, New: r.encode(), Blind: true})
	}
	return changes, nil
}

func (a *accounts) latest(statements map[string]statement) Record {
	var latest version
	for _, v := range a.versions {
		if _, here := statements[v.Standby]; v.Link != "" {
			v.ousted = a.claimed[v.Standby] > v.Epoch || !here && a.epoch > v.Epoch
		}
		if v.beats(latest) {
			latest = v
		}
	}
	r := latest.Record
	// A claim that was never acknowledged can hide the one before it, which has used the token or the link.
	if r.Token != "" && a.epoch > r.Epoch+1 || latest.ousted {
		r = Record{Epoch: a.epoch}
	}
	r.Epoch, r.Ceiling = max(r.Epoch, 1), max(r.Ceiling, a.ceiling)
	return r
}

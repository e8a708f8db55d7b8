package events

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// The record has sections that are bounded and stored apart, so that a flood of one kind pushes out no other.
const (
	nodesSection = iota
	jumpsSection
	outagesSection
	evictionsSection
	advancesSection
	sections
)

// names sort after all of package lease's, which etcd reads by range. They differ before their last
// bytes, or the embedded store would rewrite them together.
var names = [sections]string{"x/nodes", "x/jumps", "x/outages", "x/evictions", "x/advances"}

// A swap carries each section twice, and all of them together stay under half of etcd's 1.5 MiB.
const (
	maxEvents = 200
	maxBytes  = 64 << 10
	// Past so many bytes, the older events are abridged.
	detailBytes = 40 << 10
)

func (k kind) section() int {
	switch k {
	case joined, left, lost:
		return nodesSection
	case outage:
		return outagesSection
	case eviction:
		return evictionsSection
	case advance:
		return advancesSection
	default:
		return jumpsSection
	}
}

// Record is a copy of the cluster's record. Its events are immutable, so copies share them.
type Record struct{ sections [sections]section }

type section struct {
	header
	events []*event // the newest first
}

type header struct {
	// Created is when the namespace was made, if the record has been kept since.
	Created int64 `json:"created,omitempty"`
	// Dropped is the end of the latest event that is gone, and Jumped has the groups that any of those moved.
	Dropped int64    `json:"dropped,omitempty"`
	Jumped  groupSet `json:"jumped,omitempty"`
}

func (s section) empty() bool { return len(s.events) == 0 && s.Created == 0 && s.Dropped == 0 }

func newestFirst(a, b *event) int {
	return cmp.Or(cmp.Compare(b.Ended, a.Ended), cmp.Compare(b.ID, a.ID))
}

// merge returns the newest events of both.
func (s section) merge(other section) section {
	byID := map[string]*event{}
	for _, e := range slices.Concat(s.events, other.events) {
		if old := byID[e.ID]; old == nil || e.outranks(old) {
			byID[e.ID] = e
		}
	}
	both := section{
		header: header{Created: max(s.Created, other.Created), Dropped: max(s.Dropped, other.Dropped), Jumped: s.Jumped.union(other.Jumped)},
		events: slices.SortedFunc(maps.Values(byID), newestFirst),
	}
	const headerRoom = 2 << 10
	kept, size := 0, headerRoom
	for _, e := range both.events {
		length := len(line(e))
		if size+length > detailBytes {
			e = e.abridged()
			length = len(line(e))
		}
		if size += length; size <= maxBytes && kept < maxEvents {
			both.events[kept] = e
			kept++
			continue
		}
		both.Dropped = max(both.Dropped, e.Ended)
		if e.Kind.jumps() {
			both.Jumped = both.Jumped.union(e.Groups)
		}
	}
	both.events = both.events[:kept]
	return both
}

func line(value any) string {
	encoded, _ := json.Marshal(value) // numbers, strings and lists of them always encode
	return string(encoded) + "\n"
}

func (s section) encode() string {
	if s.empty() {
		return ""
	}
	var text strings.Builder
	text.WriteString("1 " + line(s.header))
	for _, e := range s.events {
		text.WriteString(line(e))
	}
	return text.String()
}

var (
	errDamaged = errors.New("it is damaged")
	errLater   = errors.New("it is of a later format")
)

// parseSection returns whatever it can read, even with errDamaged.
func parseSection(text string) (s section, err error) {
	if text == "" {
		return s, nil
	}
	format, rest, _ := strings.Cut(text, " ")
	switch {
	case len(format) == 1 && format > "1" && format <= "9":
		return s, errLater
	case format != "1" || len(text) > maxBytes:
		return s, errDamaged
	}
	first, rest, _ := strings.Cut(rest, "\n")
	if json.Unmarshal([]byte(first), &s.header) != nil || !s.Jumped.sound() || min(s.Created, s.Dropped) < 0 {
		s.header, err = header{}, errDamaged
	}
	for encoded := range strings.Lines(rest) {
		e := new(event)
		if json.Unmarshal([]byte(encoded), e) != nil || !e.sound() {
			err = errDamaged
			continue
		}
		s.events = append(s.events, e)
	}
	return s, err
}

// Encode returns the sections as they are stored, for Recorder.Learn on another node.
func (r Record) Encode() []string {
	encoded := make([]string, sections)
	for i, s := range r.sections {
		encoded[i] = s.encode()
	}
	return encoded
}

func (r Record) merge(other Record) Record {
	for i, s := range other.sections {
		if !s.empty() {
			r.sections[i] = r.sections[i].merge(s)
		}
	}
	return r
}

func recordOf(events ...*event) (r Record) {
	for _, e := range events {
		s := &r.sections[e.Kind.section()]
		s.events = append(s.events, e)
	}
	return r
}

// all returns the events of every section, the one that began last first.
func (r Record) all() (events []*event) {
	for _, s := range r.sections {
		events = append(events, s.events...)
	}
	slices.SortFunc(events, func(a, b *event) int { return cmp.Or(cmp.Compare(b.Began, a.Began), newestFirst(a, b)) })
	return events
}

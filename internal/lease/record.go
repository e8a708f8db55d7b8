package lease

import "strconv"

// A kind says how a record is held, and how other nodes learn that it has moved.
type kind uint8

const (
	// onDemand records are read straight before they are taken.
	onDemand kind = iota
	// announced records are followed by every node, so each move rewrites a token that they poll.
	announced
	// unowned records are read on demand too, and have a mark in place of an owner.
	unowned
	// opaque records have no owner or ceiling, and only their stored form counts.
	opaque
)

const (
	groupPrefix   = "g/"
	segmentPrefix = "s/"
)

// Record is the last known state of something that has one owner and a ceiling. The methods of
// Session keep it up to date. One goroutine calls them.
type Record struct {
	Name string
	// Owner is the identity that last claimed it.
	Owner   string
	Epoch   int64
	Ceiling int64
	// Token is set from a release until the next claim. It names the counters that Owner left.
	Token string
	// Successor is the identity for which a release reserves it, if any.
	Successor string
	// SavedAt is the address of the node that has those counters on its disk, if the record says.
	SavedAt string
	// Standby is the identity that may take a group over without waiting for a lease, and Link names the
	// copy that it must go on from.
	Standby, Link string
	// Err says why the record cannot be read. Nobody owns or claims such a one.
	Err error

	kind kind
	raw  string
	// acked is what this session's last acknowledged write left. A whole store shows no less.
	acked struct{ epoch, ceiling int64 }
}

// GroupRecord returns the record of a group, not yet read.
func GroupRecord(group int) *Record {
	return &Record{Name: groupPrefix + strconv.Itoa(group), kind: announced}
}

// WorkerRecord returns the record of a generator's worker ID, not yet read.
func WorkerRecord(generator string, worker int64) *Record {
	return &Record{Name: "k/" + generator + "/" + decimal(worker), kind: onDemand}
}

// ShardRecord returns the record of an ordered generator's shard, not yet read.
func ShardRecord(generator string, shard int64) *Record {
	return &Record{Name: "o/" + generator + "/" + decimal(shard), kind: onDemand}
}

// SegmentRecord returns the record of a segment, not yet read.
func SegmentRecord(generator string) *Record {
	return &Record{Name: segmentPrefix + generator, kind: unowned}
}

// blank returns a record of the same thing, with nothing in it.
func (r *Record) blank() Record { return Record{Name: r.Name, kind: r.kind, acked: r.acked} }

// heldBy returns the record as a claim leaves it.
func (r *Record) heldBy(owner string, ceiling int64) Record {
	next := r.blank()
	next.Owner, next.Epoch, next.Ceiling = owner, r.Epoch+1, max(r.Ceiling, ceiling)
	return next
}

func (r *Record) encode() string {
	values := []string{r.Owner, decimal(r.Epoch), decimal(r.Ceiling), r.Token, r.Successor, r.SavedAt, r.Standby, r.Link}
	switch {
	case r.Link != "":
		return encode(values...)
	case r.SavedAt != "":
		return encode(values[:6]...)
	case r.Token != "":
		return encode(values[:5]...)
	}
	return encode(values[:3]...)
}

// parse returns what the record is if the store holds raw.
func (r *Record) parse(raw string) Record {
	next := r.blank()
	next.raw = raw
	if raw == "" || r.kind == opaque {
		return next
	}
	f := scan(r.Name, raw)
	next.Owner, next.Epoch, next.Ceiling = f.text(), f.number(), f.number()
	if f.more() {
		next.Token, next.Successor = f.text(), f.text()
	}
	if f.more() {
		next.SavedAt = f.text()
	}
	if f.more() {
		next.Standby, next.Link = f.text(), f.text()
	}
	if next.Ceiling >= 1<<53 {
		f.fail()
	}
	if f.err != nil {
		next = r.blank()
		next.raw, next.Err = raw, f.err
	}
	return next
}

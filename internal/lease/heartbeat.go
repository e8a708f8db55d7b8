package lease

import (
	"strings"
	"time"
)

// State is a node's word on whether groups should be placed on it.
type State string

// The states of a node.
const (
	Joining State = "joining"
	// Isolated is Joining for a node that cannot exchange calls with the others, so nobody waits for it.
	Isolated State = "isolated"
	Serving  State = "serving"
	Leaving  State = "leaving"
)

// revision is that of the rules which this release follows.
const revision = 2

type heartbeat struct {
	// count is the renewal count that was written with it, and acked is the last that the store had
	// acknowledged before. The node would miss acked, whereas it may never learn that count landed.
	count, acked int64
	// patience is how long a stranger must watch it stand still: the ride-out if the node may ride, and
	// otherwise the lease.
	patience time.Duration
	wall     int64
	state    State
	address  string
	// confirmed is the last history in which the node found its write counts intact.
	confirmed string
	badClock  bool

	// revision is 0 for the first release, whose heartbeat ends before it.
	revision       int64
	lease, rideOut time.Duration
	folder         string
	// names are the nodes that it would ask for promises, and so that need not wait out its ride.
	names []string
	// restated says that it came into this era with a statement.
	restated bool
	// standby says that it keeps its groups on standbys, and is one.
	standby bool
	zone    string
	// protected counts its groups that have a standby.
	protected int64
}

func either(is bool, yes, no string) string {
	if is {
		return yes
	}
	return no
}

func micros(d time.Duration) string { return decimal(d.Microseconds()) }

func (f *fields) micros() time.Duration { return time.Duration(f.number()) * time.Microsecond }

func (h heartbeat) encode() string {
	return encode(decimal(h.count), decimal(h.acked), micros(h.patience), decimal(h.wall),
		string(h.state), h.address, h.confirmed, either(h.badClock, "bad", "ok"),
		decimal(revision), micros(h.lease), micros(h.rideOut), h.folder, strings.Join(h.names, ","), either(h.restated, "restated", ""),
		either(h.standby, "standby", ""), h.zone, decimal(h.protected))
}

func parseHeartbeat(name, raw string) (heartbeat, error) {
	f := scan(name, raw)
	h := heartbeat{
		count: f.number(), acked: f.number(), patience: f.micros(),
		wall: f.number(), state: State(f.text()), address: f.text(), confirmed: f.text(),
		badClock: f.text() == "bad",
	}
	h.lease = h.patience
	if f.more() {
		h.revision = f.number()
	}
	if h.revision >= 2 {
		h.lease, h.rideOut, h.folder = f.micros(), f.micros(), f.text()
		h.names, h.restated = strings.Split(f.text(), ","), f.text() == "restated"
	}
	if h.revision >= 2 && f.more() {
		h.standby, h.zone, h.protected = f.text() == "standby", f.text(), f.number()
	}
	return h, f.err
}

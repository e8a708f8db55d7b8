package chaos

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/seqd/seqd/loadtest"
	"github.com/seqd/seqd/loadtest/internal/drive"
	"github.com/seqd/seqd/loadtest/internal/watch"
)

// Report is the outcome of a run, and marshals to what `seqd loadtest --chaos --json` prints. Its
// first fields repeat the Config.
type Report struct {
	Workload string `json:"workload"`
	Callers  int    `json:"callers"`
	Batch    int    `json:"batch"`
	Keys     int    `json:"keys"`
	Rate     int    `json:"rate"`
	Seed     uint64 `json:"seed,string"`
	// Persistence is the setup of both Redis servers: seqd's store and the peer.
	Persistence string  `json:"redis_persistence"`
	Events      []Event `json:"events"`
	Seqd        Total   `json:"seqd"`
	Peer        Total   `json:"peer"`
}

// Event is one fault and what it did.
type Event struct {
	AtSeconds float64 `json:"at_seconds"`
	// Kind is "kill-node", "restart-node", "kill-redis", "restart-redis", "flush-redis", "hang-redis",
	// "wipe-redis" or "failover-redis".
	Kind string  `json:"kind"`
	What string  `json:"what"`
	Seqd *Effect `json:"seqd"`
	// Peer is nil for the fault of a node, since the peer has none.
	Peer *Effect `json:"peer,omitempty"`
}

// Effect is what one fault did to seqd or to the peer.
type Effect struct {
	// DowntimeSeconds is the longest that any key waited for an ID, between the fault and steady
	// service. Some keys are asked for again and again, and their wait runs through failed calls.
	DowntimeSeconds float64 `json:"downtime_seconds"`
	Errors          int64   `json:"errors"`
	// Jumps and WentBack count the times that an ID of one of those keys rose by more than one, or did not rise.
	Jumps    int64 `json:"jumps"`
	WentBack int64 `json:"went_back"`
	// Resumed is false if service was not steady a minute later. For seqd, that ends the run.
	Resumed bool `json:"resumed"`
}

// Total is what the whole run did to seqd or to the peer.
type Total struct {
	// DowntimeSeconds is the sum over all events, and RedisDowntimeSeconds over those that struck both sides.
	DowntimeSeconds      float64 `json:"downtime_seconds"`
	RedisDowntimeSeconds float64 `json:"redis_faults_downtime_seconds"`
	// Errors counts failed calls.
	Errors int64 `json:"errors"`
	// Jumps counts the places where a key's IDs rose by more than one, which is allowed.
	Jumps int64 `json:"jumps"`
	// Violations counts the IDs that were repeated or out of order, and Examples describes a few.
	Violations int64    `json:"violations"`
	Examples   []string `json:"examples,omitempty"`
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func newReport(cfg loadtest.Config) *Report {
	return &Report{
		Workload: cfg.Workload, Callers: cfg.Callers, Batch: cfg.Batch, Keys: cfg.Keys, Rate: cfg.Rate, Seed: cfg.Seed,
		Persistence: persistence, Events: []Event{},
	}
}

func (r *Report) add(e Event) {
	r.Events = append(r.Events, e)
	add := func(sum *float64, e *Effect) { *sum = math.Round((*sum+e.DowntimeSeconds)*1000) / 1000 }
	add(&r.Seqd.DowntimeSeconds, e.Seqd)
	if e.Peer != nil {
		add(&r.Seqd.RedisDowntimeSeconds, e.Seqd)
		add(&r.Peer.RedisDowntimeSeconds, e.Peer)
		add(&r.Peer.DowntimeSeconds, e.Peer)
	}
}

func (t *Total) finish(result drive.Result) {
	t.Errors, t.Jumps, t.Violations, t.Examples = result.Errors, result.Jumps, result.Violations, result.Examples
}

func (r *Report) verdict() error {
	if r.Seqd.Violations == 0 {
		return nil
	}
	return fmt.Errorf("seqd broke order or uniqueness %d times; first, %s", r.Seqd.Violations, r.Seqd.Examples[0])
}

func (e Event) outcome() string {
	text := fmt.Sprintf("seqd: downtime %s, %d failed calls", e.Seqd.summary(), e.Seqd.Errors)
	if e.Peer != nil {
		text += fmt.Sprintf("; Redis INCR: downtime %s, %d failed calls", e.Peer.summary(), e.Peer.Errors)
	}
	return text
}

func (e *Effect) summary() string {
	if e == nil {
		return "-"
	}
	text := fmt.Sprintf("%.2fs", e.DowntimeSeconds)
	if !e.Resumed {
		text += " and NOT BACK"
	}
	text += fmt.Sprintf(", %d jumped", e.Jumps)
	if e.WentBack > 0 {
		text += fmt.Sprintf(", %d WENT BACK", e.WentBack)
	}
	return text
}

// String formats the report for people. The layout may change.
func (r *Report) String() string {
	var text strings.Builder
	pace := "closed loop"
	if r.Rate > 0 {
		pace = "fixed at " + humanize.Comma(int64(r.Rate)) + " IDs/s"
	}
	fmt.Fprintf(&text, "workload %s, keys %s, callers %d, batch %d, %s, seed %d\n", r.Workload, humanize.Comma(int64(r.Keys)), r.Callers, r.Batch, pace, r.Seed)
	fmt.Fprintf(&text, "seqd has %d nodes with --ride-out %.0fs. Its store and the Redis for INCR both run with %s.\n\n", nodes, rideOut.Seconds(), r.Persistence)

	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\tseqd\tRedis INCR")
	for _, e := range r.Events {
		fmt.Fprintf(table, "%5.1fs  %s\t%s\t%s\n", e.AtSeconds, e.What, e.Seqd.summary(), e.Peer.summary())
	}
	fmt.Fprintf(table, "downtime in all\t%.2fs\t%.2fs\n", r.Seqd.DowntimeSeconds, r.Peer.DowntimeSeconds)
	fmt.Fprintf(table, "downtime from faults of Redis\t%.2fs\t%.2fs\n", r.Seqd.RedisDowntimeSeconds, r.Peer.RedisDowntimeSeconds)
	counts := func(what string, seqd, peer int64) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", what, humanize.Comma(seqd), humanize.Comma(peer))
	}
	counts("failed calls", r.Seqd.Errors, r.Peer.Errors)
	counts("jumps (allowed)", r.Seqd.Jumps, r.Peer.Jumps)
	counts("violations (IDs repeated or out of order)", r.Seqd.Violations, r.Peer.Violations)
	table.Flush()

	fmt.Fprintf(&text, "\nA fault's downtime is the longest that any key waited for an ID. Beside the load, %d keys\n"+
		"are each asked for every %v, and their wait runs through failed calls. A fault's line\n"+
		"counts those of them that jumped or went back; the totals count every key. The downtime of\n"+
		"Redis INCR includes reading its keys back after a restart. The failover needs no time to detect.\n", watch.Probes, watch.ProbeInterval)
	for _, example := range r.Seqd.Examples {
		fmt.Fprintf(&text, "seqd: VIOLATION: %s\n", example)
	}
	if len(r.Peer.Examples) > 0 {
		fmt.Fprintf(&text, "Redis INCR: VIOLATION: %s\n", r.Peer.Examples[0])
	}
	return text.String()
}

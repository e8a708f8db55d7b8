package events

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/seqd/seqd/internal/ownership"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

var subjects = [sections]string{"joins, leaves and losses", "takeovers, repairs and recoveries", "outages", "evictions", "advances"}

// List returns the whole record in plain words.
func (r Record) List() *seqdv1.EventsResponse {
	reply := &seqdv1.EventsResponse{}
	for _, e := range r.all() {
		reply.Events = append(reply.Events, e.message())
	}
	for i, s := range r.sections {
		if s.Dropped != 0 {
			reply.Notes = append(reply.Notes, fmt.Sprintf("The record no longer has the %s up to %s.", subjects[i], date(s.Dropped)))
		}
	}
	if r.sections[jumpsSection].Created == 0 {
		reply.Notes = append(reply.Notes, beganLate)
	}
	return reply
}

const beganLate = "The record does not reach back to the making of the namespace: an earlier release made that, or the store lost the record while every node was down."

func (e *event) message() *seqdv1.Event {
	groups := e.Groups.list()
	return &seqdv1.Event{
		Kind: string(e.Kind), TimeMs: e.Began / 1000, EndMs: e.Ended / 1000, Summary: e.summary(len(groups)), Node: e.Node, Address: e.Address,
		Groups: ownership.Runs(groups), GroupCount: int32(len(groups)), Jump: e.Kind.jumps(), ToMin: e.Low, ToMax: e.High, Count: max(1, e.Count),
	}
}

func (e *event) summary(groupCount int) string {
	who, groups := cmp.Or(e.Address, e.Node, "an unknown node"), plural(int64(groupCount), "group")
	if e.Renumbered {
		groups += " (as numbered then)"
	}
	to := strconv.FormatInt(e.High, 10)
	if e.Low != e.High {
		to = fmt.Sprintf("between %d and %d", e.Low, e.High)
	}
	jumped := " Their keys jumped to " + to + "."
	switch e.Kind {
	case joined:
		return who + " joined."
	case left:
		return who + " left."
	case lost:
		return who + " was lost: it stopped renewing its lease, and did not leave."
	case takeover:
		if e.Address == e.By {
			return fmt.Sprintf("%s had stopped without handing over %s, and took them back without their counters.", who, groups) + jumped
		}
		return fmt.Sprintf("%s took over %s from %s, which had stopped without handing them over.", e.By, groups, who) + jumped
	case standbyTakeover:
		return fmt.Sprintf("%s took over %s from %s as their standby. No key jumped.", e.By, groups, who)
	case failedHandoff:
		return fmt.Sprintf("%s could not pull the counters of %s from %s.", e.By, groups, who) + jumped
	case countersMissing:
		return fmt.Sprintf("%s opened %s without the counters that were saved at the last stop; see --counters-wait.", e.By, groups) + jumped
	case outage:
		return e.outageSummary(who)
	case repair:
		return "The store lost writes, and " + e.Detail + ". No key jumped."
	case recovery:
		return "The store lost writes that the nodes could not write back, or `seqd recover` was run. Every key jumped to " + to + "."
	case eviction:
		return fmt.Sprintf("%s reached --max-memory and dropped the counters of %s, in %s.", who, groups, plural(e.Count, "eviction")) + jumped
	case advance:
		return fmt.Sprintf("Callers made %s of keys in %s on %s, to %s.", plural(e.Count, "advance"), groups, who, to)
	case moved:
		return "The namespace was moved here " + e.Detail + "."
	}
	return "A later release recorded this."
}

func (e *event) outageSummary(who string) string {
	took, outcome := (time.Duration(e.Ended-e.Began) * time.Microsecond).Round(100*time.Millisecond), cmp.Or(e.Detail, "kept serving")
	if e.Count > 1 {
		return fmt.Sprintf("%s could not use the store %d times within %v, and %s.", who, e.Count, took, outcome)
	}
	return fmt.Sprintf("%s could not use the store for %v, and %s.", who, took, outcome)
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func date(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.DateTime) + " UTC" }

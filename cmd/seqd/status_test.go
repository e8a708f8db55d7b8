package main

import (
	"testing"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func TestStatusOfANodeInTrouble(t *testing.T) {
	got := formatStatus(&seqdv1.StatusResponse{
		Version: "v1.0.0", Address: "10.0.0.5:7400", Problem: "the lease ran out",
		Era: "ab12", Floor: 1_800_000_000_000_000, Groups: 1000, UnownedGroups: 400, Keys: 1_234_567, CounterBytes: 32 << 20, ClockAheadMs: -2500,
		RecoveryFloor: 1_800_000_100_000_000, RecoveryLeftMs: 64_200,
		Store: &seqdv1.StoreStatus{Location: "redis://db:6379", Error: "connection refused", Safety: "IDs jump after a restart", Warnings: []string{"no replica confirms writes"}},
		Nodes: []*seqdv1.NodeStatus{
			{Id: "n1", Address: "10.0.0.5:7400", State: "serving", Standing: "not serving", Groups: 600, LeaseMs: 3000, Self: true, BadClock: true},
			{Id: "n2", Address: "10.0.0.6:7400", State: "joining", LeaseMs: 1500, SilentMs: 250},
		},
	})
	const want = `Node      10.0.0.5:7400, seqd v1.0.0
State     NOT SERVING: the lease ran out
Recovery  IDs resume in about 1m5s; none will repeat, but every key and segment jumps to about 1800000100000000
Era       ab12, floor 1800000000000000 (recovered at 2027-01-15T08:00:00Z)
Groups    1000, of which 400 unowned
Standbys  off, so a crash makes IDs jump; see --standby
Counters  1,234,567 in 32 MiB on this node
Holds     0 open on this node
Clock     BAD: far from the others' or stepping back (-2500 ms from their median); check NTP

Store     redis://db:6379
Health    FAILING: connection refused
Safety    IDs jump after a restart
Warning   no replica confirms writes

NODE            ADDRESS        STATE                   GROUPS  LEASE  SILENT FOR
n1 (this node)  10.0.0.5:7400  NOT SERVING, BAD CLOCK  600     3s     0s
n2              10.0.0.6:7400  last seen joining       0       1.5s   250ms
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestStatusOfANodeThatRidesOutAfterARepair(t *testing.T) {
	got := formatStatus(&seqdv1.StatusResponse{
		Version: "v1.0.0", Address: "10.0.0.5:7400", Ready: true, Era: "ab12", Groups: 1000,
		Standby: true, UnprotectedGroups: 3, StandbyBytes: 2048,
		Store: &seqdv1.StoreStatus{
			Location: "redis://db:6379", Error: "connection refused", Safety: "A Redis primary.", Advice: []string{"Set --ride-out 60s."},
			AwayMs: 12_340, RideLeftMs: 14_660, RideOutMs: 30_000,
			Repairs: 2, RepairedAtMs: 1_800_000_000_000, RepairedRecords: 1002, RepairedNodes: 1,
		},
	})
	const want = `Node      10.0.0.5:7400, seqd v1.0.0
State     RIDING OUT: serving without the store, for up to 14.7s more if every node stays up
Era       ab12, no floor
Groups    1000, of which 0 unowned
Standbys  MISSING for 3 groups, whose IDs a crash would move; copies take 2.0 KiB on this node
Counters  0 in 0 B on this node
Holds     0 open on this node

Store     redis://db:6379
Health    FAILING: connection refused
Away      for 12.3s, with --ride-out 30s; the groups below are as last seen
Repair    at 2027-01-15T08:00:00Z the store had lost writes, and 1 node wrote back 1,002 records; no ID moved (2 repairs in this era)
Safety    A Redis primary.
Advice    Set --ride-out 60s.
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

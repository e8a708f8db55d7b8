package sim

// Files are named from internal.
var mutants = []mutant{
	// Leases.
	{rule: "lease checked", file: "../allocator/batch.go", old: "if !valid {", new: "if !valid && false {"},
	{rule: "lease from send time", file: "lease/session.go", old: "later(s.heldTill, sent.add(", new: "later(s.heldTill, now.add("},
	{rule: "drift margin", file: "lease/session.go", old: "{ return d - d/10 }", new: "{ return d }", by: "drifting clocks"},
	{rule: "wall clock ends a lease", file: "lease/clock.go", old: "t.Wall < u.Wall && ", new: ""},
	{rule: "monotonic clock ends a lease", file: "lease/clock.go", old: " && t.Mono < u.Mono", new: "", by: "shard outlasts its lease"},
	{rule: "expel only after the lease", file: "lease/watch.go", old: "n.patienceFor(&other)-other.stood", new: "n.patienceFor(&other)/2-other.stood"},
	{rule: "a slow store expels the dead", file: "lease/watch.go", old: "; !renewing {", new: "; !renewing || elapsed == n.cfg.Lease/2 {", breaks: service, by: "death behind a slow store"},
	{rule: "an outage expels nobody", file: "lease/watch.go", old: "; !renewing {", new: "; false {", breaks: gaps},

	// Groups.
	{rule: "persist, then publish", file: "ownership/holdings.go", old: "h.session.Raise(ctx, records, ceilings); err != nil", new: "h.session.Raise(ctx, records, ceilings); err != nil && false", few: true},
	{rule: "claim only from the dead", file: "lease/ownership.go", old: "!slices.Contains(others, absent) {", new: "!slices.Contains(others, absent) && false {", by: "claim from an old view"},
	{rule: "a claim compares the record", file: "lease/work.go", old: "Old: r.raw, New: next[i].raw}", new: "Old: r.raw, New: next[i].raw, Blind: true}"},
	{rule: "final close", file: "ownership/stage.go", old: "	g.handoff, g.closedIn =", new: "	defer h.alloc.Open(g.index, counters)\n	g.handoff, g.closedIn ="},
	{rule: "token", file: "ownership/claim.go", old: " && saved.Token == token", new: "", by: "counters from an earlier stop"},
	{rule: "a lost reply to a claim keeps the token", file: "ownership/claim.go", old: "if errors.Is(err, lease.ErrStale) {", new: "if errors.Is(err, lease.ErrStale) || err != nil {", breaks: gaps, by: "reply to a claim is lost", few: true},
	{rule: "a pull is tried again", file: "ownership/inbox.go", old: "case listed && e.failedFor", new: "case listed && false && e.failedFor", breaks: gaps, by: "reply to a pull is lost"},
	{rule: "counters stay until received", file: "ownership/outbox.go", old: "from.counters.Groups[index]; counters != nil", new: "from.counters.Take(index); counters != nil", breaks: gaps, by: "reply to a pull is lost"},
	{rule: "a lost release is made again", file: "ownership/stage.go", old: "case ours && g.stage == elsewhere &&", new: "case false && g.stage == elsewhere &&", breaks: gaps, by: "release is lost in a failover"},
	{rule: "saved counters are waited for", file: "ownership/claim.go", old: "	return h.cfg.CountersWait\n", new: "	return h.cfg.Lease\n", breaks: gaps, by: "restart one by one"},
	{rule: "every jump is logged", file: "../allocator/allocator.go", old: "j.To > j.From {", new: "j.To > j.From && !j.Evicted {", breaks: gaps},
	{rule: "newcomers are greeted", file: "node/greet.go", old: "	state, older := lease.Serving, true\n", new: "	state, older := lease.Serving, true\n	listed = nil\n", breaks: service, by: "unreachable newcomer"},
	{rule: "routes come from peers too", file: "node/hearsay.go", old: "if err != nil || next == nil {", new: "if err != nil || true {", breaks: service, by: "cut off from the store alone"},
	{rule: "a forward's answers keep their places", file: "dispatch/keys.go", old: "= r.IDs[j], r.Outcomes[j]", new: "= r.IDs[0], r.Outcomes[j]"},

	// Noticing a loss.
	{rule: "history", file: "lease/vouch.go", old: "case n.cfg.Durable, ", new: "case true, "},
	{rule: "write count", file: "lease/count.go", old: "s.forgot || p.workCount < acked || p.renewCount < s.renewals.acked", new: "acked < 0"},
	{rule: "work count", file: "lease/count.go", old: "s.forgot || p.workCount < acked || ", new: "acked < 0 || ", by: "lost raise"},
	{rule: "late acknowledgement ignored", file: "lease/work.go", old: "in.history != s.history || ", new: "", by: "late acknowledgement"},
	{rule: "witnesses", file: "lease/watch.go", old: "return p.id != n.session.id && (", new: "return false && (", by: "unwitnessed newcomer"},
	{rule: "a lapsed node waits to confirm", file: "lease/vouch.go", old: "	return Skew\n", new: "	return Skew / 5\n", by: "replaced while paused", few: true},
	{rule: "an expelled node writes nothing", file: "lease/work.go", old: "store.Change{Name: rosterName, Old: s.rawRoster, New: s.rawRoster}", new: "store.Change{Name: \"unused\"}", by: "take after expulsion"},
	{rule: "no vouching after a leave", file: "lease/vouch.go", old: " || s.phase == leaving {", new: " {", by: "leave lands unheard"},
	{rule: "another era's floor", file: "lease/judge.go", old: "return e.floor >= n.wrote.wall ||", new: "return true ||"},
	{rule: "vouching waits for writes", file: "lease/vouch.go", old: "n.writable = err == nil", new: "n.writable = true", breaks: gaps, by: "read-only after a restart"},
	{rule: "a write that was read back may be lost", file: "lease/count.go", old: "s.renewals.stored = p.renewCount", new: "s.renewals.stored, s.renewals.acked = p.renewCount, p.renewCount", breaks: gaps, by: "replicas cut off"},
	{rule: "erased counts are no loss", file: "lease/judge.go", old: "(countsKept - 2*Skew)", new: "(countsKept * 9)", breaks: gaps, by: "back after a day"},
	{rule: "a backup is no loss", file: "lease/vouch.go", old: `p.unbroken != "" &&`, new: "false &&", breaks: gaps},

	// Recovery.
	{rule: "the wait", file: "lease/recovery.go", old: "s.steadySince + n.floorWait() - now.Mono", new: "s.steadySince - now.Mono"},
	{rule: "the floor's margin", file: "lease/recovery.go", old: "max(now.add(Skew).Wall", new: "max(now.Wall", by: "keys at the horizon of a fast clock"},
	{rule: "the floor", file: "ownership/stage.go", old: "case was.Ceiling < h.session.Floor():", new: "case false:"},
	{rule: "serve only past the floor", file: "lease/session.go", old: " && sent.Wall > e.floor", new: "", by: "two losses"},
	{rule: "the horizon", file: "lease/session.go", old: "return s.cfg.Clock().Wall }", new: "return 1 << 52 }"},

	// Holds and eviction.
	{rule: "a hold holds settled back", file: "../group/holds.go", old: "settled = queue[0].id - 1", new: "settled = highest"},
	{rule: "a hold among the few holds settled back", file: "../group/holds.go", old: "settled = min(settled, held.id-1)", new: "settled = min(settled, highest)"},
	{rule: "a commit needs its hold", file: "../group/holds.go", old: "return found && earlier == ending", new: "return !found || earlier == ending"},
	{rule: "a hold ends one way", file: "../group/holds.go", old: "return found && earlier == ending", new: "return found && earlier >= 0"},
	{rule: "holds travel with a handoff", file: "../group/encoding.go", old: "g.holds = h", new: "g.holds = nil", breaks: gaps},
	{rule: "idempotency keys travel too", file: "../group/encoding.go", old: "d.memos(h.repeats.add)", new: "d.memos(func(memo) {})", breaks: gaps},
	{rule: "holds survive eviction", file: "../group/group.go", old: "func (g *Group) Evict() {", new: "func (g *Group) Evict() { g.holds = nil", breaks: gaps, by: "hold through an eviction"},
	{rule: "eviction keeps the highest counter", file: "../group/group.go", old: "= g.high, tables{}", new: "= g.base, tables{}"},

	// Global IDs.
	{rule: "a worker starts above its ceiling", file: "generator/timeline.go", old: "max(tickAt(l, base)+1, ", new: "max(base*0, "},
	{rule: "a worker stops at its ceiling", file: "generator/timeline.go", old: "t.lastTick = ceiling, tickAt(t.layout, ceiling)", new: "t.lastTick = ceiling, 1<<40"},
	{rule: "a worker's minute above the floor", file: "generator/worker.go", old: "base := baseOf(record, s, workerReach)", new: "base := baseOf(record, s, 0)"},
	{rule: "a shard's lease above the floor", file: "generator/ordered.go", old: "baseOf(r, o.session, lease.Skew)", new: "baseOf(r, o.session, 0)", by: "shard ahead of a fast clock"},
	{rule: "a shard needs the lease", file: "generator/ordered.go", old: "o.session.Check(); valid {", new: "o.session.Check(); valid || true {", by: "shard outlasts its lease"},
	{rule: "a shard's final close", file: "generator/ordered.go", old: "				delete(o.open, index)\n", new: ""},
	{rule: "a segment's floor", file: "generator/segment.go", old: "= max(base, s.Floor())", new: "= max(base, 0)"},
	{rule: "a segment's horizon", file: "generator/segment.go", old: "; last > now.Wall {", new: "; last > now.Wall*2 {"},
	{rule: "a grant checks the renewal count", file: "lease/work.go", old: "parseCount(snap.Values[1]) < renewed {", new: "renewed < 0 {", by: "range after a restore"},
}

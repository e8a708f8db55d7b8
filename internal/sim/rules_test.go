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

	// Riding out.
	{rule: "every peer must promise", file: "lease/ride.go", old: "view.writesTo}, peers) {", new: "view.writesTo}, peers) && false {", by: "outage after an expulsion"},
	{rule: "a promise binds", file: "lease/ride.go", old: "known.promisedTill = max(known.promisedTill, till)", new: "", by: "outage after an expulsion"},
	{rule: "no promise to the expelled", file: "lease/ride.go", old: "	if s.phase == ended || known == nil", new: "	if known == nil {\n		return nil\n	}\n	if s.phase == ended", by: "outage after an expulsion"},
	{rule: "no promise once an expulsion is sent", file: "lease/ride.go", old: " || known.expelling {", new: " {", by: "expulsion lands unheard"},
	{rule: "a ride ends", file: "lease/session.go", old: "sent.add(safely(s.cfg.RideOut))", new: "sent.add(time.Hour)", by: "stranger beside two riders"},
	{rule: "a stranger waits out the ride", file: "lease/ride.go", old: "	return other.patience\n", new: "	return other.lease\n", by: "stranger beside two riders"},
	{rule: "a silent node's clock has no say", file: "lease/watch.go", old: "other.stood <= other.lease && ", new: "", breaks: service, by: "slow clocks die in a recovery"},
	{rule: "the floor waits out the ride", file: "lease/recovery.go", old: "max(Skew, n.longestRide)", new: "Skew", by: "stranger on a wiped store"},
	{rule: "promises stop while the store works", file: "lease/ride.go", old: "!elsewhere && asker.Silent", new: "!elsewhere && false && asker.Silent", breaks: service, by: "one alone is cut off"},
	{rule: "promises go on beside another primary", file: "lease/ride.go", old: "; !elsewhere &&", new: "; (elsewhere || true) &&", breaks: service},
	{rule: "a folder's lock shows a death", file: "lease/ride.go", old: "other.folder == n.cfg.Folder", new: "false", breaks: service, by: "lone node restarts in its folder"},
	{rule: "steps outlast the ride", file: "ownership/holdings.go", old: "		h.alloc.Forecast()\n", new: "", breaks: service, by: "steady traffic through an outage"},

	// Repair.
	{rule: "everyone named must be here", file: "lease/repair.go", old: " || len(n.awaited(p)) > 0", new: "", by: "flush while one is cut off", few: true},
	{rule: "a newcomer reads before it works", file: "lease/membership.go", old: " && s.informed()", new: "", by: "flush before a newcomer has read"},
	{rule: "a witness names the newcomer", file: "lease/watch.go", old: "p.revision >= 2 &&", new: "false &&", by: "witness that does not name"},
	{rule: "the ceilings of the gone are read", file: "lease/names.go", old: "s.Read(ctx, records)", new: "s.Read(ctx, records[:s.Table.Groups()])", by: "flush after a death"},
	{rule: "acknowledgement from an earlier era ignored", file: "lease/work.go", old: " || in.era.id != s.era.id", new: "", by: "acknowledgement from before a repair"},
	{rule: "the highest ceiling is restated", file: "lease/knowledge.go", old: "	k.noteRead(r)\n	if r.Owner == self && r.kind != unowned {", new: "	if r.Owner == self && r.kind != unowned {"},
	{rule: "a live claim is restated", file: "lease/statement.go", old: "(v.own || !here)", new: "!here"},
	{rule: "a used token is not restated", file: "lease/statement.go", old: "epochs[name] > r.Epoch+1", new: "false", by: "used token behind a lost reply"},
	{rule: "a segment is read before it is listed", file: "lease/segments.go", old: "[]*Record{SegmentRecord(generator)}", new: "nil", by: "segment of the first release"},
	{rule: "an unknown segment waits for an operator", file: "lease/segments.go", old: "if !advanced &&", new: "if false &&", by: "segment of the first release that no node has"},
	{rule: "a repair needs a lease", file: "lease/repair.go", old: "!s.repairing()", new: "s.statement == \"\"", again: 1, by: "rollback to before the floor"},
	{rule: "an objection is not repaired", file: "lease/judge.go", old: "p.era.open() && !p.whole()", new: "p.era.open()", by: "objection after a wrong vouch"},
	{rule: "restaters name each other", file: "lease/repair.go", old: " || other != id && !slices.Contains(theirs.names, id)", new: " || other == id && false", by: "expulsion on the old primary"},
	{rule: "times resume above a repair", file: "lease/session.go", old: "max(e.floor, e.repair.After)", new: "e.floor"},
	{rule: "a repair is no loss to the expelled", file: "lease/judge.go", old: "|| repaired ||", new: "|| repaired && false ||", breaks: gaps, by: "expelled before a repair"},

	// Holds and eviction.
	{rule: "a hold holds settled back", file: "../group/holds.go", old: "settled = queue[0].id - 1", new: "settled = highest"},
	{rule: "a hold among the few holds settled back", file: "../group/holds.go", old: "settled = min(settled, held.id-1)", new: "settled = min(settled, highest)"},
	{rule: "a commit needs its hold", file: "../group/holds.go", old: "return found && earlier == ending", new: "return !found || earlier == ending"},
	{rule: "a hold ends one way", file: "../group/holds.go", old: "return found && earlier == ending", new: "return found && earlier >= 0"},
	{rule: "holds travel with a handoff", file: "../group/encoding.go", old: "g.holds = h", new: "g.holds = nil", breaks: gaps},
	{rule: "idempotency keys travel too", file: "../group/encoding.go", old: "d.memos(h.repeats.add)", new: "d.memos(func(memo) {})", breaks: gaps},
	{rule: "holds survive eviction", file: "../group/group.go", old: "func (g *Group) Evict() {", new: "func (g *Group) Evict() { g.holds = nil", breaks: gaps, by: "hold through an eviction"},
	{rule: "eviction keeps the highest counter", file: "../group/group.go", old: "	g.base = g.high\n", new: ""},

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

package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutate = flag.Bool("mutate", false, "remove each safety rule in turn, and expect a test to fail")

// A mutant is the source with one safety rule taken out.
type mutant struct {
	rule, file, old, new string
	// by is the package whose tests must notice, if not this one.
	by string
}

const (
	inLease     = "../lease"
	inGenerator = "../generator"
)

var mutants = []mutant{
	{rule: "lease checked", file: "../../allocator/batch.go", old: "if !valid {", new: "if !valid && false {"},
	{rule: "lease from send time", file: "../lease/session.go", old: "s.heldTill = sent.add(", new: "s.heldTill = now.add("},
	{rule: "drift margin", file: "../lease/session.go", old: "s.cfg.Lease - s.cfg.Lease/10", new: "s.cfg.Lease", by: inLease},
	{rule: "wall clock ends a lease", file: "../lease/clock.go", old: "t.Wall < u.Wall && ", new: ""},
	{rule: "monotonic clock ends a lease", file: "../lease/clock.go", old: " && t.Mono < u.Mono", new: ""},
	{rule: "expel only after the lease", file: "../lease/watch.go", old: "other.stood < other.lease &&", new: "other.stood < other.lease/2 &&"},
	{rule: "persist, then publish", file: "../cluster/term.go", old: "t.session.Raise(ctx, records, ceilings); err != nil", new: "t.session.Raise(ctx, records, ceilings); err != nil && false"},
	{rule: "fenced raise", file: "../lease/work.go", old: "Old: r.raw, New: next[i].raw}", new: "Old: r.raw, New: next[i].raw, Blind: r.Epoch == next[i].Epoch && next[i].Token == \"\"}"},
	{rule: "claim only from the dead", file: "../lease/ownership.go", old: "!slices.Contains(others, absent) {", new: "!slices.Contains(others, absent) && false {", by: inLease},
	{rule: "final close", file: "../cluster/handoff.go", old: "	t.seats[index].stage = closed\n", new: "	t.seats[index].stage = closed\n	t.alloc.Open(index, g)\n"},
	{rule: "token", file: "../cluster/claim.go", old: " && p.Token == token", new: ""},
	{rule: "era of saved counters", file: "../cluster/claim.go", old: "p != nil && p.Era == t.session.Era && ", new: "p != nil && ", by: "."},
	{rule: "history", file: "../lease/vouch.go", old: "case n.cfg.Durable, ", new: "case true, "},
	{rule: "write count", file: "../lease/count.go", old: "s.forgot || p.workCount < acked || p.renewCount < s.renewals.acked", new: "acked < 0"},
	{rule: "work count", file: "../lease/count.go", old: "s.forgot || p.workCount < acked || ", new: "acked < 0 || "},
	{rule: "late acknowledgement ignored", file: "../lease/work.go", old: "if history != s.history {", new: "if false {", by: inLease},
	{rule: "witnesses", file: "../lease/watch.go", old: "p.acked <= p.baseline", new: "false", by: inLease},
	{rule: "another era's floor", file: "../lease/poll.go", old: "p.era.floor < n.wrote.wall", new: "false"},
	{rule: "the wait", file: "../lease/recovery.go", old: "s.steadySince + Skew - now.Mono", new: "s.steadySince - now.Mono"},
	{rule: "the floor's margin", file: "../lease/recovery.go", old: "now.add(Skew).Wall", new: "now.Wall", by: inLease},
	{rule: "the floor", file: "../cluster/claim.go", old: "max(before[i].Ceiling, floor)", new: "max(before[i].Ceiling, floor*0)"},
	{rule: "serve only past the floor", file: "../lease/session.go", old: " && sent.Wall > e.floor", new: "", by: inLease},
	{rule: "the horizon", file: "../lease/session.go", old: "return s.cfg.Clock().Wall }", new: "return 1 << 52 }", by: inLease},
	{rule: "a hold holds settled back", file: "../../group/holds.go", old: "settled = queue[0].id - 1", new: "settled = highest"},
	{rule: "a hold among the few holds settled back", file: "../../group/holds.go", old: "settled = min(settled, held.id-1)", new: "settled = min(settled, highest)"},
	{rule: "a commit needs its hold", file: "../../group/holds.go", old: "return found && earlier == ending", new: "return !found || earlier == ending"},
	{rule: "holds travel with a handoff", file: "../../group/encoding.go", old: "g.holds = h", new: "g.holds = nil"},
	{rule: "holds survive eviction", file: "../../group/group.go", old: "func (g *Group) Evict() {", new: "func (g *Group) Evict() { g.holds = nil", by: "../../group"},
	{rule: "a worker starts above its ceiling", file: "../generator/timeline.go", old: "max(tickAt(l, base)+1, ", new: "max(base*0, "},
	{rule: "a worker stops at its ceiling", file: "../generator/timeline.go", old: "t.lastTick = ceiling, tickAt(t.layout, ceiling)", new: "t.lastTick = ceiling, 1<<40"},
	{rule: "a worker's minute above the floor", file: "../generator/worker.go", old: "base := baseOf(record, s, workerReach)", new: "base := baseOf(record, s, 0)"},
	{rule: "a shard's lease above the floor", file: "../generator/generator.go", old: "floor > 0 {", new: "floor > 0 && lead == workerReach {", by: inGenerator},
	{rule: "a shard needs the lease", file: "../generator/ordered.go", old: "o.session.Check(); valid {", new: "o.session.Check(); valid || true {", by: inGenerator},
	{rule: "a shard's final close", file: "../generator/ordered.go", old: "				delete(o.open, index)\n", new: ""},
	{rule: "a segment's floor", file: "../generator/segment.go", old: "= max(base, s.Floor())", new: "= max(base, 0)"},
	{rule: "a segment's horizon", file: "../generator/segment.go", old: "; last > now.Wall {", new: "; last > now.Wall*2 {"},
	{rule: "a grant checks the renewal count", file: "../lease/work.go", old: "parseCount(snap.Values[1]) < renewed {", new: "renewed < 0 {", by: inGenerator},
	{rule: "eviction keeps the highest counter", file: "../../group/group.go", old: "= g.high, tables{}", new: "= g.base, tables{}"},
}

// Without -mutate this only checks that each mutant still fits the source.
func TestEverySafetyRuleIsMissedWhenRemoved(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.rule, func(t *testing.T) {
			source, err := os.ReadFile(m.file)
			if n := strings.Count(string(source), m.old); err != nil || n != 1 {
				t.Fatalf("%s has %q %d times: %v", m.file, m.old, n, err)
			}
			if *mutate {
				m.expectFailure(t, strings.Replace(string(source), m.old, m.new, 1))
			}
		})
	}
}

func (m mutant) expectFailure(t *testing.T, source string) {
	t.Helper()
	changed, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
	original, _ := filepath.Abs(m.file)
	replace, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: changed}})
	if os.WriteFile(changed, []byte(source), 0o600) != nil || os.WriteFile(overlay, replace, 0o600) != nil {
		t.Fatal("cannot write the overlay")
	}
	args := []string{"test", "-vet=off", "-overlay", overlay, m.by}
	if m.by == "" {
		args = append(args[:4], ".", "-run", "TestSeeds", "-seeds", "10000")
	}
	out, _ := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	caught := regexp.MustCompile(`--- FAIL: .*\n.*`).Find(out)
	if caught == nil {
		t.Fatalf("no test failed:\n%s", out)
	}
	t.Logf("%s", strings.Join(strings.Fields(string(caught))[2:], " "))
}

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

// awaitEvent returns the newest event of a kind that happened to the node at an address, or to none.
func (n *node) awaitEvent(kind, address string) (found *seqdv1.Event) {
	n.t.Helper()
	admin := seqdv1.NewAdminServiceClient(n.dial())
	testenv.Eventually(n.t, "the record has "+kind+" "+address, func() bool {
		reply, err := admin.Events(patient(n.t), &seqdv1.EventsRequest{})
		must(n.t, err)
		i := slices.IndexFunc(reply.GetEvents(), func(e *seqdv1.Event) bool { return e.GetKind() == kind && e.GetAddress() == address })
		if i >= 0 {
			found = reply.GetEvents()[i]
		}
		return i >= 0
	})
	return found
}

// requireCauses requires `seqd explain` to be sure of just these causes, the latest first.
func (n *node) requireCauses(key string, want ...string) *seqdv1.ExplainResponse {
	n.t.Helper()
	reply := new(seqdv1.ExplainResponse)
	must(n.t, protojson.Unmarshal([]byte(seqd(n.t, "explain", key, "--json", "--addr", n.Addr()).succeeds()), reply))
	var got []string
	for _, c := range reply.GetCauses() {
		got = append(got, c.GetEvent().GetKind())
	}
	if !slices.Equal(got, want) || !reply.GetComplete() {
		n.t.Fatalf("%q: want the causes %q, got %v", key, want, reply)
	}
	return reply
}

func (c *cluster) awaitStored(record, text string) {
	c.t.Helper()
	testenv.Eventually(c.t, record+" has "+text, func() bool {
		stored, _ := c.redis.Do("HMGET", redisKey, record).([]any)[0].(string)
		return strings.Contains(stored, text)
	})
}

func TestExplainAfterACrashAndARecovery(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noRideOut)
	c.requireNoJump()
	victim := c.owner(0)
	survivors := c.without(victim)
	victim.Kill()
	c.settle(survivors...)

	jumped := c.takeQuiet()
	for group, key := range c.quiet {
		asked := survivors[group%2]
		if !slices.Contains(jumped, group) {
			asked.requireCauses(key)
			continue
		}
		reply := asked.requireCauses(key, "takeover")
		_, next := c.history.issued(key)
		if cause := reply.GetCauses()[0]; cause.GetTo() != next-1 || cause.GetEvent().GetAddress() != victim.advertised() ||
			reply.GetMax() != next || int(reply.GetGroup()) != group || reply.GetOwner() != c.placement(survivors)[group] {
			t.Errorf("the key went on at %d, and got %v", next, reply)
		}
	}
	c.requireNoJump() // so explaining took no ID
	survivors[0].awaitEvent("lost", victim.advertised())

	c.redis.Do("FLUSHALL")
	survivors[0].awaitEvent("recovery", "")
	c.settle(survivors...)
	c.awaitStored("x/jumps", "recovery")
	for _, m := range survivors {
		m.stop()
	}
	last := survivors[1]
	last.start()
	last.awaitEvent("left", survivors[0].advertised())
	last.awaitEvent("lost", victim.advertised())
	for group, key := range c.quiet {
		if slices.Contains(jumped, group) {
			last.requireCauses(key, "recovery", "takeover")
		} else {
			last.requireCauses(key, "recovery")
		}
	}
}

func TestEventsThroughAnOutageAFlushAndAStandbysTakeover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, longRideOut, "--standby")
	c.awaitStandbys(c.nodes...)
	c.requireNoJump()
	a := c.owner(0)
	b := c.without(a)[0]

	c.redis.Kill()
	must(t, c.client.client.Advance(t.Context(), c.busy[:1], []int64{500}))
	b.awaitEvent("outage", a.advertised())
	b.awaitEvent("joined", a.advertised())
	if reply := b.requireCauses(c.busy[0], "advance"); reply.GetOwner() != a.advertised() || reply.GetStandby() != b.advertised() {
		t.Errorf("got %v", reply)
	}
	c.redis.Start()
	c.awaitStored("x/jumps", "repair")
	c.awaitStored("x/nodes", a.advertised())
	c.awaitStored("x/advances", `"high":500`)

	c.awaitStandbys(c.nodes...)
	a.Kill()
	if e := b.awaitEvent("standby-takeover", a.advertised()); e.GetJump() || e.GetGroupCount() == 0 {
		t.Errorf("got %v", e)
	}
	b.requireCauses(c.quiet[0])
	c.requireNoJump()
}

func TestExplainOnALoneNode(t *testing.T) {
	t.Parallel()
	n, h := startHTTPNode(t, "--max-memory=1MiB")
	c := newCaller(t, newHistory(t), n.Addr())
	routes := n.routes("")
	slots, groups := routes.GetSlotGroups(), len(routes.GetGroupNodes())
	quiet, highest := keyForEachGroup("quiet", groups, slots), keyForEachGroup("highest", groups, slots)[0]
	c.take(quiet[0], 1)
	c.take(quiet[1], 1)
	c.take(highest, 700)
	for from := 0; c.sync(quiet[0], 0).Exact; from += 100_000 {
		crowd := slices.DeleteFunc(numberedKeys("crowd", from, 100_000), func(key string) bool { return slots[router.Hash(key)%router.Slots] != 0 })
		_, err := c.client.NextBatch(t.Context(), crowd)
		must(t, err)
	}

	n.stop()
	n.start()
	n.awaitEvent("left", n.Addr())
	if reply := n.requireCauses(quiet[0], "eviction"); reply.GetCauses()[0].GetTo() != 700 {
		t.Errorf("got %v", reply)
	}
	n.requireCauses(highest)
	n.requireCauses(quiet[1])

	n.stop()
	must(t, os.Remove(n.file("counters")))
	n.start()
	n.requireCauses(quiet[0], "counters-missing", "eviction")
	n.stop()
	n.start()
	n.Kill()
	n.start()
	n.requireCauses(quiet[1], "takeover", "counters-missing")
	requirePhrases(t, seqd(t, "events", "--addr", n.Addr()).succeeds(), "was lost", "reached --max-memory", "Groups: 0\n")

	for key, phrases := range map[string][]string{
		"u:42 ":      {`"u:42 "`, "ends with a space"}, //nolint:gocritic // The space is the point.
		"u:\x1b[2J":  {`"u:\x1b[2J"`, "control or invisible"},
		"u:\u200b42": {`"u:\u200b42"`, "control or invisible"},
		"u:\xff":     {`"u:\xff"`},
	} {
		requirePhrases(t, seqd(t, "explain", key, "--addr", n.Addr()).succeeds(), phrases...)
	}
	seqd(t, "explain", "", "--addr", n.Addr()).fails(2, "1 to 512")
	seqd(t, "explain", "u:", "42", "--addr", n.Addr()).fails(2, "one key")
	h.get("/v1/events").has(200, `"kind":"eviction"`)
	h.post("/v1/explain", `{"key":"u:42"}`).has(200, `"kind":"takeover"`)
}

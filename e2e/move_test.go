package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
)

func TestMoveFencesTheOldNamespaceAgainstBothReleases(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	from, to := startEmptyRedis(t), startEmptyRedis(t, "--requirepass", "hunter2")
	if output, err := releasedCommand(t, released, "init", from.flag(), fewUsers).CombinedOutput(); err != nil {
		t.Fatalf("the released seqd init: %v\n%s", err, output)
	}
	h := newHistory(t)
	old := startNodeWith(t, local.Config{Binary: released, ServeArgs: []string{from.flag()}})
	current := startNode(t, from.flag())
	before := newCaller(t, h, old.Addr())
	for _, key := range idleKeys {
		before.take(key, 3)
	}
	move := []string{"move", from.flag(), "--to=redis://:hunter2@" + to.Addr}
	seqd(t, move...).fails(1, "running node", old.Addr(), current.Addr())

	nodes := []*node{old, current}
	for _, n := range nodes {
		must(t, n.Signal(syscall.SIGSTOP))
	}
	moved := seqd(t, move...)
	requirePhrases(t, moved.succeeds()+moved.stderr, "moved", "may be paused", "no saved counters")
	fenced := from.Do("HGET", redisKey, "era")
	for _, n := range nodes {
		must(t, n.Signal(syscall.SIGCONT))
	}
	testenv.Eventually(t, "today's node to end", func() bool { return !current.Running() })
	requirePhrases(t, current.log(), "moved to namespace seqd in redis://"+to.Addr)
	if !issuesNothing(t, newRawCaller(h, old), idleKeys) || current.ExitCode() != 1 {
		t.Errorf("the released node serves, or today's exited with %d", current.ExitCode())
	}

	serve := []string{"serve", "--grpc=" + testenv.FreeAddr(t), "--http=off"}
	for _, args := range [][]string{{"init"}, {"recover"}, serve, append(slices.Clone(serve), "--if-empty=recover")} {
		args = append(slices.Clone(args), from.flag())
		refusal := seqd(t, args...)
		refusal.fails(1, "fenced", to.Addr)
		output, err := releasedCommand(t, released, args...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "later release") || strings.Contains(refusal.stderr, "hunter2") {
			t.Errorf("the released seqd %q: %v\n%s", args, err, output)
		}
	}
	if now := from.Do("HGET", redisKey, "era"); now != fenced || strings.Contains(fmt.Sprint(now), "hunter2") {
		t.Errorf("the fence %q is now %q", fenced, now)
	}

	old.Kill()
	old.AddArgs("--store=redis://:hunter2@" + to.Addr)
	old.start()
	for _, key := range idleKeys {
		if id := before.take(key, 1); id > 100_000 {
			t.Errorf("key %s has jumped past its ceiling, to %d", key, id)
		}
	}
}

func TestMoveAddsGroupsToAClusterInPlace(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.requireNoJump()
	era := c.nodes[0].status().GetEra()
	// A folder with no counters need not be at hand.
	c.nodes[0].stop()
	savers := c.nodes[1:]
	for _, m := range savers {
		must(t, m.Signal(syscall.SIGTERM))
	}
	for _, m := range savers {
		testenv.Eventually(t, "the node to stop", func() bool { return !m.Running() })
	}
	const groups = 50
	move := []string{"move", c.redis.flag(), fmt.Sprint("--users=", groups*100_000)}
	seqd(t, "move", c.redis.flag(), oneGroup).fails(1, "can only add groups")
	seqd(t, move...).fails(1, "not at hand", "--counters-dir")
	move = append(move, "--data-dir="+savers[0].DataDir(), "--counters-dir="+savers[1].DataDir(), "--json")
	seqd(t, move...).prints(`{"namespace":"seqd","groups":50,"already":false}` + "\n")
	seqd(t, move...).prints(`{"namespace":"seqd","groups":50,"already":true}` + "\n")

	c.together(func(m *member) error { return m.Start(t.Context()) })
	requirePhrases(t, c.nodes[0].log(), "--users disagrees with the store", "groups=50")
	c.requireNoJump()
	requirePhrases(t, c.nodes[0].command("events").succeeds(), "from 12 groups to 50", "joined")

	if slots := c.nodes[0].routes(era).GetSlotGroups(); len(slots) == 0 || slices.Max(slots) != groups-1 {
		t.Error("a client that has the old slot table is not given the new one")
	}
}

func TestMoveTakesWhatTheFirstReleaseWrote(t *testing.T) {
	t.Parallel()
	r := startEmptyRedis(t)
	n, c := embeddedFixture.start(t, func(n *node) {
		must(t, os.Remove(n.file("store")))
		copyFixtures("seqd.db", "counters")(n)
		seqd(t, "move", "--data-dir="+n.DataDir(), "--to="+r.URL(), "--users=2000000").succeeds()
		n.AddArgs(r.flag())
	})
	for _, k := range format1Keys {
		if id := c.take(k.key, 1); id != k.last+1 {
			t.Errorf("%s got %d after %d", k.key, id, k.last)
		}
	}
	embeddedFixture.requireGeneratorsToContinue(n, c)
}

func TestMoveRefusesWrongUsage(t *testing.T) {
	t.Parallel()
	seqd(t, "move").fails(2, "--to")
	seqd(t, "move", "--users=0").fails(2, "--users")
	seqd(t, "move", "--to-namespace=b", "--to-data-dir=b").fails(2, "--to embedded")
	seqd(t, "move", "--to-namespace=b").fails(1, "no embedded store")
	n := startNode(t)
	seqd(t, "move", "--data-dir="+n.DataDir(), "--users=900000").fails(1, "running node")
	n.stop()
	seqd(t, "move", "--data-dir="+n.DataDir(), "--to-namespace=b").fails(2, "--to-data-dir")
	seqd(t, "move", "--data-dir="+n.DataDir(), "--to=nowhere").fails(2, "--to: the URL", "the word embedded")
}

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/embedded"
	"github.com/seqd/seqd/internal/store/etcd"
	"github.com/seqd/seqd/internal/store/mysql"
	"github.com/seqd/seqd/internal/store/postgres"
	"github.com/seqd/seqd/internal/store/redis"
	"github.com/seqd/seqd/internal/testenv"
)

var fullMove = flag.Bool("move", false, "move a million keys through every store, and kill the command 100 times")

// A stop is one of the stores that a chain passes through.
type stop struct {
	// url is empty for the embedded store.
	url  string
	open func() (store.Store, error)
}

// A chain is one node, whose namespace goes from store to store.
type chain struct {
	t      *testing.T
	stops  []stop
	node   *node
	client *client.Client
	keys   []string
	last   []int64
	// generated has each generator's last ID.
	generated map[string]int64
	// kills counts the commands that were killed, by the stage in which they left the source.
	kills  map[string]int
	killed int
}

func startChain(t *testing.T, keys int) *chain {
	t.Helper()
	r, m, p, e := testenv.StartRedis(t).URL(), testenv.StartMySQL(t).URL(), testenv.StartPostgres(t).URL(), testenv.StartEtcd(t).URL()
	config := newConfig(t, "flakes: {kind: snowflake, workers: 5}", "tickets: {kind: segment}",
		`ordered: {kind: snowflake, layout: "time:41 sequence:22", epoch: 2021-01-01}`)
	c := &chain{
		t: t, node: startNode(t, "--users=1000000", config.flag()), keys: numberedKeys("u", 0, keys), last: make([]int64, keys),
		generated: map[string]int64{"flakes": 0, "tickets": 0, "ordered": 0}, kills: map[string]int{},
	}
	c.stops = []stop{
		{"", func() (store.Store, error) { return embedded.Open(c.node.DataDir(), "seqd") }},
		{r, func() (store.Store, error) { return redis.Open(r, redis.Options{Namespace: "seqd"}) }},
		{m, func() (store.Store, error) { return mysql.Open(m, "seqd") }},
		{p, func() (store.Store, error) { return postgres.Open(p, "seqd") }},
		{e, func() (store.Store, error) { return etcd.Open(e, "seqd") }},
	}
	var err error
	c.client, err = client.New(c.node.Addr(), client.WithTimeout(patience))
	must(t, err)
	t.Cleanup(func() { _ = c.client.Close() })

	// After these leaps and a crash, the groups have bases that are far apart.
	must(t, c.client.Advance(t.Context(), c.keys[:4], []int64{50_000, 3_000_000, 1 << 30, 1 << 39}))
	c.node.Kill()
	c.node.start()
	c.takeAll(func(int64, int64) bool { return true })
	return c
}

// takeAll takes an ID for every key, and one from every generator.
func (c *chain) takeAll(follows func(last, id int64) bool) {
	c.t.Helper()
	at := 0
	for keys := range slices.Chunk(c.keys, 10_000) {
		ids, err := c.client.NextBatch(c.t.Context(), keys)
		must(c.t, err)
		for _, id := range ids {
			if !follows(c.last[at], id) {
				c.t.Fatalf("key %s got %d after %d", c.keys[at], id, c.last[at])
			}
			c.last[at] = id
			at++
		}
	}
	for name, last := range c.generated {
		id, err := c.client.Generate(c.t.Context(), name)
		if c.generated[name] = id; err != nil || id <= last {
			c.t.Fatalf("generator %s made %d after %d: %v", name, id, last, err)
		}
	}
}

// stage returns "open", the stage of a fence, or nothing for an empty store.
func (c *chain) stage(at stop) string {
	c.t.Helper()
	s, err := at.open()
	must(c.t, err)
	defer s.Close()
	snap, err := s.Read(patient(c.t), []string{"era"})
	must(c.t, err)
	switch era := strings.Fields(snap.Values[0]); {
	case len(era) == 0:
		return ""
	case era[0] == "1":
		return era[2]
	default:
		return era[1]
	}
}

// hop moves to the next store. Given a source of randomness, it kills the command later and later, until
// one run is quick enough.
func (c *chain) hop(number, groups int, random *rand.Rand) {
	t := c.t
	t.Helper()
	from, to := c.stops[number%len(c.stops)], c.stops[(number+1)%len(c.stops)]
	held := newHolder(c.node).take("held", longHold, fmt.Sprint(number))
	c.node.stop()
	users := fmt.Sprint("--users=", groups*100_000)
	args := []string{"move", "--store=" + from.url, "--to=" + cmp.Or(to.url, "embedded"), "--data-dir=" + c.node.DataDir(), users}
	began := time.Now()
	begun := func() bool {
		if to.url == "" { // the command has the embedded store locked
			return c.stage(from) != "open"
		}
		return slices.Contains([]string{"arriving", "open"}, c.stage(to))
	}
	for limit := 40 * time.Millisecond; random != nil && c.kill(args, begun, limit/2+time.Duration(random.Int64N(int64(limit/2)))); limit += limit / 3 {
		source, target := c.stage(from), c.stage(to)
		if source == "open" && target == "open" {
			t.Fatal("both stores are open")
		}
		c.kills[source+">"+target]++
		c.killed++
	}
	requirePhrases(t, seqd(t, args...).succeeds(), fmt.Sprintf("with %d groups", groups))
	t.Logf("to %.8q with %d groups in %v", to.url, groups, time.Since(began).Round(time.Millisecond))

	c.node.AddArgs("--store="+to.url, users)
	c.node.start()
	if got := len(c.node.routes("").GetGroupNodes()); got != groups {
		t.Fatalf("the node has %d groups, and not %d", got, groups)
	}
	holder := newHolder(c.node)
	if again := holder.take("held", longHold, fmt.Sprint(number)); again != held {
		t.Fatalf("a repeat of the call that held %d got %d", held, again)
	}
	holder.commit("held", held, codes.OK)
	c.takeAll(func(last, id int64) bool { return id == last+1 })
}

// kill runs the command, and reports whether it had to be killed. The time counts from when the move has begun
// to write, since a kill before that shows little.
func (c *chain) kill(args []string, begun func() bool, after time.Duration) bool {
	c.t.Helper()
	var output strings.Builder
	cmd := exec.CommandContext(patient(c.t), binary, args...)
	cmd.Stderr = &output
	testenv.DieWithTest(cmd)
	must(c.t, cmd.Start())
	testenv.Eventually(c.t, "the move to begin", begun)
	defer time.AfterFunc(after, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() > 0 {
		c.t.Fatalf("seqd move: %v\n%s", err, &output)
	}
	return err != nil
}

// groupsAfter reaches 1,000 in etcd. A chain that goes round again, into the namespaces that it has left, adds a
// group on two hops in three.
func groupsAfter(hop int) int { return []int{10, 100, 100, 1000 + (hop-3)*2/3}[min(hop, 3)] }

func TestMoveThroughEveryStore(t *testing.T) {
	t.Parallel()
	keys := 5000
	if *fullMove {
		keys = 1_000_000
	}
	c := startChain(t, keys)
	for number := range 4 {
		c.hop(number, groupsAfter(number), nil)
	}
	c.hop(4, groupsAfter(4), rand.New(rand.NewPCG(1, 1)))
}

func TestMoveThroughEveryStoreWhileKilled(t *testing.T) {
	if !*fullMove {
		t.Skip("it needs -move")
	}
	c, random := startChain(t, 1_000_000), rand.New(rand.NewPCG(2, 2))
	for number := 0; number < 4 || c.killed < 100; number++ {
		c.hop(number, groupsAfter(number), random)
	}
	t.Logf("%d kills, which left source>target so: %v", c.killed, c.kills)
}

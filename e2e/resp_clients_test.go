package e2e

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/testenv"
)

const (
	stockKeys = 24
	// What the scenario of a plain client is answered, without quotes and spaces.
	stockReplies = "[false,true,null,41,42,1,[BEHIND,42,42,1],1]"
)

// A stockProgram follows the steps in redisclients/README.md.
type stockProgram struct {
	name string
	// runtime is looked for on the PATH, and built in the checkout.
	runtime, built, how string
	args                []string
	// replies has an entry for each client. With "-cluster" after its name it is the same client in that mode.
	replies map[string]string
}

var stockPrograms = []stockProgram{
	{
		name: "Java", runtime: "java", built: "redisclients/java/target/classes/stock/Main.class", how: "install a JDK and Maven, then run `make redis-clients`",
		args: []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", "redisclients/java/target/classes:redisclients/java/target/dependency/*", "stock.Main"},
		replies: map[string]string{
			"jedis": stockReplies, "lettuce": stockReplies,
			"redisson": "[false,0,41,41,46,-1,refused,refused,refused]",
			"spring":   "[0,refused,41,41,46,true,refused,refused]",
		},
	},
	{
		name: "Python", runtime: "redisclients/python/.venv/bin/python", built: "redisclients/python/.venv/bin/ruff", how: "install Python 3, then run `make redis-clients`",
		args: []string{"redisclients/python/main.py"}, replies: map[string]string{"redis-py": stockReplies},
	},
	{
		name: "Node", runtime: "node", built: "../examples/node/node_modules/ioredis", how: "install Node.js and npm, then run `make node-modules`",
		args: []string{"../examples/node/cluster-test.js"}, replies: map[string]string{"ioredis": stockReplies},
	},
}

// run calls kill when the program is ready, and returns the rest of each line by its first two words.
func (p stockProgram) run(t *testing.T, alone, seed string, kill func()) map[string]string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.runtime, slices.Concat(p.args, []string{alone, seed})...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	testenv.DieWithTest(cmd)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	said := map[string]string{}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if words := strings.SplitN(lines.Text(), " ", 3); len(words) == 3 {
			said[words[0]+" "+words[1]] = words[2]
		} else if words[0] == "ready" {
			kill()
			must(t, in.Close())
		}
	}
	err = cmd.Wait()
	t.Log(&complaints)
	must(t, err)
	return said
}

// A stockRig is a cluster whose clients are told of one node only, which is then killed.
type stockRig struct {
	*cluster
	seed     string
	survivor *redis.Client
	// first and last are the Redis slots of the seed.
	first, last int64
}

func startStockRig(t *testing.T) *stockRig {
	t.Helper()
	c, ports := startRESPCluster(t, 3, withStandby, "--resp-cluster", "--resp-ignore-expire")
	c.awaitStandbys(c.nodes...)
	c.requireNoJump()
	awaitSlots(t, ports, ports...)
	r := &stockRig{cluster: c, seed: ports[0], survivor: redisClient(t, redis.Options{Addr: ports[1]})}
	for _, shard := range r.survivor.ClusterShards(t.Context()).Val() {
		if n := shard.Nodes[0]; fmt.Sprint(n.Endpoint, ":", n.Port) == r.seed {
			r.first, r.last = shard.Slots[0].Start, shard.Slots[0].End
		}
	}
	return r
}

func (r *stockRig) kill() { r.nodes[0].Kill() }

// check requires a client's first IDs to be 1, and its later ones to be higher and the keys' last.
func (r *stockRig) check(client string, before, after []int64) {
	t := r.t
	t.Helper()
	if !slices.Equal(before, slices.Repeat([]int64{1}, stockKeys)) || len(after) != stockKeys {
		t.Fatalf("%s got %v, and then %v", client, before, after)
	}
	orphans := 0
	for i, key := range numberedKeys(client, 0, stockKeys) {
		if highest, err := r.survivor.Get(t.Context(), key).Int64(); err != nil || after[i] < 2 || after[i] != highest {
			t.Errorf("%s got %d, and stands at %d (%v)", key, after[i], highest, err)
		}
		if slot := r.survivor.ClusterKeySlot(t.Context(), key).Val(); r.first <= slot && slot <= r.last {
			orphans++
		}
	}
	if orphans == 0 {
		t.Errorf("no key of %s led to the node that was killed", client)
	}
}

func TestStockClientsSurviveTheLossOfANode(t *testing.T) {
	t.Parallel()
	for _, p := range stockPrograms {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, p.runtime, p.how)
			if _, err := os.Stat(p.built); err != nil {
				testenv.Missing(t, "the Redis clients of "+p.name, p.how)
			}
			_, alone := startRESPNode(t, "--resp-ignore-expire")
			r := startStockRig(t)
			said := p.run(t, alone, r.seed, r.kill)
			for client, want := range p.replies {
				clustered := client + "-cluster"
				for _, name := range []string{client, clustered} {
					if got := strings.NewReplacer(" ", "", `"`, "").Replace(said[name+" replies"]); got != want {
						t.Errorf("%s got %s, want %s", name, said[name+" replies"], want)
					}
				}
				r.check(clustered, parseIDs(t, strings.Fields(said[clustered+" before"])...), parseIDs(t, strings.Fields(said[clustered+" after"])...))
			}
		})
	}
	t.Run("Go", func(t *testing.T) {
		t.Parallel()
		r, ctx := startStockRig(t), t.Context()
		c := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{r.seed}, ReadTimeout: patience})
		defer c.Close()
		got := fmt.Sprint(c.Exists(ctx, "k"), c.SetNX(ctx, "k", 40, 0), c.Do(ctx, "seq.next", "k", "hold", 60_000), c.Do(ctx, "seq.abort", "k", 41))
		requirePhrases(t, got, "exists k: 0", ": true", "60000: 41", "41: 1")
		round := func() (ids []int64) {
			for _, key := range numberedKeys("go-redis", 0, stockKeys) {
				var id int64
				testenv.Eventually(t, key+" has an ID", func() bool {
					var err error
					if id, err = c.Incr(ctx, key).Result(); err != nil {
						t.Log(key, "is tried again after", err)
					}
					return err == nil
				})
				ids = append(ids, id)
			}
			return ids
		}
		before := round()
		r.kill()
		r.check("go-redis", before, round())
	})
}

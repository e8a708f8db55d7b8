package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/testenv"
)

func TestRedisPortSeeds(t *testing.T) {
	t.Parallel()
	n, addr := startRESPNode(t, "--max-advance=5000000")
	d := talkTo(t, addr)
	d.say("EXISTS room\nSETNX room 80\nSET room 90 NX\nEXISTS room none room\nINCR room\n", ":0\r\n:1\r\n$-1\n:2\r\n:81\r")
	d.say("SET room 80\nSET room 81\nSET room 3000000 KEEPTTL\nINCRBY room 0\nINCRBY none 0\n", "-ERR the key is at 81\n+OK\n+OK\n:3000000\r\n:0\r")
	d.say("SETNX zero 0\nSET zero 0\nEXISTS zero\nINCR zero\nSETNX zero 7\nSET zero 0\n", ":1\r\n+OK\n:0\r\n:1\r\n:0\r\n-ERR the key is at 1")
	d.say("SET k -1\nSET k token NX\nSET k 5 XX\nSET k 5 EX 9\nSETEX k 9 5\nTTL k\nSETNX k 5000001\nEXISTS k\nSETNX room 5000001\n",
		"-ERR the ID is -1\n-ERR value is not\n-ERR syntax\n"+strings.Repeat("-ERR seqd does not support\n", 3)+"-ERR ids[0] is 5000001: the limit\n:0\r\n:0\r")
	d.say("MULTI\nINCR zero\nSETNX k 5000001\nINCR k\nEXEC\nEXISTS k\nMULTI\nSETNX k 5\nINCR k\nEXEC\n",
		"+OK\n+QUEUED\n+QUEUED\n+QUEUED\n*3\n:2\r\n-ERR ids\n-ERR not run\n:0\r\n+OK\n+QUEUED\n+QUEUED\n*2\n:1\r\n:6\r")
	d.say("*100001\r\n$6\r\nEXISTS\r\n"+strings.Repeat("$1\r\nk\r\n$1\r\nx\r\n", 50_000), ":50000\r")

	n.stop()
	n.start()
	talkTo(t, addr).say("EXISTS room k\n", ":2\r")

	n.Kill()
	n.start()
	d = talkTo(t, addr)
	bound, err := redisClient(t, redis.Options{Addr: addr}).Get(t.Context(), "room").Int64()
	if err != nil || bound < 3_000_000 {
		t.Fatalf("the key is at %d: %v", bound, err)
	}
	d.say("EXISTS room\nSETNX room 80\nSET room 80\nSET room 80 NX\nINCR room\nEXISTS room\nSETNX room 80\n",
		fmt.Sprintf(":0\r\n:1\r\n+OK\n+OK\n:%d\r\n:1\r\n:0\r", bound+1))
	d.say("SETNX k 4000000\nEXISTS k\nINCR k\n", ":1\r\n:1\r\n:4000001\r")
}

func TestRedisPortAsksForARoleOnlyToChangeAKey(t *testing.T) {
	t.Parallel()
	d := talkTo(t, startGuarded(t, nil, "--resp-ignore-expire").resp)
	d.say("EXISTS a\nAUTH w-secret\nINCRBY a 5\n", "-NOAUTH\n+OK\n:5\r")
	d.say("SETNX b 1\nSET b 1 NX\nSET a 6\nSETEX a 60 6\n", strings.Repeat("-NOPERM this call needs a token with the admin\n", 4))
	d.say("AUTH r-secret\nSETNX b 0\nSET b 0\nSETNX a 9\nSET a 5\nSET a 4\nEXISTS a b\nINCRBY a 0\nEXPIRE a 1\nSEQ.SYNC a 0 WAIT 9\n",
		"+OK\n:1\r\n+OK\n:0\r\n+OK\n-ERR the key is at 5\n:1\r\n:5\r\n:1\r\n"+synced("BEHIND", 5, 5, 1))
	d.say("SEQ.NEXT a\nSEQ.COMMIT a 1\nSEQ.ABORT a 1\nSEQ.GENERATE bills\nMULTI\nSEQ.COMMIT a 1\nEXEC\n", strings.Repeat("-NOPERM\n", 4)+"+OK\n-NOPERM\n-EXECABORT")
	d.say("AUTH a-secret\nSETNX b 20\nSET a 30\nINCR b\nINCR a\n", "+OK\n:1\r\n+OK\n:21\r\n:31\r")
}

func TestRedisPortIgnoresExpiry(t *testing.T) {
	t.Parallel()
	_, addr := startRESPNode(t, "--resp-ignore-expire")
	d := talkTo(t, addr)
	d.say("MULTI\nINCR day:0301\nEXPIRE day:0301 3600 NX\nEXEC\nTTL day:0301\nPTTL day:0301\nPERSIST day:0301\n", "+OK\n+QUEUED\n+QUEUED\n*2\n:1\r\n:1\r\n:-1\r\n:-1\r\n:0\r")
	d.say("PEXPIRE day:0301 0\nEXPIREAT day:0301 1\nPEXPIREAT day:0301 1\nINCR day:0301\n", ":1\r\n:1\r\n:1\r\n:2\r")
	d.say("SET s 7 PX 1 NX\nSET s 8 NX EX 5\nSETEX s 1 9\nPSETEX s 1 2\nINCR s\n", "+OK\n$-1\n+OK\n-ERR the key is at 9\n:10\r")
	d.say("EXPIRE s soon\nEXPIRE s 1 always\nSET s 20 EX\nDEL s\nGET s\n", "-ERR value is not\n-ERR syntax\n-ERR syntax\n-ERR seqd does not\n$2\n10\r")
}

// startRESPCluster returns each node's Redis port too.
func startRESPCluster(t *testing.T, size int, flags ...string) (c *cluster, ports []string) {
	t.Helper()
	var each [][]string
	for range size {
		ports = append(ports, testenv.FreeAddr(t))
		each = append(each, slices.Concat(flags, []string{longLease, "--resp=" + ports[len(ports)-1]}))
	}
	return startClusterOf(t, clusterGroups, each), ports
}

// Each of several callers seeds a key with a value of its own and takes an ID, while one more takes an ID unseeded.
// Whoever is first decides where the key starts, as in Redis.
func TestOneOfManySeedersWins(t *testing.T) {
	t.Parallel()
	c, ports := startRESPCluster(t, 2, withStandby)
	c.awaitStandbys(c.nodes...)
	clients := []*redis.Client{redisClient(t, redis.Options{Addr: ports[0]}), redisClient(t, redis.Options{Addr: ports[1]})}
	const callers = 6
	for _, key := range numberedKeys("seeded", 0, 60) {
		var ids, starts [callers]int64
		var all sync.WaitGroup
		for i := range callers {
			all.Go(func() {
				var seeding, taking error
				if seed := int64(100 * i); seed > 0 {
					var won bool
					if won, seeding = clients[i%2].SetNX(t.Context(), key, seed, 0).Result(); won {
						starts[i] = seed
					}
				}
				ids[i], taking = clients[i%2].Incr(t.Context(), key).Result()
				if err := errors.Join(seeding, taking); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		slices.Sort(ids[:])
		slices.Sort(starts[:])
		if start := starts[callers-1]; starts[callers-2] > 0 || ids[0] != start+1 || ids[callers-1] != start+callers {
			t.Fatalf("the seeds %v won, and the IDs were %v", starts, ids)
		}
	}
	c.requireNoJump()
}

// followModel pipelines random commands on a few keys, and requires the replies of a counter that never falls.
func followModel(t *testing.T, addr string, keys []string) {
	t.Helper()
	random, counters := rand.New(rand.NewPCG(1, 2)), map[string]int64{}
	var send, want strings.Builder
	for range 600 {
		key := keys[random.IntN(len(keys))]
		at := counters[key]
		n := max(0, at-2+random.Int64N(6))
		var command, reply string
		switch kind := random.IntN(7); {
		case kind == 0:
			counters[key] += n % 3
			command, reply = fmt.Sprint("INCRBY ", key, " ", n%3), fmt.Sprint(":", counters[key])
		case kind == 1:
			counters[key] += 2
			command, reply = "SEQ.NEXT "+key+" COUNT 2", fmt.Sprint(":", at+1)
		case kind == 2:
			command, reply = "EXISTS "+key, fmt.Sprint(":", min(at, 1))
		case kind == 3 && n < at:
			command, reply = fmt.Sprint("SET ", key, " ", n), fmt.Sprintf("-ERR the key is at %d: setting it to %d would lower it, and repeat its IDs", at, n)
		case kind == 3:
			counters[key] = n
			command, reply = fmt.Sprint("SET ", key, " ", n), "+OK"
		case at > 0:
			command, reply = fmt.Sprint("SETNX ", key, " ", n), ":0"
		default:
			counters[key] = n
			command, reply = fmt.Sprint("SETNX ", key, " ", n), ":1"
		}
		send.WriteString(command + "\n")
		want.WriteString(reply + "\r\n")
	}
	talkTo(t, addr).say(send.String(), want.String())
}

func TestRedisPortBesideReleasedNodes(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	c, port := startReleasedCluster(t, released, 1, longLease, "--resp="+testenv.FreeAddr(t)), testenv.FreeAddr(t)
	c.join(longLease, "--resp="+port, "--resp-cluster")
	c.settle(c.nodes...)
	followModel(t, port, c.busy)
	c.requireNoJump()
	awaitSlots(t, []string{port}, port)
}

func TestRedisPortSeedsKeysOfAnyOwner(t *testing.T) {
	t.Parallel()
	c, ports := startRESPCluster(t, 2)
	followModel(t, ports[0], c.busy)
	c.requireNoJump()
}

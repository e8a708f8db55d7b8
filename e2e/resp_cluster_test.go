package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/testenv"
)

// slotMap requires CLUSTER SLOTS to cover every slot once, and returns its addresses in order.
func slotMap(t *testing.T, c *redis.Client) (addrs []string) {
	t.Helper()
	ranges, err := c.ClusterSlots(t.Context()).Result() //nolint:staticcheck // it is what most clients send
	must(t, err)
	next := 0
	for _, r := range ranges {
		if r.Start != next || len(r.Nodes) != 1 {
			t.Fatalf("the map is %v", ranges)
		}
		next, addrs = r.End+1, append(addrs, r.Nodes[0].Addr)
	}
	if next != 16384 {
		t.Fatalf("the map is %v", ranges)
	}
	return addrs
}

// awaitSlots waits until each of some ports maps the slots to just these addresses.
func awaitSlots(t *testing.T, asked []string, want ...string) {
	t.Helper()
	for _, port := range asked {
		c := redisClient(t, redis.Options{Addr: port})
		testenv.Eventually(t, fmt.Sprint(port, " maps the slots to ", want), func() bool {
			time.Sleep(clusterPause)
			return slices.Equal(slotMap(t, c), slices.Sorted(slices.Values(want)))
		})
	}
}

func TestEveryNodeGivesOneSlotMap(t *testing.T) {
	t.Parallel()
	const on = "--resp-cluster"
	ports := []string{testenv.FreeAddr(t), testenv.FreeAddr(t), testenv.FreeAddr(t)}
	standalone := testenv.FreeAddr(t)
	c := startClusterOf(t, clusterGroups, [][]string{
		{longLease, on, "--resp=" + ports[0]},
		{longLease, on, "--resp=" + ports[1]},
		{longLease, on, "--resp=" + ports[2], "--resp-advertise=redis.example:6379"},
		{longLease, "--resp=" + standalone},
		{longLease, on, "--resp=off"},
	})
	awaitSlots(t, ports, ports[0], ports[1], "redis.example:6379")
	c.requireNoJump()
	talkTo(t, standalone).say("CLUSTER SLOTS\n", "-ERR seqd does not support 'cluster': connect as to a standalone Redis, or start the nodes with --resp-cluster")

	for protocol := 2; protocol <= 3; protocol++ {
		client, ctx := redisClient(t, redis.Options{Addr: ports[0], Protocol: protocol}), t.Context()
		shards, err := client.ClusterShards(ctx).Result()
		must(t, err)
		nodes, id := client.ClusterNodes(ctx).Val(), client.ClusterMyID(ctx).Val()
		for _, shard := range shards {
			n, flags := shard.Nodes[0], "master"
			if n.ID == id {
				flags = "myself,master"
			}
			requirePhrases(t, nodes, fmt.Sprintf("%s %s:%d@%[3]d %s - 0 0 1 connected %d-%d\n", n.ID, n.Endpoint, n.Port, flags, shard.Slots[0].Start, shard.Slots[0].End))
		}
		requirePhrases(t, nodes, id+" "+ports[0])
		requirePhrases(t, fmt.Sprint(client.ClusterInfo(ctx), client.Info(ctx), client.Do(ctx, "HELLO"), client.ReadOnly(ctx)),
			"cluster_state:ok", "cluster_known_nodes:3", "cluster_enabled:1", "redis_mode:cluster", "readonly: OK")
	}

	// A node that hangs is not waited for once it is silent, and one that comes back is listed again.
	must(t, c.nodes[2].Signal(syscall.SIGSTOP))
	awaitSlots(t, ports[:2], ports[:2]...)
	must(t, c.nodes[2].Signal(syscall.SIGCONT))
	awaitSlots(t, ports, ports[0], ports[1], "redis.example:6379")

	// Without its store a node cannot finish its drain.
	draining, era := peerv1.NewPeerServiceClient(c.nodes[1].dial()), c.nodes[1].status().GetEra()
	c.nodes[1].link.blackHole()
	must(t, c.nodes[1].Signal(syscall.SIGTERM))
	testenv.Eventually(t, "the node wants no clients", func() bool {
		reply, err := draining.RedisPort(t.Context(), &peerv1.RedisPortRequest{Era: era})
		must(t, err)
		return reply.GetAddress() == ""
	})
	awaitSlots(t, ports, ports[0], "redis.example:6379")
}

func TestSlotMapUnderTLSWithAWildcard(t *testing.T) {
	t.Parallel()
	certs := testenv.NewCerts(t)
	config, err := access.TLSFiles{CA: certs.CAFile}.Client()
	must(t, err)
	flags := []string{startRedis(t, fewUsers).flag(), longLease, "--resp-cluster", "--tls-ca=" + certs.CAFile, "--tls-cert=" + certs.CertFile, "--tls-key=" + certs.KeyFile}
	second := testenv.FreeAddr(t)
	_, port, _ := net.SplitHostPort(second)
	a := startGuarded(t, config, flags...)
	startGuarded(t, config, append(flags, "--resp=:"+port)...)
	reader := a.redis("r-secret")
	testenv.Eventually(t, "both nodes are in the map", func() bool { return slices.Contains(slotMap(t, reader), second) })
	if shards, err := reader.ClusterShards(t.Context()).Result(); err != nil || shards[0].Nodes[0].TLSPort == 0 {
		t.Errorf("got %v, %v", shards, err)
	}
	if err := a.redis("").ClusterShards(t.Context()).Err(); !redis.HasErrorPrefix(err, "NOAUTH") {
		t.Errorf("a stranger got %v", err)
	}

	c := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{a.resp}, Password: "w-secret", TLSConfig: config, ReadTimeout: patience})
	defer c.Close()
	for _, key := range numberedKeys("secure", 0, 10) {
		must(t, c.Incr(t.Context(), key).Err())
	}
	// Under TLS a wait reads through another layer.
	if got := fmt.Sprint(c.Do(t.Context(), "SEQ.SYNC", "secure:0", 1, "WAIT", 20).Val(), c.Incr(t.Context(), "secure:0").Val()); got != "[CURRENT 1 1 1] 2" {
		t.Error(got)
	}
}

func TestKeySlotsAndCommandsAreThoseOfRedis(t *testing.T) {
	t.Parallel()
	_, addr := startRESPNode(t, "--resp-cluster", "--resp-ignore-expire")
	peer := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", fmt.Sprint(testenv.FreePort(t)))
	ours, theirs, ctx := redisClient(t, redis.Options{Addr: addr}), redisClient(t, redis.Options{Addr: peer.Addr}), t.Context()
	for _, key := range []string{"", "u:42", "a{room}b", "{}{room}", "{{a}}", "a{b", "a}b{c}", "\xff\x00é", strings.Repeat("k", 600)} {
		want, err := theirs.ClusterKeySlot(ctx, key).Result()
		if got := ours.ClusterKeySlot(ctx, key).Val(); err != nil || got != want {
			t.Errorf("%q is in slot %d, want %d (%v)", key, got, want, err)
		}
	}

	described, err := ours.Command(ctx).Result()
	must(t, err)
	known := theirs.Command(ctx).Val()
	summary := func(c *redis.CommandInfo) string {
		return fmt.Sprint(c.FirstKeyPos, c.LastKeyPos, c.StepCount, c.ReadOnly)
	}
	for name, like := range map[string]string{"seq.next": "incr", "seq.commit": "incr", "seq.abort": "incr", "seq.generate": "incr", "seq.sync": "get"} {
		if known[name] = known[like]; described[name] == nil {
			t.Errorf("COMMAND lacks %s", name)
		}
	}
	for name, c := range described {
		if known[name] == nil || summary(c) != summary(known[name]) {
			t.Errorf("%s is described as %+v, and by Redis as %+v", name, c, known[name])
		}
	}
	talkTo(t, addr).say("COMMAND GETKEYS SEQ.NEXT k HOLD 5\nCOMMAND GETKEYS PING\nCOMMAND INFO nope\n", "*1\n$1\nk\r\n-ERR The command has no key\n*1\n$-1")
	seqd(t, "serve", anyPort, "--resp-advertise=0.0.0.0:7402").fails(2, "--resp-advertise", "wildcard")
}

package e2e

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

// lastHop marks a forwarded request that may not be passed on again.
const lastHop = 3

func TestNodesWithDifferentFlagsAgreeOnOneOwnerForEachGroup(t *testing.T) {
	t.Parallel()
	c := startClusterOf(t, 2, [][]string{
		{"--users=1", "--step=10", "--lease=3s"},
		{"--users=100000000", "--step=1000000", "--lease=5s"},
		{"--users=700000", "--max-memory=1MiB", "--lease=4s"},
		{"--step=1"},
	})
	load := c.load(c.doors()...)
	requireOneOwner := func() {
		t.Helper()
		c.settle(c.nodes...)
		load.awaitProgress()
		era := c.nodes[0].status().GetEra()
		for group, key := range c.busy {
			for _, m := range c.nodes {
				reply, err := peerv1.NewPeerServiceClient(m.dial()).Forward(patient(t), &peerv1.ForwardRequest{
					Era: era, Hops: lastHop, TimeoutMs: 1000, Op: uint32(allocator.Sync), Hashes: []uint64{router.Hash(key)},
				})
				must(t, err)
				if got, want := allocator.Outcome(reply.GetOutcomes()[0]).Answered(), m == c.owner(group); got != want {
					t.Errorf("%s answers for group %d: %v, want %v", m.Addr(), group, got, want)
				}
			}
		}
	}
	requireOneOwner()

	// Started at once after a crash, they race for the groups.
	c.together(func(m *member) error { m.Kill(); return nil })
	c.together(func(m *member) error { return m.Start(t.Context()) })
	requireOneOwner()
}

// The address that the owner advertises comes to lead to the other node, so that one forwards to itself.
func TestForwardingLoopEndsAtTheLastHop(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, longLease)
	n := c.nodes[0]
	c.requireNoJump()
	var misled *member
	var key string
	own := testenv.FreeAddr(t)
	for key == "" {
		misled = &member{front: startProxy(t, own)}
		for group, addr := range c.placement([]*member{n, misled}) {
			if addr == misled.front.addr() {
				key = c.quiet[group]
			}
		}
	}
	misled.node = startNodeAt(t, own, c.redis.flag(), longLease, "--advertise="+misled.front.addr())
	c.settle(n, misled)
	misled.front.leadTo(n.Addr())

	era := n.status().GetEra()
	var hops atomic.Int64
	misled.front.intercept(func(request []byte) fate {
		hops.Add(int64(bytes.Count(request, []byte(era))))
		return passed
	})
	peer := peerv1.NewPeerServiceClient(n.dial())
	testenv.Eventually(t, "a request goes round", func() bool {
		hops.Store(0)
		reply, err := peer.Forward(patient(t), &peerv1.ForwardRequest{
			Era: era, Hops: 1, TimeoutMs: 1000, Count: 1, Hashes: []uint64{router.Hash(key)},
		})
		must(t, err)
		if allocator.Outcome(reply.GetOutcomes()[0]).Answered() {
			t.Fatal("a node answered for a group that it had handed over")
		}
		return hops.Load() >= lastHop-1
	})
	if got := hops.Load(); got != lastHop-1 {
		t.Errorf("the request was passed on %d more times, want %d", got, lastHop-1)
	}
}

func TestMalformedForwardedRequestIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, longLease)
	c.requireNoJump()
	era := c.nodes[0].status().GetEra()
	two := []uint64{router.Hash(c.quiet[0]), router.Hash(c.quiet[1])}
	const sync, advance = uint32(allocator.Sync), uint32(allocator.Advance)
	future := time.Now().Add(time.Hour).UnixMicro()
	for name, bad := range map[string]struct {
		request *peerv1.ForwardRequest
		want    codes.Code
	}{
		"too few ids":            {&peerv1.ForwardRequest{Era: era, Op: advance, Ids: []int64{9}}, codes.InvalidArgument},
		"too many ids":           {&peerv1.ForwardRequest{Era: era, Op: advance, Ids: []int64{9, 9, 9}}, codes.InvalidArgument},
		"no ids":                 {&peerv1.ForwardRequest{Era: era, Op: advance}, codes.InvalidArgument},
		"stray ids on a next":    {&peerv1.ForwardRequest{Era: era, Count: 1, Ids: []int64{9}}, codes.InvalidArgument},
		"stray ids on a sync":    {&peerv1.ForwardRequest{Era: era, Op: sync, Ids: []int64{9}}, codes.InvalidArgument},
		"a negative id":          {&peerv1.ForwardRequest{Era: era, Op: advance, Ids: []int64{9, -1}}, codes.InvalidArgument},
		"an id past the horizon": {&peerv1.ForwardRequest{Era: era, Op: advance, Ids: []int64{9, future}}, codes.InvalidArgument},
		"an unknown op":          {&peerv1.ForwardRequest{Era: era, Op: 99, Count: 1}, codes.InvalidArgument},
		"an op that wraps to 0":  {&peerv1.ForwardRequest{Era: era, Op: 256, Count: 1}, codes.InvalidArgument},
		"a negative count":       {&peerv1.ForwardRequest{Era: era, Count: -1}, codes.InvalidArgument},
		"a huge count":           {&peerv1.ForwardRequest{Era: era, Count: math.MaxInt64}, codes.ResourceExhausted},
		"another era":            {&peerv1.ForwardRequest{Era: "other", Count: 1}, codes.Unavailable},
		"no era":                 {&peerv1.ForwardRequest{Count: 1}, codes.Unavailable},
	} {
		bad.request.Hashes, bad.request.Hops, bad.request.TimeoutMs = two, 1, 1000
		for _, m := range c.nodes {
			if _, err := peerv1.NewPeerServiceClient(m.dial()).Forward(patient(t), bad.request); status.Code(err) != bad.want {
				t.Errorf("%s: got %v, want %v", name, err, bad.want)
			}
		}
	}
	c.requireNoJump()
}

func TestStatusShowsEveryNodeWithItsGroups(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, longLease)
	c.requireNoJump()
	groups := map[string]int{}
	for _, addr := range c.placement(c.nodes) {
		groups[addr]++
	}
	for _, asked := range c.nodes {
		var report string
		testenv.Eventually(t, "every peer answers in time", func() bool {
			report = seqd(t, "status", "--addr", asked.Addr()).succeeds()
			return !strings.Contains(report, "NOT ANSWERING")
		})
		requirePhrases(t, report, fmt.Sprint(clusterGroups, ", of which 0 unowned"), asked.status().GetEra())
		for _, m := range c.nodes {
			self := ""
			if m == asked {
				self = ` \(this node\)`
			}
			row := fmt.Sprintf(`(?m)^\w+%s +%s +serving +%d +5s `, self, regexp.QuoteMeta(m.front.addr()), groups[m.front.addr()])
			if !regexp.MustCompile(row).MatchString(report) {
				t.Errorf("no row matches %s in:\n%s", row, report)
			}
		}
	}
}

// A client that follows old routes may find another cluster at an address.
func TestCallsFromAnotherEraAreRefused(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	ctx, rpc := metadata.AppendToOutgoingContext(patient(t), "seqd-era", "other"), n.rpc()
	_, unary := rpc.Next(ctx, &seqdv1.NextRequest{Key: "k"})
	stream, err := rpc.Stream(ctx)
	must(t, err)
	_ = stream.Send(&seqdv1.StreamRequest{Keys: []string{"k"}})
	_, streamed := stream.Recv()
	requirePhrases(t, fmt.Sprint(unary), "another era")
	requirePhrases(t, fmt.Sprint(streamed), "another era")
	seqd(t, "max", "k", "--addr", n.Addr()).prints("0\n")
}

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func (g *guarded) sequence(token string) seqdv1.SequenceServiceClient {
	return seqdv1.NewSequenceServiceClient(g.conn(token))
}

func (g *guarded) nextWith(token string) error {
	_, err := g.sequence(token).Next(patient(g.t), &seqdv1.NextRequest{Key: "k"})
	return err
}

// nextOnStream opens a stream, and returns what takes an ID on it.
func (g *guarded) nextOnStream(token string) func() error {
	stream, err := g.sequence(token).Stream(patient(g.t))
	must(g.t, err)
	return func() error {
		_ = stream.Send(&seqdv1.StreamRequest{Keys: []string{"k"}}) // Recv has the reason
		reply, err := stream.Recv()
		if refusal := reply.GetError(); refusal != nil {
			var code codes.Code
			must(g.t, code.UnmarshalJSON([]byte(strconv.Quote(refusal.GetCode()))))
			return status.Error(code, "on a stream that stays open")
		}
		return err
	}
}

func requireStatus(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestReloadEndsARemovedTokenOnWhatIsOpen(t *testing.T) {
	t.Parallel()
	n, ctx := startReloadable(t, nil, []string{readerLine, "write-token: [gone-secret, lowered-secret, kept-secret]", "peer-token: p-secret"}), patient(t)
	gone, lowered, kept := n.nextOnStream("gone-secret"), n.nextOnStream("lowered-secret"), n.nextOnStream("kept-secret")
	for _, next := range []func() error{gone, lowered, kept} {
		must(t, next())
	}
	rpc := n.sequence("gone-secret")
	watch, err := rpc.Watch(ctx)
	must(t, err)
	must(t, watch.Send(&seqdv1.WatchRequest{Keys: []string{"news"}}))
	waited := make(chan error, 1)
	go func() {
		_, err := rpc.Sync(ctx, &seqdv1.SyncRequest{Keys: []string{"news"}, WaitMs: 50_000})
		waited <- err
	}()
	generate, err := rpc.GenerateStream(ctx)
	must(t, err)
	peers := n.conn("p-secret")
	mirror, err := peerv1.NewPeerServiceClient(peers).Mirror(ctx)
	must(t, err)
	_, err = peerv1.NewPeerServiceClient(peers).Nudge(ctx, &peerv1.NudgeRequest{}) // so the stream before it has been let in
	must(t, err)
	testenv.Eventually(t, "both wait for the key", func() bool {
		reply, err := n.web("r-secret", "/metrics", "")
		must(t, err)
		return strings.Contains(reply.body, "\nseqd_watches 131\n") // 64 for each call, 1 for its key, and 1 for the Sync's request
	})
	logIn := func(token string) wire { return n.wire(n.resp).says("AUTH "+token+"\nINCR k\n", "+OK\n:") }
	counting, pinging, changing, demoted := logIn("gone-secret"), logIn("gone-secret"), logIn("gone-secret"), logIn("lowered-secret")
	queued := logIn("gone-secret").says("MULTI\nINCR k\n", "+OK\n+QUEUED")

	requirePhrases(t, n.accepts("read-token: r-secret,lowered-secret", "write-token: [kept-secret, new-secret]", "peer-token: p2-secret"),
		"tokens_added=2 tokens_removed=2 roles_changed=1")

	for range 2 {
		if err := gone(); status.Code(err) != codes.Unauthenticated || strings.Contains(err.Error(), "stays open") {
			t.Errorf("a stream of the removed token: %v", err)
		}
	}
	requireStatus(t, "a stream of the lowered token", lowered(), codes.PermissionDenied)
	requireStatus(t, "a new call", n.nextWith("gone-secret"), codes.Unauthenticated)
	_ = generate.Send(&seqdv1.GenerateStreamRequest{Request: &seqdv1.GenerateRequest{}})
	_, err = generate.Recv()
	requireStatus(t, "GenerateStream", err, codes.Unauthenticated)
	_ = mirror.Send(&peerv1.MirrorRequest{})
	_, err = mirror.Recv()
	requireStatus(t, "a peer's stream", err, codes.Unauthenticated)
	if reply, err := n.web("gone-secret", "/v1/status", ""); err != nil || reply.status != 401 {
		t.Errorf("HTTP: %d, %v", reply.status, err)
	}
	counting.says("*2\r\n$4\r\nINCR\r\n$1\r\nk\r\n", "-NOAUTH").requireClosed()
	pinging.says("PING\n", "-NOAUTH").requireClosed()
	queued.says("EXEC\n", "-NOAUTH").requireClosed()
	demoted.says("INCR k\nGET k\n", "-NOPERM\n$1\n8\r") // and none of the above has taken an ID
	changing.says("AUTH gone-secret\nAUTH new-secret\nINCR news\n", "-WRONGPASS\n+OK\n:1\r")
	must(t, kept())

	requireStatus(t, "a Sync that waited", <-waited, codes.Unauthenticated)
	for err = nil; err == nil; {
		var reply *seqdv1.WatchResponse
		if reply, err = watch.Recv(); len(reply.GetChanges()) > 0 {
			t.Fatalf("the removed token has heard of %v", reply)
		}
	}
	requireStatus(t, "Watch", err, codes.Unauthenticated)
}

func TestReloadOfABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	const bills = "generators: {bills: {kind: segment, start: 1}}"
	good := []string{readerLine, "admin-token: a-secret", "write-token: w-secret", bills}
	n := startReloadable(t, nil, good, startRedis(t).flag(), "--no-auth")
	generate := func(name string) error {
		_, err := n.sequence("w-secret").Generate(patient(t), &seqdv1.GenerateRequest{Name: name})
		return err
	}
	must(t, generate("bills"))
	const other = "admin-token: a-secret\nwrite-token: new-secret\n"
	for text, reason := range map[string]string{
		"":                                                 "half written",
		strings.TrimSuffix(other, "\n"):                    "half written",
		"no-auth: true\n":                                  "no token is left",
		"write-token: new-secret\n":                        "need a token for that",
		"write-token: [new-secret\n":                       "not valid YAML",
		"{write-token: x,new-secret}\n":                    "unknown key",
		other + "read-token:\n":                            "has no value",
		other + "read-token: a-secret\n":                   "listed twice",
		other + "read-token: a secret\n":                   "no space",
		other + "step: 0\n":                                "--step 0",
		other + "tls-cert: cert.pem\n":                     "needs both",
		other + "generators: {bills: {kind: snowflake}}\n": "was first used as",
		"write-token: ','\ngenerators: {more: {kind: snowflake}}\n": "need a token",
	} {
		requirePhrases(t, n.signal(text, reloadRefused), reason, n.path)
		requireStatus(t, reason+": the old token", generate("bills"), codes.OK)
		requireStatus(t, reason+": the new generator", generate("more"), codes.NotFound)
		requireStatus(t, reason+": the new token", n.nextWith("new-secret"), codes.Unauthenticated)
		requireStatus(t, reason+": no token", n.nextWith(""), codes.Unauthenticated)
	}
}

func TestReloadNamesWhatNeedsARestart(t *testing.T) {
	t.Parallel()
	certs := testenv.NewCerts(t)
	n := startReloadable(t, nil, []string{readerLine, "max-memory: 1024MiB", "zone: a", "drain-timeout: 20s"}, "--write-token=w-secret")
	changed := []string{
		readerLine, "max-memory: 1025MiB", "drain-timeout: 20000ms", "lease: 1s", "write-token: new-secret",
		"store: redis://:secret@" + n.resp, "peer-token: p-secret", "tls-cert: " + certs.CertFile, "tls-key: " + certs.KeyFile,
	}
	for range 2 {
		requirePhrases(t, n.accepts(changed...),
			`need a restart" settings=max-memory,store,tls-cert,tls-key,zone`+"\n", `only a restart changes them" settings=write-token`+"\n")
	}
	must(t, n.nextWith("w-secret"))
	requireStatus(t, "a token that a flag overrides", n.nextWith("new-secret"), codes.Unauthenticated)
	if log := n.accepts(readerLine, "max-memory: 1GiB", "zone: a"); strings.Contains(log, "need a restart") {
		t.Errorf("with the settings of the start:\n%s", log)
	}
}

func TestReloadGuardsAnOpenNode(t *testing.T) {
	t.Parallel()
	n := startReloadable(t, nil, nil)
	early, wrong, none := n.nextOnStream("w-secret"), n.nextOnStream("wrong"), n.nextOnStream("")
	n.accepts()
	for _, next := range []func() error{early, wrong, none} {
		must(t, next())
	}
	anonymous, known := n.wire(n.resp).says("INCR k\n", ":4"), n.wire(n.resp).says("AUTH w-secret\n", "+OK")
	n.accepts(readerLine, "write-token: w-secret")
	must(t, early())
	known.says("INCR k\n", ":6")
	requireStatus(t, "a stream with a wrong token", wrong(), codes.Unauthenticated)
	requireStatus(t, "a stream with none", none(), codes.Unauthenticated)
	anonymous.says("INCR k\n", "-NOAUTH").requireClosed()
}

func TestReloadKeepsATokensDebt(t *testing.T) {
	t.Parallel()
	n, ctx := startReloadable(t, nil, []string{readerLine, "write-token: w-secret"}, "--rate-limit=1"), patient(t)
	_, err := n.sequence("w-secret").NextBatch(ctx, &seqdv1.NextBatchRequest{Keys: numberedKeys("k", 0, 1000)})
	must(t, err)
	n.accepts(readerLine, "write-token: w-secret")
	requireStatus(t, "after a reload", n.nextWith("w-secret"), codes.ResourceExhausted)
	n.accepts(readerLine)
	n.accepts(readerLine, "admin-token: w-secret", "write-token: new-secret")
	requireStatus(t, "after it was removed and added", n.nextWith("w-secret"), codes.ResourceExhausted)
	must(t, n.redis("new-secret").MGet(ctx, numberedKeys("k", 0, 1000)...).Err())
	if err := n.redis("new-secret").Incr(ctx, "k").Err(); !redis.HasErrorPrefix(err, "TRYAGAIN") {
		t.Errorf("a new token over the limit got %v", err)
	}
}

// keepCounting takes IDs through each node, with no retry, and fails the test on an error or a gap. It
// returns a wait for some more of them.
func keepCounting(t *testing.T, nodes []*reloadable) (awaitMore func()) {
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	t.Cleanup(func() { stop(); callers.Wait() })
	rounds := make([]atomic.Int64, len(nodes))
	for i, n := range nodes {
		rpc, keys := n.sequence("w-secret"), numberedKeys(fmt.Sprint("through", i), 0, 50)
		callers.Go(func() {
			for want := int64(1); ; want = rounds[i].Add(1) + 1 {
				reply, err := rpc.NextBatch(ctx, &seqdv1.NextBatchRequest{Keys: keys})
				if ctx.Err() != nil {
					return
				}
				if err != nil || !slices.Equal(reply.GetIds(), slices.Repeat([]int64{want}, len(keys))) {
					t.Errorf("node %d gave %v and %v in place of %d", i, reply, err, want)
					return
				}
				time.Sleep(loadPause)
			}
		})
	}
	return func() {
		for i := range rounds {
			goal := rounds[i].Load() + 10
			testenv.Eventually(t, "the calls go on", func() bool { return t.Failed() || rounds[i].Load() >= goal })
		}
	}
}

func TestReloadRotatesThePeerTokenUnderLoad(t *testing.T) {
	t.Parallel()
	file := func(peers string) []string {
		return []string{readerLine, "write-token: w-secret", "peer-token: " + peers}
	}
	store := startRedis(t, clusterUsers)
	nodes := make([]*reloadable, 3)
	for i := range nodes {
		nodes[i] = startReloadable(t, nil, file("old-secret"), store.flag(), withStandby)
	}
	awaitStandbys := func() {
		for _, n := range nodes {
			testenv.Eventually(t, "every group has a standby", func() bool {
				time.Sleep(clusterPause)
				status := n.status()
				return len(status.GetNodes()) == len(nodes) && status.GetUnownedGroups() == 0 && status.GetUnprotectedGroups() == 0
			})
		}
	}
	awaitStandbys()
	watched := numberedKeys("watched", 0, 50)
	watch, err := nodes[0].sequence("r-secret").Watch(patient(t))
	must(t, err)
	must(t, watch.Send(&seqdv1.WatchRequest{Keys: watched}))
	awaitMore := keepCounting(t, nodes)
	for _, peers := range []string{"old-secret,new-secret", "new-secret,old-secret", "new-secret"} {
		for _, n := range nodes {
			n.accepts(file(peers)...)
			awaitMore()
		}
		awaitStandbys()
	}

	_, err = nodes[1].sequence("w-secret").NextBatch(patient(t), &seqdv1.NextBatchRequest{Keys: watched})
	must(t, err)
	for heard := 0; heard < len(watched); {
		reply, err := watch.Recv()
		must(t, err)
		heard += len(reply.GetChanges())
	}
	for _, n := range nodes {
		_, err := peerv1.NewPeerServiceClient(n.conn("old-secret")).Nudge(patient(t), &peerv1.NudgeRequest{})
		requireStatus(t, "the old token", err, codes.Unauthenticated)
		if strings.Contains(n.log(), "took groups over") {
			t.Error("a standby took its owner for dead")
		}
	}
}

package e2e

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

var tokenFlags = []string{"--read-token=r-secret", "--write-token=w-secret,w2-secret", "--admin-token=a-secret", "--peer-token=p-secret"}

// guarded is a node with all its ports on, that may need a token and TLS.
type guarded struct {
	*node
	http, resp string
	tls        *tls.Config
}

func startGuarded(t *testing.T, config *tls.Config, flags ...string) *guarded {
	t.Helper()
	path := filepath.Join(t.TempDir(), "seqd.yaml")
	must(t, os.WriteFile(path, []byte("generators:\n  bills: {kind: segment, start: 1}\n  spill: {kind: snowflake, preset: leaf, fallback: uuid7}\n"), 0o600))
	g := &guarded{http: testenv.FreeAddr(t), resp: testenv.FreeAddr(t), tls: config}
	g.node = startNodeWith(t, local.Config{
		Addr: testenv.FreeAddr(t), Token: "r-secret", TLS: config,
		ServeArgs: slices.Concat([]string{"--config=" + path, "--http=" + g.http, "--resp=" + g.resp}, tokenFlags, flags),
	})
	return g
}

func (g *guarded) conn(token string) *grpc.ClientConn {
	conn, err := grpc.NewClient("passthrough:///"+g.Addr(), access.DialOptions(token, g.tls)...)
	must(g.t, err)
	g.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (g *guarded) client(token string) *client.Client {
	c, err := client.New(g.Addr(), client.WithToken(token), client.WithTLS(g.tls), client.WithTimeout(patience))
	must(g.t, err)
	g.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (g *guarded) redis(token string) *redis.Client {
	return redisClient(g.t, redis.Options{Addr: g.resp, Password: token, TLSConfig: g.tls, MaxRetries: -1, DialerRetries: 1})
}

// web sends a GET if there is no body.
func (g *guarded) web(token, path, body string) (httpReply, error) {
	h := &httpCaller{t: g.t, addr: g.http, client: &http.Client{Transport: &http.Transport{TLSClientConfig: g.tls, DisableKeepAlives: true}}}
	r := h.request(http.MethodPost, path, strings.NewReader(body))
	if body == "" {
		r.Method = http.MethodGet
	}
	if g.tls != nil {
		r.URL.Scheme = "https"
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return h.try(r)
}

func TestAWeakTokenChangesNothingOnAnyPort(t *testing.T) {
	t.Parallel()
	g, ctx := startGuarded(t, nil), patient(t)
	// From weakest to strongest. A call is refused to all before the one that it needs.
	tokens := []string{"", "wrong", "r-secret", "w-secret", "a-secret"}
	const read, write, admin = 2, 3, 4
	keys, ids := []string{"k"}, []int64{500}

	overGRPC := func(method string, request any) func(string) string {
		return func(token string) string {
			return status.Code(g.conn(token).Invoke(ctx, method, request, new(emptypb.Empty))).String()
		}
	}
	overHTTP := func(path, body string) func(string) string {
		return func(token string) string {
			reply, err := g.web(token, path, body)
			must(t, err)
			return map[int]string{200: "OK", 401: "Unauthenticated", 403: "PermissionDenied"}[reply.status]
		}
	}
	overRESP := func(args ...any) func(string) string {
		return func(token string) string {
			word, _, _ := strings.Cut(fmt.Sprint(g.redis(token).Do(ctx, args...).Err()), " ")
			return map[string]string{"<nil>": "OK", "NOAUTH": "Unauthenticated", "WRONGPASS": "Unauthenticated", "NOPERM": "PermissionDenied"}[word]
		}
	}
	calls := []struct {
		needs int
		call  func(token string) string
	}{
		{read, overGRPC(seqdv1.SequenceService_Sync_FullMethodName, &seqdv1.SyncRequest{Keys: keys})},
		{read, overGRPC(seqdv1.AdminService_Status_FullMethodName, &seqdv1.StatusRequest{})},
		{write, overGRPC(seqdv1.SequenceService_Next_FullMethodName, &seqdv1.NextRequest{Key: "k"})},
		{write, overGRPC(seqdv1.SequenceService_NextBatch_FullMethodName, &seqdv1.NextBatchRequest{Keys: keys})},
		{write, overGRPC(seqdv1.SequenceService_Commit_FullMethodName, &seqdv1.CommitRequest{Keys: keys, Ids: ids})},
		{write, overGRPC(seqdv1.SequenceService_Generate_FullMethodName, &seqdv1.GenerateRequest{Name: "bills"})},
		{admin, overGRPC(seqdv1.SequenceService_Advance_FullMethodName, &seqdv1.AdvanceRequest{Keys: keys, Ids: ids})},
		{admin, overGRPC(seqdv1.AdminService_AdvanceGenerator_FullMethodName, &seqdv1.AdvanceGeneratorRequest{Name: "bills", Id: 500})},
		{read, overHTTP("/v1/status", "")},
		{read, overHTTP("/v1/events", "")},
		{read, overGRPC(seqdv1.AdminService_Explain_FullMethodName, &seqdv1.ExplainRequest{Key: "k"})},
		{read, overHTTP("/v1/generators", "")},
		{read, overHTTP("/v1/decode", `{"id":1}`)},
		{read, overHTTP("/v1/sync", `{"keys":["k"]}`)},
		{write, overHTTP("/v1/next", `{"key":"k"}`)},
		{write, overHTTP("/v1/next-batch", `{"keys":["k"]}`)},
		{write, overHTTP("/v1/commit", `{"keys":["k"],"ids":[1]}`)},
		{write, overHTTP("/v1/generate", `{"name":"bills"}`)},
		{admin, overHTTP("/v1/advance", `{"keys":["k"],"ids":[500]}`)},
		{admin, overHTTP("/v1/generators/advance", `{"name":"bills","id":500}`)},
		{read, overRESP("mget", "k")},
		{write, overRESP("incr", "k")},
		{write, overRESP("incrby", "k", 5)},
	}
	for i, c := range calls {
		for rank, token := range tokens[:c.needs] {
			want := codes.PermissionDenied
			if rank < read {
				want = codes.Unauthenticated
			}
			if got := c.call(token); got != want.String() {
				t.Errorf("call %d with the token %q: got %q, want %v", i, token, got, want)
			}
		}
	}
	for _, token := range tokens[:write] {
		if _, err := g.client(token).Next(ctx, "k"); !errors.Is(err, client.ErrDenied) {
			t.Errorf("a stream with the token %q: %v", token, err)
		}
		for path, want := range map[string]string{"/tinyid/id/nextId": `"code":5`, "/tinyid/id/nextSegmentId": `"code":5`, "/api/segment/get/bills": "token"} {
			reply, err := g.web("", path+"?bizType=bills&token="+token, "")
			must(t, err)
			requirePhrases(t, reply.body, want)
		}
	}
	for _, token := range tokens {
		for _, method := range peerv1.PeerService_ServiceDesc.Methods {
			got := overGRPC("/"+peerv1.PeerService_ServiceDesc.ServiceName+"/"+method.MethodName, new(emptypb.Empty))(token)
			if got != "Unauthenticated" && got != "PermissionDenied" {
				t.Errorf("the peers' %s with the token %q: %s", method.MethodName, token, got)
			}
		}
	}

	seqd(t, "next", "k", "--addr", g.Addr()).fails(1, "token")
	seqd(t, "max", "k", "--addr", g.Addr(), "--token=r-secret").prints("0\n")
	reply, err := g.web("", "/tinyid/id/nextIdSimple?bizType=bills&token=w2-secret", "")
	must(t, err)
	reply.is("1")
	for i, c := range calls {
		if got := c.call(tokens[c.needs]); got != "OK" {
			t.Errorf("call %d with the token that it needs: got %q", i, got)
		}
	}

	_, err = healthv1.NewHealthClient(g.conn("")).Check(ctx, &healthv1.HealthCheckRequest{})
	if got := overHTTP("/readyz", "")(""); err != nil || got != "OK" {
		t.Errorf("health checks need no token, but got %v and %q", err, got)
	}
	if strings.Contains(g.log(), "secret") {
		t.Errorf("a token is in the log:\n%s", g.log())
	}
}

func TestMutualTLSOnEveryPortAndBetweenPeers(t *testing.T) {
	t.Parallel()
	certs, others, ctx := testenv.NewCerts(t), testenv.NewCerts(t), patient(t)
	files := []string{"--tls-ca=" + certs.CAFile, "--tls-cert=" + certs.CertFile, "--tls-key=" + certs.KeyFile}
	presenting := func(c testenv.Certs) *tls.Config {
		config, err := access.TLSFiles{CA: certs.CAFile, Cert: c.CertFile, Key: c.KeyFile}.Client()
		must(t, err)
		return config
	}
	flags := append([]string{startRedis(t, fewUsers).flag(), longLease, "--tls-client-ca=" + certs.CAFile}, files...)
	a, b := startGuarded(t, presenting(certs), flags...), startGuarded(t, presenting(certs), flags...)

	attempts := func(g *guarded) (errs [3]error) {
		_, errs[0] = seqdv1.NewSequenceServiceClient(g.conn("w-secret")).Next(ctx, &seqdv1.NextRequest{Key: "k"})
		errs[1] = g.redis("w-secret").Incr(ctx, "k").Err()
		var reply httpReply
		if reply, errs[2] = g.web("w-secret", "/v1/next", `{"key":"k"}`); reply.status != http.StatusOK {
			errs[2] = fmt.Errorf("status %d: %w", reply.status, errs[2])
		}
		return errs
	}
	for name, config := range map[string]*tls.Config{"no TLS": nil, "no certificate": presenting(testenv.Certs{}), "a stranger's": presenting(others)} {
		outsider := *a
		outsider.tls = config
		if errs := attempts(&outsider); slices.Contains(errs[:], nil) {
			t.Errorf("with %s: %v", name, errs)
		}
	}
	slow := dialTCP(t, a.resp)
	time.Sleep(700 * time.Millisecond) // longer than the port's read deadline
	config := a.tls.Clone()
	config.ServerName = "localhost"
	secured := tls.Client(slow, config)
	converse(t, secured, bufio.NewReader(secured), "AUTH r-secret\r\n", "+OK")

	// One of the two forwards, and the counter moves if its owner stops.
	for _, g := range []*guarded{a, b} {
		errs := attempts(g)
		must(t, errors.Join(errs[:]...))
	}
	a.stop()
	a.start()
	b.stop()
	seqd(t, append([]string{"next", "k", "--addr", a.Addr(), "--token=w-secret", "--timeout=1m"}, files...)...).prints("7\n")
	seqd(t, append([]string{"status", "--addr", a.Addr(), "--token=r-secret"}, files...)...).succeeds()
}

func TestRateLimit(t *testing.T) {
	t.Parallel()
	g, ctx := startGuarded(t, nil, "--rate-limit=50"), patient(t)
	rpc, keys := seqdv1.NewSequenceServiceClient(g.conn("w-secret")), numberedKeys("k", 0, 50)
	var served int64
	testenv.Eventually(t, "a call is over the limit", func() bool {
		_, err := rpc.NextBatch(ctx, &seqdv1.NextBatchRequest{Keys: keys})
		if err == nil {
			served++
		}
		return status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), "--rate-limit")
	})
	// Another token has its own bucket, and the refused call took nothing.
	if id, err := g.client("w2-secret").Next(ctx, keys[0]); err != nil || id != served+1 {
		t.Errorf("got %d and %v after %d calls", id, err, served)
	}
	// A large call passes, and leaves the token in debt for half an hour.
	rpc = seqdv1.NewSequenceServiceClient(g.conn("a-secret"))
	_, err := rpc.Generate(ctx, &seqdv1.GenerateRequest{Name: "spill", Count: 100_000})
	must(t, err)
	if err := g.redis("a-secret").Incr(ctx, "k").Err(); !redis.HasErrorPrefix(err, "TRYAGAIN") {
		t.Errorf("the Redis port gave %v", err)
	}
	reply, err := rpc.Generate(ctx, &seqdv1.GenerateRequest{Name: "spill", Count: 51})
	if err != nil || !reply.GetFallback() || len(reply.GetUuids()) != 51 {
		t.Errorf("a generator with a fallback gave %v and %v", reply, err)
	}
	if _, err := rpc.Generate(ctx, &seqdv1.GenerateRequest{Name: "bills", Count: 51}); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a generator without one gave %v", err)
	}
}

func TestUnsafeAccessSettingsAreRefused(t *testing.T) {
	t.Parallel()
	for _, port := range []string{"--grpc", "--http", "--resp"} {
		seqd(t, "serve", anyPort, port+"=0.0.0.0:0").fails(2, port, "--no-auth")
	}
	seqd(t, "serve", anyPort, "--write-token=a,").fails(2, "token 2 of --write-token")
	seqd(t, "serve", anyPort, "--read-token=a", "--admin-token=a").fails(2, "listed twice")
	seqd(t, "serve", anyPort, "--write-token=a", "--store=redis://"+testenv.FreeAddr(t)).fails(2, "--peer-token")
	seqd(t, "serve", anyPort, "--tls-client-ca=ca.pem").fails(2, "--tls-cert and --tls-key")
	for _, args := range [][]string{{"--write-token", "one,", "secret"}, {"--tls-cert=c.pem", "--tls-key=-----BEGIN\nsecret"}} {
		if got := seqd(t, append([]string{"serve", anyPort}, args...)...); got.code != 2 || strings.Contains(got.stderr, "secret") {
			t.Errorf("exit code %d and %s", got.code, got.stderr)
		}
	}
}

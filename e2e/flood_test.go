//go:build linux

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// A flood returns once the node has begun to answer each of its calls, or has cut it off. The replies stay unread.
type flood struct {
	name        string
	quick, full int
	send        func(to floodTarget, count int)
}

const (
	floodKeys = 100_000
	floodTime = 3 * time.Minute
	// quickPeak is between what the quick floods take with the budget and without it.
	quickPeak = 400 << 20
)

var floods = []flood{
	{"too many keys over HTTP", 8, 80, func(to floodTarget, count int) {
		// Among other floods, a body may wait for room until its time is up.
		to.sendRaw(to.http, count, syncOverHTTP(4_000_000), "HTTP/1.1 413", "HTTP/1.1 429")
	}},
	{"too many keys over gRPC", 8, 80, func(to floodTarget, count int) {
		request := bytes.Repeat(to.encode(&seqdv1.SyncRequest{Keys: []string{"k"}}), 5_000_000)
		together(count, func() {
			err := to.dial().Invoke(to.ctx, seqdv1.SequenceService_Sync_FullMethodName, request, nil)
			if code := status.Code(err); code != codes.ResourceExhausted && code != codes.Unavailable {
				to.t.Errorf("got %v", err)
			}
		})
	}},
	{"unread HTTP replies", 50, 1270, func(to floodTarget, count int) {
		to.sendRaw(to.http, count, syncOverHTTP(floodKeys), "HTTP/1.1 200", "HTTP/1.1 429")
	}},
	{"unread gRPC replies in a row", 400, 7290, func(to floodTarget, count int) {
		to.callInARow(count, seqdv1.SequenceService_Sync_FullMethodName, &seqdv1.SyncRequest{Keys: slices.Repeat([]string{"k"}, floodKeys)})
	}},
	{"unread gRPC replies at once", 400, 7290, func(to floodTarget, count int) {
		conn, request := to.dial(), to.encode(&seqdv1.SyncRequest{KeyHashes: make([]uint64, floodKeys)})
		together(count, func() { to.callAndIgnore(conn, seqdv1.SequenceService_Sync_FullMethodName, request) })
	}},
	{"unread global IDs", 600, 7290, func(to floodTarget, count int) {
		to.callInARow(count, seqdv1.SequenceService_Generate_FullMethodName, &seqdv1.GenerateRequest{Count: floodKeys})
	}},
	{"unread streams", 100, 1270, func(to floodTarget, count int) {
		request := to.encode(&seqdv1.StreamRequest{Keys: slices.Repeat([]string{"k"}, floodKeys)})
		together(count, func() {
			to.callAndIgnore(to.dial(), seqdv1.SequenceService_Stream_FullMethodName, slices.Repeat([][]byte{request}, 6)...)
		})
	}},
	{"unread Redis replies", 40, 1270, func(to floodTarget, count int) {
		mget := fmt.Sprintf("*%d\r\n$4\r\nMGET\r\n%s", floodKeys+1, strings.Repeat("$1\r\nk\r\n", floodKeys))
		to.sendRaw(to.resp, count, bytes.Repeat([]byte(mget), 10), "*100000\r\n$", "-TRYAGAIN")
	}},
}

func syncOverHTTP(keys int) []byte {
	body := `{"keys":[` + strings.Repeat(`"k",`, keys-1) + `"k"]}`
	return fmt.Appendf(nil, "POST /v1/sync HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func overloadWith(t *testing.T, counters int, floods ...flood) {
	web, h, config := newHTTPCaller(t), newHistory(t), capped(t)
	ctx, cancel := context.WithTimeout(t.Context(), floodTime)
	defer cancel()
	to := floodTarget{t: t, ctx: ctx, http: web.addr, resp: testenv.FreeAddr(t), senders: new(sync.WaitGroup)}
	t.Cleanup(to.senders.Wait)
	config.ServeArgs = append(config.ServeArgs, web.flag(), "--resp="+to.resp, longLease)
	to.node = startNodeWith(t, config)
	addKeys(t, to.node.rpc(), counters)
	// Long IDs make long replies.
	web.post("/v1/advance", `{"keys":["k"],"ids":["100000000000"]}`).is(`{"failures":[]}`)
	load := startLoad(t, h, newCaller(t, h, to.node.Addr()), respCaller{redisClient(t, redis.Options{Addr: to.resp}), h})

	var flooding sync.WaitGroup
	for _, f := range floods {
		count := f.quick
		if *fullOverload {
			count = f.full
		}
		flooding.Go(func() { f.send(to, count) })
	}
	flooding.Wait()
	must(t, ctx.Err())

	rpc := to.node.rpc()
	testenv.Eventually(t, "a large call gets past the unread replies", func() bool {
		_, err := rpc.Sync(patient(t), &seqdv1.SyncRequest{KeyHashes: make([]uint64, floodKeys)})
		return err == nil
	})
	web.post("/v1/next", `{"key":"web"}`).has(200)
	load.awaitProgress()
	load.stopWithoutFailures()
	peak, limit := to.node.peakBytes(), quickPeak
	if *fullOverload {
		limit = capBytes
	}
	t.Logf("the node's peak was %d MiB", peak>>20)
	if peak > limit && !raceEnabled {
		t.Errorf("that is over %d MiB", limit>>20)
	}
}

type floodTarget struct {
	t          *testing.T
	ctx        context.Context
	node       *node
	http, resp string
	// senders may block until their connections are closed.
	senders *sync.WaitGroup
}

func together(count int, do func()) {
	var all sync.WaitGroup
	for range count {
		all.Go(do)
	}
	all.Wait()
}

// sendRaw requires each connection to be closed, or its reply to begin in one of these ways.
func (to floodTarget) sendRaw(addr string, count int, request []byte, beginnings ...string) {
	together(count, func() {
		conn, err := new(net.Dialer).DialContext(to.ctx, "tcp", addr)
		if err != nil {
			to.t.Error(err)
			return
		}
		context.AfterFunc(to.ctx, func() { _ = conn.Close() })
		to.senders.Go(func() { _, _ = conn.Write(request) })
		got := make([]byte, len("HTTP/1.1 200"))
		_, err = io.ReadFull(conn, got)
		if err == nil && !slices.ContainsFunc(beginnings, func(b string) bool { return bytes.HasPrefix(got, []byte(b)) }) {
			to.t.Errorf("a reply begins with %q", got)
		}
	})
}

func (to floodTarget) encode(m proto.Message) []byte {
	data, err := proto.Marshal(m)
	if err != nil {
		to.t.Error(err)
	}
	return data
}

// dial fixes the window, which keeps gRPC from growing its own buffer to take the replies.
func (to floodTarget) dial() *grpc.ClientConn {
	return to.node.dial(grpc.WithStaticStreamWindowSize(64<<10), grpc.WithDefaultCallOptions(grpc.ForceCodecV2(preEncoded{})))
}

// callInARow stops when the node cuts its one connection off.
func (to floodTarget) callInARow(count int, method string, m proto.Message) {
	conn, request := to.dial(), to.encode(m)
	for answered := true; answered && count > 0; count-- {
		answered = to.callAndIgnore(conn, method, request)
	}
}

// callAndIgnore reports whether the node began to answer.
func (to floodTarget) callAndIgnore(conn *grpc.ClientConn, method string, requests ...[]byte) bool {
	call, err := conn.NewStream(to.ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return false
	}
	to.senders.Go(func() {
		for _, request := range requests {
			_ = call.SendMsg(request) // the node may cut it off
		}
		_ = call.CloseSend()
	})
	header, _ := call.Header()
	return header != nil
}

// preEncoded lets thousands of calls share one request's bytes.
type preEncoded struct{}

func (preEncoded) Name() string                         { return "proto" }
func (preEncoded) Unmarshal(mem.BufferSlice, any) error { return nil }
func (preEncoded) Marshal(v any) (mem.BufferSlice, error) {
	data, _ := v.([]byte)
	return mem.BufferSlice{mem.SliceBuffer(data)}, nil
}

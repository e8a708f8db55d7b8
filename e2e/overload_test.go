//go:build linux

package e2e

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

var fullOverload = flag.Bool("overload", false, "run TestOverload at full size, under a cap of 1 GiB")

// halfSent returns, for each port, the start of a large request.
func halfSent(t *testing.T, size int) (grpc, http, resp []byte) {
	const announced = 15 << 20
	var frames, block bytes.Buffer
	frames.WriteString(http2.ClientPreface)
	framer, fields := http2.NewFramer(&frames, nil), hpack.NewEncoder(&block)
	for _, f := range [][2]string{
		{":method", "POST"}, {":scheme", "http"}, {":path", seqdv1.SequenceService_NextBatch_FullMethodName},
		{":authority", "localhost"}, {"content-type", "application/grpc"},
	} {
		must(t, fields.WriteField(hpack.HeaderField{Name: f[0], Value: f[1]}))
	}
	must(t, framer.WriteSettings())
	must(t, framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true}))
	must(t, framer.WriteData(1, false, []byte{0, 0, announced >> 16, 0, 0}))
	for range size >> 14 {
		must(t, framer.WriteData(1, false, make([]byte, 1<<14)))
	}
	filler := strings.Repeat(" ", size)
	return frames.Bytes(),
		fmt.Appendf(nil, "POST /v1/next HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", announced, filler),
		fmt.Appendf(nil, "*2\r\n$4\r\nINCR\r\n$%d\r\n%s", announced, filler)
}

const (
	capBytes, bytesPerKey = 1 << 30, 12
	manyUsers             = "--users=100000000"
)

// capped has the limits that a node sets itself under the cap. Nothing enforces it, so tests check the peak.
func capped(t *testing.T) local.Config {
	script := filepath.Join(t.TempDir(), "capped")
	must(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nGOMEMLIMIT=%d exec %q \"$@\"\n", capBytes/4*3, binary), 0o700))
	return local.Config{Addr: testenv.FreeAddr(t), Binary: script, ServeArgs: []string{fmt.Sprint("--max-memory=", capBytes/2), manyUsers}}
}

func (n *node) peakBytes() int {
	proc, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.PID()))
	must(n.t, err)
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(proc)[1]))
	must(n.t, err)
	return peak << 10
}

// addKeys gives the node about this many new counters.
func addKeys(t *testing.T, rpc seqdv1.SequenceServiceClient, keys int) {
	batch := &seqdv1.NextBatchRequest{KeyHashes: make([]uint64, 50_000)}
	for ; keys > 0; keys -= len(batch.GetKeyHashes()) {
		for i := range batch.GetKeyHashes() {
			batch.KeyHashes[i] = rand.Uint64()
		}
		// A large request may be cut off with the slow ones.
		if _, err := rpc.NextBatch(patient(t), batch); err != nil && !retryable(err) {
			t.Fatal(err)
		}
	}
}

// The floods take both cores, so no other test runs beside them.
func TestOverload(t *testing.T) {
	t.Run("stalled requests", overloadWithStalledRequests)
	for _, f := range floods {
		t.Run(f.name, func(t *testing.T) { overloadWith(t, 0, f) })
	}
	if *fullOverload {
		t.Run("every flood on full counters", func(t *testing.T) { overloadWith(t, capBytes/2/bytesPerKey, floods...) })
	}
}

func overloadWithStalledRequests(t *testing.T) {
	web, h, respAddr := newHTTPCaller(t), newHistory(t), testenv.FreeAddr(t)
	idle, slow, counterBytes, users := 60, 15, 1<<20, fewUsers
	config := local.Config{Addr: testenv.FreeAddr(t), ServeArgs: []string{"--max-memory=1MiB"}}
	if *fullOverload {
		idle, slow, counterBytes, users, config = 7000, 3000, capBytes/2, manyUsers, capped(t)
	}
	config.ServeArgs = append(config.ServeArgs, startRedis(t, users).flag(), web.flag(), "--resp="+respAddr, longLease)
	n := startNodeWith(t, config)
	identity := n.status().GetNodes()[0].GetId()
	load := startLoad(t, h, newCaller(t, h, n.Addr()), respCaller{redisClient(t, redis.Options{Addr: respAddr}), h})

	rpc, fit := n.rpc(), counterBytes/bytesPerKey
	addKeys(t, rpc, fit)

	var senders sync.WaitGroup
	ports := []string{n.Addr(), web.addr, respAddr}
	var small, large [3][]byte
	small[0], small[1], small[2] = halfSent(t, 0)
	large[0], large[1], large[2] = halfSent(t, 900<<10)
	for i := range idle + slow {
		conn, start := dialTCP(t, ports[i%3]), small[i%3]
		if i >= idle {
			start = large[i%3]
		}
		senders.Go(func() { _, _ = conn.Write(start) }) // the node may cut it off
	}
	senders.Wait()

	huge := strings.Repeat("k", 17<<20)
	if _, err := n.rpc().Next(patient(t), &seqdv1.NextRequest{Key: huge}); status.Code(err) != codes.ResourceExhausted && !retryable(err) {
		t.Errorf("an oversized message got %v", err)
	}
	conn := dialTCP(t, web.addr)
	converse(t, conn, bufio.NewReader(conn), "POST /v1/next HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n", "HTTP/1.1 413")
	conn = dialTCP(t, respAddr)
	converse(t, conn, bufio.NewReader(conn), "*999999999\r\n", "-ERR Protocol error")

	addKeys(t, rpc, 9*fit)
	load.awaitProgress()
	load.stopWithoutFailures()
	web.post("/v1/next", `{"key":"web"}`).has(http.StatusOK)
	if n.status().GetNodes()[0].GetId() != identity {
		t.Error("the node lost its place in the cluster")
	}
	peak := n.peakBytes()
	t.Logf("%d connections and %d keys; the node's peak was %d MiB", idle+slow, 10*fit, peak>>20)
	if *fullOverload && peak > capBytes {
		t.Error("that is over the cap")
	}
}

func TestConnectionsAndStreamsAreCapped(t *testing.T) {
	t.Parallel()
	web := newHTTPCaller(t)
	n, respAddr := startRESPNode(t, web.flag(), "--max-connections=4", "--max-streams=2")
	for addr, refusal := range map[string]string{respAddr: "-ERR max number of clients reached", web.addr: "HTTP/1.1 429"} {
		var held []net.Conn
		for range 4 {
			held = append(held, dialTCP(t, addr))
		}
		extra := dialTCP(t, addr)
		converse(t, extra, bufio.NewReader(extra), "", refusal)
		must(t, held[0].Close())
	}
	testenv.Eventually(t, "a closed connection makes room", func() bool {
		time.Sleep(loadPause)
		return web.answers("/healthz", http.StatusOK)
	})

	rpc := n.rpc()
	for i := range 3 {
		stream, err := rpc.Stream(t.Context())
		must(t, err)
		_ = stream.Send(&seqdv1.StreamRequest{Keys: []string{"k"}})
		if _, err = stream.Recv(); (i == 2) != (status.Code(err) == codes.ResourceExhausted) {
			t.Errorf("stream %d: %v", i, err)
		}
	}
}

// Room that was not given back would fill the budget, and the connection would be closed for it.
func TestLargeCallsGiveTheirRoomBack(t *testing.T) {
	t.Parallel()
	stream, err := startNode(t).rpc().GenerateStream(patient(t))
	must(t, err)
	request := &seqdv1.GenerateStreamRequest{Request: &seqdv1.GenerateRequest{Count: 100_000}}
	for range 100 {
		must(t, stream.Send(request))
		_, err := stream.Recv()
		must(t, err)
	}
}

func TestLargeCallsOnOneConnectionTakeTurns(t *testing.T) {
	t.Parallel()
	rpc, keys := startNode(t).rpc(), []string{strings.Repeat("k", 14<<20)}
	var calls sync.WaitGroup
	for range 6 {
		calls.Go(func() {
			if _, err := rpc.NextBatch(patient(t), &seqdv1.NextBatchRequest{Keys: keys}); status.Code(err) != codes.InvalidArgument {
				t.Errorf("the request was not read to its end: %v", err)
			}
		})
	}
	calls.Wait()
}

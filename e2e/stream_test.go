package e2e

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// openStream returns a stream that the node has answered on, and so knows of.
func openStream(t *testing.T, ctx context.Context, conn *grpc.ClientConn) seqdv1.SequenceService_StreamClient {
	t.Helper()
	stream, err := seqdv1.NewSequenceServiceClient(conn).Stream(ctx)
	must(t, err)
	roundTrip(t, stream, &seqdv1.StreamRequest{Keys: []string{"opening"}, NoWait: true})
	return stream
}

func roundTrip(t *testing.T, stream seqdv1.SequenceService_StreamClient, request *seqdv1.StreamRequest) *seqdv1.StreamResponse {
	t.Helper()
	must(t, stream.Send(request))
	reply, err := stream.Recv()
	must(t, err)
	return reply
}

// takeWithoutWaiting returns 0 for each key that the node cannot answer at once.
func takeWithoutWaiting(t *testing.T, n *node, keys ...string) []int64 {
	t.Helper()
	conn := n.dial()
	defer conn.Close()
	reply := roundTrip(t, openStream(t, patient(t), conn), &seqdv1.StreamRequest{Keys: keys, NoWait: true})
	if reply.GetError() != nil {
		return make([]int64, len(keys))
	}
	return reply.GetIds()
}

// openDeafStream sends large requests and reads no reply, until the node stops taking them.
func openDeafStream(t *testing.T, n *node) {
	t.Helper()
	// A fixed window keeps gRPC from growing its own buffer to take the replies.
	stream := openStream(t, patient(t), n.dial(grpc.WithStaticStreamWindowSize(64<<10)))
	request := &seqdv1.StreamRequest{KeyHashes: make([]uint64, 20_000)}
	var sent atomic.Int64
	var sender sync.WaitGroup
	t.Cleanup(sender.Wait)
	sender.Go(func() {
		for stream.Send(request) == nil {
			sent.Add(1)
		}
	})
	testenv.Eventually(t, "the node stops reading from a client that does not read", func() bool {
		before := sent.Load()
		time.Sleep(time.Second)
		return before > 0 && sent.Load() == before
	})
}

func TestStoppingNodeAnswersEveryStreamRequestThatTookAnID(t *testing.T) {
	t.Parallel()
	// The harness kills a node long before this drain time is over, so no stream may hold it up.
	n, h := startNode(t, "--drain-timeout=10m"), newHistory(t)
	idle := openStream(t, patient(t), n.dial())
	busy := openStream(t, patient(t), n.dial())

	// The tag carries the time at which the request began.
	inFlight := make(chan struct{}, 32)
	ended := make(chan struct{})
	var endedWith error
	var both sync.WaitGroup
	t.Cleanup(both.Wait)
	both.Go(func() {
		for busy.Send(&seqdv1.StreamRequest{Tag: uint64(h.now()), Keys: loadKeys}) == nil {
			select {
			case inFlight <- struct{}{}:
			case <-ended:
			}
		}
	})
	both.Go(func() {
		defer close(ended)
		for {
			var reply *seqdv1.StreamResponse
			if reply, endedWith = busy.Recv(); endedWith != nil {
				return
			}
			h.addBatch(int64(reply.GetTag()), loadKeys, reply.GetIds())
			select {
			case <-inFlight:
			case <-t.Context().Done():
			}
		}
	})
	testenv.Eventually(t, "the stream is busy", func() bool { count, _ := h.issued(loadKeys[0]); return count > 200 })

	n.stop()
	both.Wait()
	if _, err := idle.Recv(); status.Code(err) != codes.Unavailable || status.Code(endedWith) != codes.Unavailable {
		t.Errorf("the idle stream ended with %v and the busy one with %v; want UNAVAILABLE", err, endedWith)
	}

	// An ID that was taken and not delivered would now show as a gap.
	n.start()
	_, err := newRawCaller(h, n).nextBatch(patient(t), loadKeys)
	must(t, err)
	h.requireNoGaps(t)
}

func TestClientThatNeverReadsHoldsUpNeitherOthersNorTheExit(t *testing.T) {
	t.Parallel()
	n, h := startNode(t, "--drain-timeout=2s"), newHistory(t)
	c := newCaller(t, h, n.Addr())
	openDeafStream(t, n)
	startLoad(t, h, c).stopWithoutFailures()

	began := time.Now()
	n.stop()
	if took := time.Since(began); took > 15*time.Second {
		t.Errorf("the node took %v to stop, with a drain time of 2s", took)
	}
	n.start()
	startLoad(t, h, c).stopWithoutFailures()
	h.requireNoGaps(t)
}

func TestARequestWithTooManyKeysLeavesItsStreamOpen(t *testing.T) {
	t.Parallel()
	stream := openStream(t, patient(t), startNode(t).dial())
	reply := roundTrip(t, stream, &seqdv1.StreamRequest{Tag: 300, KeyHashes: make([]uint64, 100_001)})
	if reply.GetTag() != 300 || reply.GetError().GetCode() != "RESOURCE_EXHAUSTED" {
		t.Errorf("got %v", reply)
	}
	if ids := roundTrip(t, stream, &seqdv1.StreamRequest{KeyHashes: make([]uint64, 100_000)}).GetIds(); len(ids) != 100_000 || ids[0] != 1 {
		t.Errorf("got %d IDs, or the refused request took some", len(ids))
	}
}

func TestSecondSignalEndsADrainAtOnce(t *testing.T) {
	t.Parallel()
	n := startNode(t, "--drain-timeout=10m")
	idle := openStream(t, patient(t), n.dial())
	openDeafStream(t, n)
	must(t, n.Signal(syscall.SIGTERM))
	if _, err := idle.Recv(); status.Code(err) != codes.Unavailable {
		t.Fatalf("the idle stream ended with %v", err)
	}
	must(t, n.Signal(syscall.SIGINT))
	testenv.Eventually(t, "the node has ended", func() bool { return !n.Running() })
	requirePhrases(t, n.log(), "second signal")
}

func TestEndedStreamsLeaveNoGoroutines(t *testing.T) {
	t.Parallel()
	const streams = 300
	n := startNode(t)
	conn := n.dial()
	for i := range streams {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		stream := openStream(t, ctx, conn)
		if i%2 == 0 {
			must(t, stream.CloseSend())
			if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
				t.Errorf("a stream that the client closed ended with %v", err)
			}
		}
		cancel()
	}
	if count := n.quitAndCountGoroutines(); count > streams/3 {
		t.Errorf("%d goroutines after %d streams had ended", count, streams)
	}
}

// A gRPC server by default sends GOAWAY at the third ping that comes too soon after another.
func TestIdleStreamIsNotBannedForItsPings(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("waits for four pings")
	}
	// No grpc-go client can ping more often than this, so it covers seqd's own.
	const interval = 10 * time.Second
	conn := startNode(t).dial(grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: interval, Timeout: patience, PermitWithoutStream: true}))
	stream := openStream(t, t.Context(), conn)

	ctx, cancel := context.WithTimeout(t.Context(), 4*interval+3*time.Second)
	defer cancel()
	if conn.WaitForStateChange(ctx, connectivity.Ready) {
		t.Fatalf("the connection became %v", conn.GetState())
	}
	if ids := roundTrip(t, stream, &seqdv1.StreamRequest{Keys: []string{"k"}}).GetIds(); len(ids) != 1 || ids[0] != 1 {
		t.Errorf("got %v, want [1]", ids)
	}
}

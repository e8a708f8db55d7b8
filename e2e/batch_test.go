package e2e

import (
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/client"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func TestCountsAcrossStepsAreDisjointAndUnderTheStoredCeiling(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, start func(...string) *node) {
		n, h := start("--step=10"), newHistory(t)
		c := newCaller(t, h, n.Addr())
		var callers sync.WaitGroup
		for _, d := range []door{c, c, newRawCaller(h, n), newRawCaller(h, n)} {
			ctx := patient(t)
			callers.Go(func() {
				for _, count := range []int{9, 10, 11, 35, 1, 1000, 100_000} {
					if _, err := d.next(ctx, "k", count); err != nil {
						t.Errorf("count %d: %v", count, err)
					}
				}
			})
		}
		callers.Wait()
		h.requireNoGaps(t)

		// Only the stored ceiling survives this, and the history requires the next ID to be higher.
		n.Kill()
		n.start()
		c.take("k", 1)
	})
}

func TestRepeatedKeyInABatchGetsIncreasingIDs(t *testing.T) {
	t.Parallel()
	n, h := startNode(t, "--step=10"), newHistory(t)
	for name, d := range map[string]door{"client": newCaller(t, h, n.Addr()), "raw": newRawCaller(h, n)} {
		// Long enough to meet the ceiling several times on the way.
		ids, err := d.nextBatch(patient(t), slices.Repeat([]string{name + ":a", name + ":b"}, 2000))
		must(t, err)
		if len(ids) != 4000 {
			t.Fatalf("%s: got %d IDs", name, len(ids))
		}
		for i, id := range ids {
			if id != int64(i/2+1) {
				t.Fatalf("%s: position %d got ID %d", name, i, id)
			}
		}
	}
}

func TestBadRequestsAreRefusedAndTakeNoID(t *testing.T) {
	t.Parallel()
	n, h := startNode(t), newHistory(t)
	rpc, c, ctx := n.rpc(), newCaller(t, h, n.Addr()), patient(t)

	for count, want := range map[int64]codes.Code{
		-1:            codes.InvalidArgument,
		math.MinInt64: codes.InvalidArgument,
		100_001:       codes.ResourceExhausted,
		1 << 32:       codes.ResourceExhausted,
		1<<32 + 1:     codes.ResourceExhausted,
		math.MaxInt64: codes.ResourceExhausted,
	} {
		if _, err := rpc.Next(ctx, &seqdv1.NextRequest{Key: "k", Count: count}); status.Code(err) != want {
			t.Errorf("count %d: got %v, want %v", count, err, want)
		}
	}
	for count, want := range map[int]error{-1: client.ErrInvalid, 100_001: client.ErrLimit, math.MaxInt: client.ErrLimit} {
		if _, err := c.next(ctx, "k", count); !errors.Is(err, want) {
			t.Errorf("count %d through the client: got %v, want %v", count, err, want)
		}
	}
	for name, request := range map[string]*seqdv1.NextBatchRequest{
		"an empty key":    {Keys: []string{"k", ""}},
		"a long key":      {Keys: []string{"k", strings.Repeat("x", 513)}},
		"keys and hashes": {Keys: []string{"k"}, KeyHashes: []uint64{1}},
		"too many keys":   {Keys: slices.Repeat([]string{"k"}, 100_001)},
	} {
		if _, err := rpc.NextBatch(ctx, request); status.Code(err) != codes.InvalidArgument && status.Code(err) != codes.ResourceExhausted {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}

	reply, err := rpc.Next(ctx, &seqdv1.NextRequest{Key: "k", Count: 0})
	if err != nil || reply.GetId() != 1 || reply.GetCount() != 1 {
		t.Errorf("count 0: got %v, %v; want the one ID 1", reply, err)
	}
	if id := c.take("k", 1); id != 2 {
		t.Errorf("got ID %d, want 2", id)
	}
}

func TestAStockClientGetsAReplyFullOfFailures(t *testing.T) {
	t.Parallel()
	conn, err := grpc.NewClient("passthrough:///"+startNode(t).Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	keys := numberedKeys("unheld", 0, 100_000)
	reply, err := seqdv1.NewSequenceServiceClient(conn).Commit(patient(t), &seqdv1.CommitRequest{Keys: keys, Ids: slices.Repeat([]int64{1}, len(keys))})
	must(t, err)
	if failures := reply.GetFailures(); len(failures) != len(keys) || failures[len(keys)-1].GetCode() != "ABORTED" {
		t.Errorf("%d of %d keys failed, or the last with another code than ABORTED", len(failures), len(keys))
	}
}

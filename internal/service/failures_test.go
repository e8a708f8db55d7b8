package service

import (
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/allocator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func TestEveryReplyFitsAStockClient(t *testing.T) {
	long := strings.Repeat("why ", 100)
	explain := func(o allocator.Outcome) error {
		if o == allocator.NotHeld {
			return status.Error(codes.Aborted, "a late kind")
		}
		return status.Error(codes.ResourceExhausted, long) // the code with the longest name
	}
	for _, failed := range []int{2, MaxKeys / 2, MaxKeys} {
		outcomes := slices.Repeat([]allocator.Outcome{allocator.Jumped}, MaxKeys)
		stream := &seqdv1.StreamResponse{Tag: math.MaxUint64, RoutesVersion: 1, Ids: make([]int64, MaxKeys)}
		sync := &seqdv1.SyncResponse{Results: slices.Repeat([]*seqdv1.SyncResult{{}}, MaxKeys)}
		for i := range outcomes {
			if i >= MaxKeys-failed {
				outcomes[i] = allocator.HoldsFull
				continue
			}
			stream.Ids[i], stream.Jumped = math.MaxInt64, append(stream.Jumped, uint32(i))
			sync.Results[i] = &seqdv1.SyncResult{State: seqdv1.State_STATE_BEHIND, Max: math.MaxInt64, Settled: math.MaxInt64, Exact: true}
		}
		outcomes[MaxKeys-1] = allocator.NotHeld
		failures := listFailures(outcomes, explain)
		stream.Failures, sync.Failures = failures, failures
		if size := max(proto.Size(stream), proto.Size(sync)); size > 4<<20 || len(failures) != failed {
			t.Fatalf("%d of %d failures are listed, in %d bytes", len(failures), failed, size)
		}
		for i, f := range failures[:failed-1] {
			if int(f.GetIndex()) != MaxKeys-failed+i || f.GetCode() != "RESOURCE_EXHAUSTED" || i < 100 && f.GetMessage() != long {
				t.Fatalf("failure %d of %d is %v", i, failed, f)
			}
		}
		if last := failures[failed-1]; last.GetCode() != "ABORTED" || last.GetMessage() != "a late kind" {
			t.Errorf("the first failure of its kind is %v", last)
		}
	}
}

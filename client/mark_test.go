package client

import (
	"slices"
	"testing"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func TestAMarkStaysWithItsIDWhenRepeatsAreOrdered(t *testing.T) {
	ids := []int64{mark(900), 8, 7}
	orderRepeats([]uint64{1, 1, 1}, ids)
	if want := []int64{7, 8, mark(900)}; !slices.Equal(ids, want) {
		t.Errorf("got %v, want %v", ids, want)
	}
}

func TestAMarkBeyondTheReplyIsAnError(t *testing.T) {
	if r := markedReply(&node{}, 1, &seqdv1.StreamResponse{Ids: []int64{5}, Jumped: []uint32{1}}); r.err == nil {
		t.Errorf("got %v", r.values)
	}
}

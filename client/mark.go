package client

import (
	"fmt"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Inside the client an ID that jumped is marked by its sign. IDs are positive, so the mark goes with its ID
// through folding, splitting and retries, and takes no memory. No exported call returns a marked ID.

func mark(id int64) int64 { return -unmark(id) }

func unmark(id int64) int64 { return max(id, -id) }

func unmarkAll(ids []int64) {
	for i, id := range ids {
		if id < 0 {
			ids[i] = -id
		}
	}
}

func idOf(marked int64) ID { return ID{Value: unmark(marked), Jumped: marked < 0} }

// markedReply is newReply for IDs.
func markedReply(from *node, keys int, resp *seqdv1.StreamResponse) reply[int64] {
	ids := resp.GetIds()
	for _, at := range resp.GetJumped() {
		if int64(at) >= int64(len(ids)) {
			return reply[int64]{err: fmt.Errorf("seqd: %s marked ID %d of only %d as jumped", from.addr, at, len(ids))}
		}
		ids[at] = mark(ids[at])
	}
	return newReply(from, keys, ids, resp.GetFailures())
}

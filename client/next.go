package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Next takes the next ID of key, which is 1 to 512 bytes. The ID is larger than any that was
// returned for the key, to any client, before the call began.
func (c *Client) Next(ctx context.Context, key string) (int64, error) {
	id, err := c.next(ctx, key)
	return unmark(id), err
}

// next returns a marked ID, as nextN and nextBatch do.
func (c *Client) next(ctx context.Context, key string) (int64, error) {
	hash, err := hashKey(key)
	if err != nil {
		return 0, err
	}
	return fold(call{client: c, ctx: ctx}, hash, 0, func(to *lanes, retry bool) *lane[int64] { return to.next.choose(retry) })
}

// NextN takes count consecutive IDs of key, at most 100,000, and returns the first.
func (c *Client) NextN(ctx context.Context, key string, count int) (first int64, err error) {
	first, err = c.nextN(ctx, key, count)
	return unmark(first), err
}

func (c *Client) nextN(ctx context.Context, key string, count int) (int64, error) {
	hash, err := hashKey(key)
	switch {
	case err != nil:
		return 0, err
	case count < 1:
		return 0, fmt.Errorf("%w: count is %d; it must be at least 1", ErrInvalid, count)
	case count > maxBatch:
		return 0, fmt.Errorf("%w: count is %d; take at most %d IDs at a time", ErrLimit, count, maxBatch)
	case count == 1:
		return c.next(ctx, key)
	}
	req := &seqdv1.NextRequest{KeyHash: &hash, Count: int64(count)}
	resp, err := persist(ctx, c, func(ctx context.Context) (*seqdv1.NextResponse, error) {
		via, err := c.pick(c.routes.Load().lookup(hash).owner)
		if err != nil {
			return nil, err
		}
		return unary(ctx, via, via.sequence.Next, req)
	})
	if resp.GetJumped() {
		return mark(resp.GetId()), err
	}
	return resp.GetId(), err
}

// NextBatch takes one ID for each of at most 100,000 keys. A key that repeats gets increasing IDs.
//
// A batch is not atomic. If some keys fail, their IDs are 0, the others are good, and the error is
// a [*BatchError]. Any other error means that nothing was sent.
func (c *Client) NextBatch(ctx context.Context, keys []string) ([]int64, error) {
	ids, err := c.nextBatch(ctx, keys)
	unmarkAll(ids)
	return ids, err
}

func (c *Client) nextBatch(ctx context.Context, keys []string) ([]int64, error) {
	hashes, err := hashKeys(keys)
	if err != nil {
		return nil, err
	}
	ids, retried, err := runSplit(call{client: c, ctx: ctx}, hashes, nil, nextKeys)
	if retried {
		orderRepeats(hashes, ids)
	}
	return ids, err
}

func nextKeys(ctx context.Context, via *node, hashes []uint64, _ []int64) reply[int64] {
	return take(ctx, via, &seqdv1.StreamRequest{KeyHashes: hashes})
}

// take makes one attempt at a request that is a single caller's.
func take(ctx context.Context, via *node, req *seqdv1.StreamRequest) reply[int64] {
	// The node must give up before the caller does, or the IDs of the other keys would be lost.
	wait := nodeWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	req.TimeoutMs = uint32(max(wait/time.Millisecond, 1))
	replies := make(chan reply[int64], 1)
	withdraw := via.nextPatient().send(req, func(r reply[int64]) { replies <- r })
	select {
	case r := <-replies:
		return r
	case <-ctx.Done():
		withdraw()
		return reply[int64]{err: via.transient(noAnswer)}
	}
}

// orderRepeats sorts the IDs of each repeated key. They are out of order when a later place was
// answered and an earlier one had to be sent again. All were taken during this call, so any of
// them may stand in any place.
func orderRepeats(hashes []uint64, ids []int64) {
	taken := make(map[uint64][]int64, len(hashes))
	for i, id := range ids {
		if id != 0 {
			taken[hashes[i]] = append(taken[hashes[i]], id)
		}
	}
	for _, list := range taken {
		slices.SortFunc(list, func(a, b int64) int { return cmp.Compare(unmark(a), unmark(b)) })
	}
	for i, hash := range hashes {
		if ids[i] != 0 {
			ids[i], taken[hash] = taken[hash][0], taken[hash][1:]
		}
	}
}

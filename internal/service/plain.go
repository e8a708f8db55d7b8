package service

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/seqd/seqd/allocator"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// HashKey checks a key and hashes it as router.Hash does, for a door that has no strings.
func HashKey(key []byte) (uint64, error) {
	if len(key) == 0 || len(key) > maxKeyBytes {
		return 0, invalid("the key has %d bytes: a key has 1 to %d", len(key), maxKeyBytes)
	}
	return xxhash.Sum64(key), nil
}

// Do answers a batch, for a door that has no protobuf messages. The caller releases the call.
func (s *Service) Do(ctx context.Context, b allocator.Batch, timeout time.Duration) (*Call, error) {
	c := s.newCall()
	c.batch = b
	if err := c.start(ctx, ""); err != nil {
		return nil, err
	}
	if c.Waits() {
		c.Finish(ctx, timeout)
	}
	return c, nil
}

// Answer returns the ID of the key at a position, or why it has none.
func (c *Call) Answer(i int) (int64, error) {
	if o := c.result.Outcomes[i]; !o.OK() {
		return 0, c.explain(o)
	}
	return c.result.IDs[i], nil
}

// Synced returns what a batch of allocator.Sync says to readers with these cursors.
func (c *Call) Synced(cursors []int64) []*seqdv1.SyncResult { return c.synced(cursors).GetResults() }

// CheckTaking checks a request for one key's IDs, so that it cannot fail a batch that it joins. It returns the
// key's entry in the batch's IDs, by which a repeat is known through any door.
func CheckTaking(count int64, hold time.Duration, idempotencyKey string) (int64, error) {
	b := allocator.Batch{Op: allocator.Next, Hashes: []uint64{0}, Count: count, Hold: hold}
	if err := check(&b); err != nil || idempotencyKey == "" {
		return 0, err
	}
	if err := tag(&b, idempotencyKey); err != nil {
		return 0, err
	}
	return b.IDs[0], nil
}

package client

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/seqd/seqd/limit"
)

// A node sees only hashes, and refuses a bad request whole. So each call is checked here, before
// it can spoil a batch that it shares with others.
const (
	maxKeyBytes = limit.KeyBytes
	maxBatch    = limit.Batch
	maxHold     = limit.Hold
	maxWait     = limit.Wait
)

func validKey(key string) bool { return len(key) >= 1 && len(key) <= maxKeyBytes }

func hashKey(key string) (uint64, error) {
	if !validKey(key) {
		return 0, fmt.Errorf("%w: the key has %d bytes; it must have 1 to %d", ErrInvalid, len(key), maxKeyBytes)
	}
	return xxhash.Sum64String(key), nil
}

func hashWithCursor(key string, cursor int64) (uint64, error) {
	if cursor < 0 {
		return 0, fmt.Errorf("%w: the cursor is %d; it must not be negative", ErrInvalid, cursor)
	}
	return hashKey(key)
}

func hashKeys(keys []string) ([]uint64, error) {
	if len(keys) > maxBatch {
		return nil, fmt.Errorf("%w: the batch has %d keys; split it into batches of at most %d", ErrLimit, len(keys), maxBatch)
	}
	hashes := make([]uint64, len(keys))
	for i, key := range keys {
		if !validKey(key) {
			return nil, fmt.Errorf("%w: the key at index %d has %d bytes; it must have 1 to %d", ErrInvalid, i, len(key), maxKeyBytes)
		}
		hashes[i] = xxhash.Sum64String(key)
	}
	return hashes, nil
}

// checkIDs checks the cursors or IDs that go with a batch of keys.
func checkIDs(noun string, ids []int64, keys int) error {
	if len(ids) != keys {
		return fmt.Errorf("%w: %d keys but %d %ss; give one for each key", ErrInvalid, keys, len(ids), noun)
	}
	for i, id := range ids {
		if id < 0 {
			return fmt.Errorf("%w: the %s at index %d is %d; it must not be negative", ErrInvalid, noun, i, id)
		}
	}
	return nil
}

package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/limit"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// MaxRequestBytes is the size of the largest request on any door.
	MaxRequestBytes = 16 << 20

	// MaxKeys is how many keys one call may name.
	MaxKeys = limit.Batch
	// MaxCount is how many IDs one call may take for a key or from a generator.
	MaxCount = limit.Batch

	maxKeyBytes = limit.KeyBytes
	maxHold     = limit.Hold

	defaultWait = 15 * time.Second // outlasts a recovery
	maxWait     = limit.Wait
)

func (s *Service) overloaded() error {
	return status.Errorf(codes.ResourceExhausted, "too many calls are waiting: the limit is %d keys; see --max-waiting", s.cfg.MaxWaiting)
}

// allow asks whether the caller may run a batch. Ending a hold is free, or a writer at its rate limit
// would keep readers waiting.
func allow(ctx context.Context, b *allocator.Batch) error {
	keys := int64(len(b.Hashes))
	switch b.Op {
	case allocator.Sync:
		return access.Allow(ctx, access.Read, keys)
	case allocator.Next:
		return access.Allow(ctx, access.Write, keys)
	case allocator.Commit, allocator.Abort:
		return access.Allow(ctx, access.Write, 0)
	default:
		return access.Allow(ctx, access.Admin, 0)
	}
}

// timeoutOf returns the time that a call has left, or 0 if it has no deadline.
func timeoutOf(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return 0
}

// patience returns how long a call may wait. It leaves time for the reply to arrive, since the caller
// wants what did succeed, or else the reason. A timeout of zero means the default.
func patience(timeout time.Duration) time.Duration {
	timeout = cmp.Or(timeout, defaultWait)
	return min(timeout-min(timeout/10, 250*time.Millisecond), maxWait)
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

type sizeError struct{ status *status.Status }

func (e *sizeError) Error() string              { return e.status.String() }
func (e *sizeError) GRPCStatus() *status.Status { return e.status }

// TooLarge refuses a request for its size. Its code is that of a busy node, but a retry cannot help.
func TooLarge(format string, args ...any) error {
	return &sizeError{status.Newf(codes.ResourceExhausted, format, args...)}
}

// IsTooLarge reports whether an error came from TooLarge.
func IsTooLarge(err error) bool { return errors.As(err, new(*sizeError)) }

func checkKeyCount(n int) error {
	if n > MaxKeys {
		return TooLarge("%d keys in one call: the limit is %d", n, MaxKeys)
	}
	return nil
}

// CheckListed refuses a request that a door has not decoded, by the length of its longest list. A door
// that is not open yet may call it on a nil Service.
func (s *Service) CheckListed(request proto.Message, items int) error {
	err := checkKeyCount(items)
	if err == nil || s == nil {
		return err
	}
	switch request.(type) {
	case *seqdv1.NextBatchRequest, *seqdv1.StreamRequest:
		return s.meter.refuse(allocator.Next, err)
	case *seqdv1.SyncRequest:
		return s.meter.refuse(allocator.Sync, err)
	case *seqdv1.CommitRequest:
		return s.meter.refuse(allocator.Commit, err)
	case *seqdv1.AdvanceRequest:
		return s.meter.refuse(allocator.Advance, err)
	}
	return err
}

func checkCount(count int64) error {
	if count < 1 {
		return invalid("count is %d: it must be 1 to %d", count, MaxCount)
	}
	if count > MaxCount {
		return TooLarge("count is %d: the limit is %d", count, MaxCount)
	}
	return nil
}

// check refuses a batch that the allocator must not see.
func check(b *allocator.Batch) error {
	if len(b.IDs) > 0 || b.Op != allocator.Next && b.Op != allocator.Sync {
		if err := checkIDs("ids", b.IDs, len(b.Hashes)); err != nil {
			return err
		}
	}
	switch b.Op {
	case allocator.Next:
		if err := checkCount(b.Count); err != nil {
			return err
		}
		if b.Hold < 0 || b.Hold > maxHold {
			return invalid("hold_ms is %d: it must be 0 to %d", b.Hold.Milliseconds(), maxHold.Milliseconds())
		}
	case allocator.Sync, allocator.Advance, allocator.Commit, allocator.Abort:
	default:
		return invalid("unknown operation %d", b.Op)
	}
	return checkKeyCount(len(b.Hashes))
}

func checkIDs(field string, ids []int64, keys int) error {
	if len(ids) != keys {
		return invalid("%d keys and %d %s: there must be one for each key", keys, len(ids), field)
	}
	for i, id := range ids {
		if id < 0 {
			return invalid("%s[%d] is %d: it must not be negative", field, i, id)
		}
	}
	return nil
}

func checkAdvance(ids []int64, horizon, most int64) error {
	for i, id := range ids {
		if id > horizon {
			return invalid("ids[%d] is %d: no ID may pass the horizon, the Unix time in microseconds (%d)", i, id, horizon)
		}
		if id > most {
			return invalid("ids[%d] is %d: the limit is %d; if it is no mistake, raise --max-advance", i, id, most)
		}
	}
	return nil
}

package e2e

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/client"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// door is a way to call seqd. Every answer that comes through it goes into a history.
type door interface {
	next(ctx context.Context, key string, count int) (first int64, err error)
	nextBatch(ctx context.Context, keys []string) ([]int64, error)
	max(ctx context.Context, key string) (int64, error)
}

// caller is the door of the Go client, which routes and retries.
type caller struct {
	t       *testing.T
	history *history
	client  *client.Client
}

func newCaller(t *testing.T, h *history, addrs string) *caller {
	t.Helper()
	c, err := client.New(addrs, client.WithTimeout(patience))
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return &caller{t, h, c}
}

func (c *caller) next(ctx context.Context, key string, count int) (first int64, err error) {
	began := c.history.now()
	if count == 1 {
		first, err = c.client.Next(ctx, key)
	} else {
		first, err = c.client.NextN(ctx, key, count)
	}
	if err == nil {
		c.history.addIDs(began, key, first, int64(count))
	}
	return first, err
}

func (c *caller) nextBatch(ctx context.Context, keys []string) ([]int64, error) {
	began := c.history.now()
	ids, err := c.client.NextBatch(ctx, keys)
	c.history.addBatch(began, keys, ids)
	return ids, err
}

func (c *caller) max(ctx context.Context, key string) (int64, error) {
	began := c.history.now()
	highest, err := c.client.Max(ctx, key)
	if err == nil {
		c.history.addMax(began, key, highest)
	}
	return highest, err
}

// take returns the first of count IDs, or fails the test.
func (c *caller) take(key string, count int) int64 {
	c.t.Helper()
	first, err := c.next(c.t.Context(), key, count)
	must(c.t, err)
	return first
}

func (c *caller) sync(key string, cursor int64) client.SyncResult {
	c.t.Helper()
	began := c.history.now()
	result, err := c.client.Sync(c.t.Context(), key, cursor)
	must(c.t, err)
	c.history.addMax(began, key, result.Max)
	return result
}

// rawCaller is the door of plain unary gRPC, which always asks the same node.
type rawCaller struct {
	history *history
	rpc     seqdv1.SequenceServiceClient
}

func newRawCaller(h *history, n *node) *rawCaller {
	n.t.Helper()
	return &rawCaller{h, n.rpc()}
}

func (c *rawCaller) next(ctx context.Context, key string, count int) (int64, error) {
	began := c.history.now()
	reply, err := c.rpc.Next(ctx, &seqdv1.NextRequest{Key: key, Count: int64(count)})
	if err == nil {
		c.history.addIDs(began, key, reply.GetId(), int64(reply.GetCount()))
	}
	return reply.GetId(), err
}

func (c *rawCaller) nextBatch(ctx context.Context, keys []string) ([]int64, error) {
	began := c.history.now()
	reply, err := c.rpc.NextBatch(ctx, &seqdv1.NextBatchRequest{Keys: keys})
	if err != nil {
		return nil, err
	}
	c.history.addBatch(began, keys, reply.GetIds())
	return reply.GetIds(), firstFailure(reply.GetFailures())
}

func (c *rawCaller) max(ctx context.Context, key string) (int64, error) {
	began := c.history.now()
	reply, err := c.rpc.Sync(ctx, &seqdv1.SyncRequest{Keys: []string{key}})
	if err == nil {
		err = firstFailure(reply.GetFailures())
	}
	if err != nil {
		return 0, err
	}
	highest := reply.GetResults()[0].GetMax()
	c.history.addMax(began, key, highest)
	return highest, nil
}

func (c *rawCaller) settled(ctx context.Context, key string) (int64, error) {
	reply, err := c.rpc.Sync(ctx, &seqdv1.SyncRequest{Keys: []string{key}})
	if err = cmp.Or(err, firstFailure(reply.GetFailures())); err != nil {
		return 0, err
	}
	return reply.GetResults()[0].GetSettled(), nil
}

func firstFailure(failures []*seqdv1.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	var code codes.Code
	if err := code.UnmarshalJSON([]byte(strconv.Quote(failures[0].GetCode()))); err != nil {
		return err
	}
	return status.Error(code, failures[0].GetMessage())
}

// retryable reports whether err is one that an outage may cause.
func retryable(err error) bool {
	return errors.Is(err, client.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) ||
		status.Code(err) == codes.Unavailable || status.Code(err) == codes.DeadlineExceeded
}

package client

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// GenerateOption names the shard, which a generator needs if its layout has a shard field.
type GenerateOption func(*globalOrder)

// InShard asks for IDs of the shard with this number.
func InShard(shard int64) GenerateOption { return func(o *globalOrder) { o.shard = &shard } }

// InShardOf asks for IDs of the shard that a key falls in: its XXH64, modulo the number of shards.
func InShardOf(key string) GenerateOption { return func(o *globalOrder) { o.shardKey = &key } }

// Generated is a batch of global IDs. One of IDs and UUIDs is filled.
type Generated struct {
	IDs   []int64
	UUIDs []string
	// Fallback says that the UUIDs stand in for numbers, because of a clock fault or the rate limit.
	Fallback bool
	// Ordered says that the generator is an ordered one, whose IDs increase strictly within a shard.
	Ordered bool
}

// Generate returns one ID of the named generator, or of "default" if the name is empty. It never
// accepts a fallback on UUIDs, but tries for a number until its deadline. Each call costs a request:
// for many IDs, use a [Pool] or [Client.GenerateBatch].
func (c *Client) Generate(ctx context.Context, name string, opts ...GenerateOption) (int64, error) {
	o := newGlobalOrder(name, opts)
	resp, err := persist(ctx, c, func(ctx context.Context) (*seqdv1.GenerateResponse, error) { return o.numbers(ctx, c, 1) })
	if err != nil {
		return 0, err
	}
	return resp.GetIds()[0], nil
}

// GenerateBatch returns 1 to 100,000 IDs of the named generator. They are UUIDs if it is of that kind,
// or has fallen back on them.
func (c *Client) GenerateBatch(ctx context.Context, name string, count int, opts ...GenerateOption) (Generated, error) {
	if count < 1 {
		return Generated{}, fmt.Errorf("%w: the count is %d; it must be at least 1", ErrInvalid, count)
	}
	if count > maxBatch {
		return Generated{}, fmt.Errorf("%w: the count is %d; take at most %d at a time", ErrLimit, count, maxBatch)
	}
	o, part := newGlobalOrder(name, opts), count
	var ids []int64
	var ordered bool
	return persist(ctx, c, func(ctx context.Context) (Generated, error) {
		for len(ids) < count {
			began := time.Now()
			resp, err := o.ask(ctx, c, min(part, count-len(ids)))
			switch {
			case err != nil:
				// A narrow layout may never make this many within one attempt.
				if time.Since(began) > stallAfter/2 {
					part = (part + 3) / 4
				}
				return Generated{}, err
			case len(resp.GetUuids()) == count:
				return Generated{UUIDs: resp.GetUuids(), Fallback: resp.GetFallback()}, nil
			case len(resp.GetUuids()) > 0:
				ids, part = nil, count
			case ids == nil:
				ids = resp.GetIds()
			default:
				ids = append(ids, resp.GetIds()...)
			}
			ordered = resp.GetOrdered()
		}
		return Generated{IDs: ids, Ordered: ordered}, nil
	})
}

// A globalOrder is what a call asks of a generator, beside the number of IDs.
type globalOrder struct {
	name     string
	shard    *int64
	shardKey *string
}

func newGlobalOrder(name string, opts []GenerateOption) *globalOrder {
	o := &globalOrder{name: name}
	for _, opt := range opts {
		opt(o)
	}
	return o
}

// ask makes one attempt, at any node.
func (o *globalOrder) ask(ctx context.Context, c *Client, count int) (*seqdv1.GenerateResponse, error) {
	req := &seqdv1.GenerateRequest{Name: o.name, Count: int64(count), Shard: o.shard}
	if o.shardKey != nil {
		req.ShardKey = *o.shardKey
		if _, err := hashKey(req.GetShardKey()); err != nil {
			return nil, err
		}
	}
	if err := checkText(req.GetName(), req.GetShardKey()); err != nil {
		return nil, err
	}
	via, err := c.pick(nil)
	if err != nil {
		return nil, err
	}
	resp, err := unary(ctx, via, via.sequence.Generate, req)
	if err != nil {
		return nil, unknownIsInvalid(err)
	}
	if ids, uuids := len(resp.GetIds()), len(resp.GetUuids()); ids+uuids != count || ids > 0 && uuids > 0 {
		return nil, fmt.Errorf("seqd: %s answered a call for %d IDs with %d numbers and %d UUIDs", via.addr, count, ids, uuids)
	}
	return resp, nil
}

// numbers is ask for a caller who has no use for UUIDs.
func (o *globalOrder) numbers(ctx context.Context, c *Client, count int) (*seqdv1.GenerateResponse, error) {
	resp, err := o.ask(ctx, c, count)
	switch {
	case resp.GetFallback():
		return nil, transientError("a clock fault or the rate limit has made the generator fall back on UUIDs, which only GenerateBatch returns")
	case len(resp.GetUuids()) > 0:
		return nil, fmt.Errorf("%w: generator %q makes UUIDs; take them with GenerateBatch", ErrInvalid, o.name)
	}
	return resp, err
}

// checkText catches what gRPC would fail to encode, with an error that looks worth a retry.
func checkText(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("%w: a generator's name and a shard key must be UTF-8", ErrInvalid)
		}
	}
	return nil
}

func unknownIsInvalid(err error) error {
	if s := status.Convert(errors.Unwrap(err)); s.Code() == codes.NotFound {
		return unknownError{s}
	}
	return err
}

// unknownError is an ErrInvalid that keeps its gRPC status, which tells an unknown generator from a bad argument.
type unknownError struct{ status *status.Status }

func (e unknownError) Error() string              { return ErrInvalid.Error() + ": " + e.status.Message() }
func (e unknownError) Unwrap() error              { return ErrInvalid }
func (e unknownError) GRPCStatus() *status.Status { return e.status }

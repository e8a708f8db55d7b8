package client_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/seqdtest"
)

// The callers run at once, so that marked and plain calls, and keys that jump and keys that do not, share batches.
func TestExactlyTheFirstIDAfterACrashHasJumped(t *testing.T) {
	t.Parallel()
	node, ctx := seqdtest.Start(t, seqd.Config{}), t.Context()
	c, m := node.Client(), node.Client().Marked()
	plain := func(id int64, err error) (client.ID, error) { return client.ID{Value: id}, err }
	calls := []struct {
		name  string
		marks bool
		count int64
		take  func(key string) (client.ID, error)
	}{
		{"marked Next", true, 1, func(key string) (client.ID, error) { return m.Next(ctx, key) }},
		{"marked NextN of 1", true, 1, func(key string) (client.ID, error) { return m.NextN(ctx, key, 1) }},
		{"marked NextN", true, 3, func(key string) (client.ID, error) { return m.NextN(ctx, key, 3) }},
		{"marked Write", true, 1, func(key string) (client.ID, error) {
			return m.Write(ctx, key, func(context.Context, client.ID) error { return nil })
		}},
		{"Next", false, 1, func(key string) (client.ID, error) { return plain(c.Next(ctx, key)) }},
		{"NextN", false, 3, func(key string) (client.ID, error) { return plain(c.NextN(ctx, key, 3)) }},
		{"NextBatch", false, 1, func(key string) (client.ID, error) {
			ids, err := c.NextBatch(ctx, []string{key})
			return plain(ids[0], err)
		}},
		{"Write", false, 1, func(key string) (stored client.ID, err error) {
			id, err := c.Write(ctx, key, func(_ context.Context, id int64) error { stored.Value = id; return nil })
			if id != stored.Value {
				t.Errorf("Write stored %d and returned %d", stored.Value, id)
			}
			return stored, err
		}},
		{"WriteBatch", false, 1, func(key string) (client.ID, error) {
			ids, err := c.WriteBatch(ctx, []string{key}, func(context.Context, []string, []int64) error { return nil })
			return plain(ids[0], err)
		}},
	}
	keys := manyKeys(40 * len(calls))
	_, err := c.NextBatch(ctx, keys)
	check(err)
	node.Crash()
	var callers sync.WaitGroup
	for i, key := range keys {
		callers.Go(func() {
			call := calls[i%len(calls)]
			first, err := call.take(key)
			if err != nil || first.Value < 2 || first.Jumped != call.marks {
				t.Errorf("%s after the crash: %+v, %v", call.name, first, err)
			}
			if next, err := call.take(key); err != nil || next != (client.ID{Value: first.Value + call.count}) {
				t.Errorf("%s after %+v: %+v, %v", call.name, first, next, err)
			}
		})
	}
	callers.Wait()
}

func jumps(ids []client.ID) (jumped []bool) {
	for _, id := range ids {
		jumped = append(jumped, id.Jumped)
	}
	return jumped
}

func TestABatchMarksEachIDThatJumped(t *testing.T) {
	t.Parallel()
	node, ctx := seqdtest.Start(t, seqd.Config{}), t.Context()
	m := node.Client().Marked()
	ids, err := m.NextBatch(ctx, []string{"a", "b", "c"})
	if want := slices.Repeat([]client.ID{{Value: 1}}, 3); err != nil || !slices.Equal(ids, want) {
		t.Fatalf("new keys: %v, %v", ids, err)
	}
	node.Crash()
	_, err = m.Next(ctx, "b")
	check(err)
	ids, err = m.NextBatch(ctx, []string{"a", "b", "a", "c"})
	if err != nil || !slices.Equal(jumps(ids), []bool{true, false, false, true}) || ids[2].Value != ids[0].Value+1 {
		t.Errorf("got %v, %v", ids, err)
	}
	if ids, err := m.NextBatch(ctx, []string{""}); ids != nil || !errors.Is(err, client.ErrInvalid) {
		t.Errorf("an empty key: %v, %v", ids, err)
	}
}

func TestARenumberedWriteIsToldOfTheJump(t *testing.T) {
	t.Parallel()
	node := seqdtest.Start(t, seqd.Config{ClientOptions: []client.Option{client.WithHold(time.Minute)}})
	m, ctx := node.Client().Marked(), t.Context()
	var stored []client.ID
	id, err := m.Write(ctx, "a", func(_ context.Context, id client.ID) error {
		if stored = append(stored, id); len(stored) == 1 {
			node.Crash()
		}
		return nil
	})
	if err != nil || !slices.Equal(jumps(stored), []bool{false, true}) || id != stored[1] {
		t.Errorf("stored %v, and got %v, %v", stored, id, err)
	}

	stored = nil
	ids, err := m.WriteBatch(ctx, []string{"a", "b"}, func(_ context.Context, _ []string, ids []client.ID) error {
		if stored = append(stored, ids...); len(stored) > 2 {
			return nil
		}
		node.Crash()
		_, err := m.Next(ctx, "b")
		return err
	})
	if err != nil || !slices.Equal(jumps(stored), []bool{false, true, true, false}) || !slices.Equal(ids, stored[2:]) {
		t.Errorf("stored %v, and got %v, %v", stored, ids, err)
	}

	full := errors.New("the disk is full")
	ids, err = m.WriteBatch(ctx, []string{"c"}, func(context.Context, []string, []client.ID) error { return full })
	if !errors.Is(err, full) || ids[0] != (client.ID{}) {
		t.Errorf("a store that failed: %v, %v", ids, err)
	}
}

package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
)

// writer returns a client of a fresh node.
func writer(t *testing.T, opts ...client.Option) *client.Client {
	t.Parallel()
	addr := testenv.FreeAddr(t)
	t.Cleanup(runNode(addr, t.TempDir(), nil))
	c, err := client.New(addr, opts...)
	check(err)
	t.Cleanup(func() { check(c.Close()) })
	_, err = c.Next(testPatience(t), "ready")
	check(err)
	return c
}

func testPatience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func settled(c *client.Client, key string) int64 {
	result, err := c.Sync(context.Background(), key, 0)
	check(err)
	return result.Settled
}

// eachWrite is both ways to write to one key.
var eachWrite = map[string]func(*client.Client, context.Context, string, func(context.Context, int64) error) (int64, error){
	"Write": (*client.Client).Write,
	"WriteBatch": func(c *client.Client, ctx context.Context, key string, store func(context.Context, int64) error) (int64, error) {
		ids, err := c.WriteBatch(ctx, []string{key}, func(ctx context.Context, _ []string, ids []int64) error { return store(ctx, ids[0]) })
		return ids[0], err
	},
}

func TestAWriteThatOutlastsItsHoldIsRenumbered(t *testing.T) {
	c := writer(t, client.WithHold(500*time.Millisecond))
	for key, write := range eachWrite {
		var last int64
		id, err := write(c, t.Context(), key, func(_ context.Context, id int64) error {
			if last = id; id == 1 {
				testenv.Eventually(t, "the hold expires", func() bool { return settled(c, key) == 1 })
			}
			return nil
		})
		if err != nil || id == 1 || id != last || settled(c, key) != id {
			t.Errorf("%s: got %d, %v after storing %d", key, id, err, last)
		}
	}
}

func TestRenumberingEndsAtTheTimeout(t *testing.T) {
	c := writer(t, client.WithHold(time.Millisecond), client.WithTimeout(time.Second))
	for key, write := range eachWrite {
		id, err := write(c, context.Background(), key, func(context.Context, int64) error {
			time.Sleep(10 * time.Millisecond)
			return nil
		})
		if id != 0 || !errors.Is(err, client.ErrUnavailable) || !strings.Contains(err.Error(), "WithHold") {
			t.Errorf("%s: got %d, %v", key, id, err)
		}
	}
}

func TestAFailedStoreKeepsItsHoldOnlyIfItMayStillLand(t *testing.T) {
	c := writer(t, client.WithHold(time.Minute))
	for name, write := range eachWrite {
		for cause, want := range map[error]int64{os.ErrPermission: 1, context.DeadlineExceeded: 0, context.Canceled: 0, os.ErrDeadlineExceeded: 0} {
			key := name + cause.Error()
			id, err := write(c, t.Context(), key, func(context.Context, int64) error { return fmt.Errorf("insert: %w", cause) })
			if id != 0 || !errors.Is(err, cause) {
				t.Errorf("%s: got %d, %v", key, id, err)
			}
			if want == 1 {
				testenv.Eventually(t, "the hold is aborted", func() bool { return settled(c, key) == 1 })
			} else if settled(c, key) != 0 {
				t.Errorf("%s: the hold was ended", key)
			}
		}
	}
}

func TestConcurrentWritesAllSettle(t *testing.T) {
	c := writer(t, client.WithHold(time.Minute))
	const writes = 600
	var writers sync.WaitGroup
	for range writes {
		writers.Go(func() {
			_, err := c.Write(t.Context(), "k", func(_ context.Context, id int64) error {
				if got := settled(c, "k"); got >= id {
					t.Errorf("%d is settled while %d is being stored", got, id)
				}
				return nil
			})
			check(err)
		})
	}
	writers.Wait()
	if got := settled(c, "k"); got != writes {
		t.Errorf("%d of %d are settled", got, writes)
	}
}

func TestNextNTakesAnyKey(t *testing.T) {
	c := writer(t)
	const key = "\xff\x00"
	_, err := c.NextN(t.Context(), key, 3)
	check(err)
	if ids, err := c.NextBatch(t.Context(), []string{key}); err != nil || !slices.Equal(ids, []int64{4}) {
		t.Errorf("got %v, %v", ids, err)
	}
}

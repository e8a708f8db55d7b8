package watch

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seqd/seqd/loadtest/internal/drive"
	"github.com/seqd/seqd/loadtest/internal/workload"
)

// counters refuses the key of one probe, which the load never asks for, until a time.
type counters struct {
	mu        sync.Mutex
	last      map[string]int64
	downUntil time.Time
}

func fragile(key string) bool { return strings.HasSuffix(key, ":probe:1") }

func (c *counters) Next(_ context.Context, key string) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fragile(key) && time.Now().Before(c.downUntil) {
		return 0, errors.New("down")
	}
	c.last[strings.Clone(key)]++
	return c.last[key], nil
}

func (c *counters) NextBatch(ctx context.Context, keys []string, ids []int64) (_ []int64, err error) {
	ids[0], err = c.Next(ctx, keys[0])
	return ids, err
}

func (*counters) Abort() {}

// crash takes the fragile key down for a while, and moves its counter.
func (c *counters) crash(d time.Duration, by int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.downUntil = time.Now().Add(d)
	c.last["k0:probe:1"] += by
}

func TestOutagesJumpsAndRepeatsOfOneKeyAreSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		target := &counters{last: map[string]int64{}}
		load, err := Start(t.Context(), target, drive.Plan{Keys: workload.NewKeys("k", 1), Workload: workload.Uniform, Callers: 1, Batch: 1, Rate: 10}, 3)
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		for _, move := range []struct{ by, jumps, falls int64 }{{100, 1, 0}, {-3, 0, 1}} {
			load.Begin(fragile)
			target.crash(3*time.Second, move.by)
			got, err := load.Settle(t.Context(), 0)
			off := max((got.Apart.Longest - 3*time.Second).Abs(), (got.Apart.Resumed - 3*time.Second).Abs())
			if err != nil || off > ProbeInterval || got.Apart.Errors == 0 || got.Rest.Calls == 0 || got.Rest.Errors > 0 || got.Rest.Longest > 0 {
				t.Errorf("an outage of 3s gave %+v and %v", got, err)
			}
			if got.Apart.Jumps != move.jumps || got.Apart.Falls != move.falls || got.Rest.Jumps+got.Rest.Falls > 0 {
				t.Errorf("a move by %d gave %+v", move.by, got)
			}
		}
		load.Begin(nil)
		target.crash(time.Hour, 0)
		if got, err := load.Settle(t.Context(), 0); !errors.Is(err, ErrUnsettled) || got.Rest.Longest < settleTimeout {
			t.Errorf("a lasting outage gave %+v and %v", got, err)
		}
		if got := load.Stop(); got.Jumps != 1 || got.Violations != 3 {
			t.Errorf("got %+v, want 1 jump and 3 violations", got.Verdict)
		}
	})
}

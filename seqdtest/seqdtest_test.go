package seqdtest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/seqdtest"
)

func TestFirstMessage(t *testing.T) {
	c := seqdtest.Client(t)
	if id, err := c.Next(t.Context(), "u:42"); id != 1 || err != nil {
		t.Fatal(id, err)
	}
}

func TestEachTestHasItsOwnNodeUntilItEnds(t *testing.T) {
	for range 2 {
		var c *client.Client
		t.Run("", func(t *testing.T) {
			c = seqdtest.Client(t)
			if id, err := c.Next(t.Context(), "u:42"); id != 1 || err != nil {
				t.Fatal(id, err)
			}
		})
		if _, err := c.Next(t.Context(), "u:42"); !errors.Is(err, client.ErrClosed) {
			t.Errorf("after the test: %v", err)
		}
	}
}

func TestRestartKeepsAWriteAndCrashMakesAGap(t *testing.T) {
	node := seqdtest.Start(t, seqd.Config{})
	addr := node.Addr()
	outsider, err := client.New(addr, client.WithHold(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	defer outsider.Close()
	id, err := outsider.Write(t.Context(), "u:42", func(context.Context, int64) error { node.Restart(); return nil })
	if id != 1 || err != nil {
		t.Fatalf("a write across a restart: %d, %v", id, err)
	}
	node.Crash()
	if id, err := node.Client().Marked().Next(t.Context(), "u:42"); id.Value <= 2 || !id.Jumped || err != nil || node.Addr() != addr {
		t.Errorf("after a crash: %+v, %v, at %s", id, err, node.Addr())
	}
}

func BenchmarkClient(b *testing.B) {
	for b.Loop() {
		if _, err := seqdtest.Client(b).Next(b.Context(), "u:42"); err != nil {
			b.Fatal(err)
		}
	}
}

package client

import (
	"context"
	"testing"
	"time"
)

func TestKeysLeaveANodeThatIsCutOffFromTheStore(t *testing.T) {
	t.Parallel()
	for name, ask := range map[string]func(context.Context, *Client, string) error{
		"on a stream": func(ctx context.Context, c *Client, key string) error {
			_, err := c.Next(ctx, key)
			return err
		},
		"in a unary call": func(ctx context.Context, c *Client, key string) error {
			_, err := c.NextN(ctx, key, 2)
			return err
		},
		"in a unary batch": func(ctx context.Context, c *Client, key string) error {
			_, err := c.Max(ctx, key)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFakeCluster(t, 2)
			c, key := f.connect(t), f.key(0, 0)
			f.nodes[0].cutOff(t)
			done := make(chan error, 1)
			go func() { done <- ask(t.Context(), c, key) }()
			eventually(t, "the node has refused for a while", func() bool { return f.nodes[0].refusals.Load() > 5 })

			f.edit(func() { f.owners[0], f.nodes[0].unlisted = 1, true })
			takeover, refusals := time.Now(), f.nodes[0].refusals.Load()
			if err := <-done; err != nil {
				t.Fatal(err)
			}
			t.Log("answered", time.Since(takeover), "after the takeover")
			// Retries are paced, so their number bounds the time on a machine of any speed.
			if more := f.nodes[0].refusals.Load() - refusals; more > int64(time.Second/retryPause)/2 {
				t.Errorf("the old owner was asked %d more times", more)
			}
		})
	}
}

package e2e

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// push has one Watcher wake the devices of some inboxes.
func push(ctx context.Context, via *client.Client, inboxes []*inbox) error {
	w, byKey := via.Watch(), map[string]*inbox{}
	defer w.Close()
	for _, in := range inboxes {
		byKey[in.key] = in
		if err := w.Add(in.key, 0); err != nil {
			return err
		}
	}
	for {
		changes, err := w.Next(ctx)
		if err != nil {
			return err
		}
		for _, change := range changes {
			byKey[change.Key].fetch(change.Settled)
		}
	}
}

// longPoll is a device whose wait outlasts the test's patience, so that only being woken helps it.
func longPoll(ctx context.Context, via *client.Client, in *inbox) error {
	for {
		result, err := via.SyncWait(ctx, in.key, in.cursor, time.Minute)
		if err != nil || result.State == client.Current {
			return err
		}
		in.fetch(result.Settled)
	}
}

func (c *chat) unread() (rows int) {
	for _, in := range c.inboxes {
		in.mu.Lock()
		rows += len(in.ids) - len(in.seen)
		in.mu.Unlock()
	}
	return rows
}

func TestDevicesThatOnlyWaitToBeWokenMissNothing(t *testing.T) {
	t.Parallel()
	const watchers, polled = 3, 20
	messages, inboxes := int64(100_000), 1000
	if raceEnabled {
		messages, inboxes = 5000, 200
	}
	c := &chat{cluster: startCluster(t, 3, "--lease=1s")}
	writer, err := client.New(c.advertised(), client.WithHold(chatHold), client.WithTimeout(patience))
	must(t, err)
	defer writer.Close()
	for _, key := range numberedKeys("inbox", 0, inboxes) {
		c.inboxes = append(c.inboxes, &inbox{key: key, ids: map[int]int64{}, unread: map[int]int64{}, seen: map[int]bool{}})
	}

	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	var devices, writers errgroup.Group
	defer func() { cancel(); _, _ = writers.Wait(), devices.Wait() }()
	for _, in := range c.inboxes[:polled] {
		devices.Go(func() error { return longPoll(ctx, c.client.client, in) })
	}
	for i, share := 0, (inboxes-polled)/watchers+1; i < watchers; i++ {
		devices.Go(func() error {
			return push(ctx, c.client.client, c.inboxes[polled+i*share:min(polled+(i+1)*share, inboxes)])
		})
	}

	// A writer that dies leaves its hold to expire. Before each inbox's last message, one does.
	rpc := c.nodes[0].rpc()
	write := func(ctx context.Context, via *client.Client, key string, store func(context.Context, int64) error) error {
		if rand.IntN(100) == 0 || c.begun.Load() > messages-int64(inboxes) {
			_, _ = rpc.Next(ctx, &seqdv1.NextRequest{Key: key, HoldMs: int32(chatHold.Milliseconds())}) // its node may be down
		}
		_, err := via.Write(ctx, key, store)
		return err
	}
	for range chatWriters {
		writers.Go(func() error { return c.write(ctx, writer, messages, write) })
	}
	c.takeQuiet()
	for kill, victim := range c.nodes {
		share := messages / int64(len(c.nodes)+1)
		c.allowed.Store(int64(kill+1)*share + share/2)
		testenv.Eventually(t, "messages are acknowledged", func() bool { return c.acknowledged.Load() >= int64(kill+1)*share })
		victim.Kill()
		victim.start()
	}
	c.allowed.Store(messages)
	must(t, writers.Wait())
	testenv.Eventually(t, "every device has every message", func() bool { return c.unread() == 0 })
	if len(c.takeQuiet()) == 0 {
		t.Error("no key jumped, so no owner was killed")
	}
	t.Logf("%d messages were acknowledged, %d renumbered and none missed", c.acknowledged.Load(), c.stores.Load()-messages)
	cancel()
	if err := devices.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("a device ended with %v", err)
	}
}

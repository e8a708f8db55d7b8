package e2e

import (
	"errors"
	"log/slog"
	"testing"

	inprogram "github.com/seqd/seqd"
	redisstore "github.com/seqd/seqd/store/redis"
)

// A released node answers a greeting without calling back, so it does not find out that it cannot.
func TestAProgramWithNoPortTakesNoKeyFromAReleasedNode(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	c := startReleasedCluster(t, released, 1, longLease)
	caller := newCaller(t, c.history, c.advertised())
	before := caller.take(c.quiet[0], 1)
	node, err := inprogram.Open(t.Context(), inprogram.Config{
		Store: redisstore.Store(c.redis.URL()), DataDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	if err == nil {
		defer node.Close()
	}
	if !errors.Is(err, inprogram.ErrInUse) {
		t.Fatalf("got %v", err)
	}
	if after := caller.take(c.quiet[0], 1); after != before+1 {
		t.Errorf("got %d after %d", after, before)
	}
}

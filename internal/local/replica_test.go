package local

import (
	"errors"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/testenv"
)

func TestAPromotedReplicaTakesOverTheAddressAndRestartsThere(t *testing.T) {
	testenv.DefaultBuild(t)
	ctx := t.Context()
	check := func(steps ...error) {
		t.Helper()
		if err := errors.Join(steps...); err != nil {
			t.Fatal(err)
		}
	}
	primary, err := StartRedis(ctx)
	check(err)
	defer func() { check(primary.Close()) }()
	requireCount := func(want string) {
		t.Helper()
		conn := redis.NewClient(&redis.Options{Addr: primary.Addr()})
		defer func() { _ = conn.Close() }()
		var got string
		testenv.Eventually(t, "Redis has loaded its data", func() bool {
			got, err = conn.Get(ctx, "n").Result()
			return err == nil || errors.Is(err, redis.Nil)
		})
		if got != want {
			t.Errorf("the count is %q, want %q", got, want)
		}
	}

	check(primary.do(ctx, "INCR", "n"))
	replica, err := primary.StartReplica(ctx, "--appendonly", "yes")
	check(err)
	defer func() { check(replica.Close()) }()
	check(replica.CompactLog(ctx), replica.Promote(ctx), primary.do(ctx, "INCR", "n"), primary.ReplaceWith(ctx, replica))
	requireCount("1")
	check(primary.Stop(ctx), primary.Start(ctx))
	requireCount("1")
	check(primary.Stop(ctx), primary.DeleteLog(), primary.Start(ctx))
	requireCount("")
}

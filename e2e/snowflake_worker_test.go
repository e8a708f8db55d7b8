package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/testenv"
)

// The nodes have one hostname.
func TestWorkerIDsAreNeverSharedAndAreRecycled(t *testing.T) {
	t.Parallel()
	r := startSnowflakeRig(t, "pair: {kind: snowflake, workers: 6-7}")
	first := r.join(longLease)
	own := first.worker("pair")
	twin := r.join(longLease)
	if other := twin.worker("pair"); own+other != 6+7 || first.worker("pair") != own {
		t.Fatalf("the worker IDs are %d and %d", own, other)
	}

	third := r.join(longLease)
	_, err := third.try("pair", 1)
	if status.Code(err) != codes.FailedPrecondition {
		t.Fatalf("with no worker ID free, got %v", err)
	}
	requirePhrases(t, err.Error(), "every worker ID from 6 to 7", "widen its workers")

	last := twin.generate("pair", 1)[0]
	twin.Kill()
	testenv.Eventually(t, "the dead node's worker ID is claimed", func() bool { return third.state("pair").GetWorker() >= 0 })
	if id := third.generate("pair", 1)[0]; id <= last || third.worker("pair") == own {
		t.Errorf("got %v after %v", third.decode("pair", id), third.decode("pair", last))
	}
}

func TestALayoutThatCannotWorkIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	for settings, phrase := range map[string]string{
		`layout: "time:30 worker:10 sequence:12", epoch: 2021-01-01`: "expired on 2021-01-13",
		`epoch: 2200-01-01`: "in the future",
		`layout: "time:43 worker:10 sequence:12", epoch: 2021-01-01`: "65 bits",
		`layout: "worker:10 time:42 sequence:12", epoch: 2021-01-01`: "bit 63",
	} {
		seqd(t, "serve", newConfig(t, "g: {kind: snowflake, "+settings+"}").flag(), "--grpc", testenv.FreeAddr(t)).fails(2, "generator g", phrase)
	}
}

func TestALayoutExpiresBeforeItSetsTheSign(t *testing.T) {
	t.Parallel()
	// The time field could count 2^22 seconds, but its top bit is the sign. An hour of the half is left.
	epoch := time.Now().Add(time.Hour - 1<<21*time.Second).UnixMilli()
	n := startSnowflakeRig(t, fmt.Sprintf(`old: {kind: snowflake, layout: "time:22 worker:10 sequence:32", unit: 1s, epoch: %d}`, epoch)).join()
	if id := n.generate("old", 1)[0]; id < 1<<62 {
		t.Errorf("got %d", id)
	}
	requirePhrases(t, n.state("old").GetWarning(), "expires in")
	n.setClock(time.Hour)
	_, err := n.try("old", 1)
	if status.Code(err) != codes.FailedPrecondition {
		t.Fatalf("past the expiry, got %v", err)
	}
	requirePhrases(t, err.Error(), "expired")
}

// Lua would print such a number as 1.7e+15.
func TestCeilingsOfSixteenDigitsAreExactInRedis(t *testing.T) {
	t.Parallel()
	const start = 1_700_000_000_000_001
	r := startSnowflakeRig(t, fmt.Sprintf("big: {kind: segment, start: %d, step: 1, max-step: 1}", start))
	n := r.join()
	for i, id := range n.generate("big", 3) {
		if id != start+int64(i) {
			t.Fatalf("ID %d is %d", i, id)
		}
	}
	n.stop()
	ceiling, err := strconv.ParseInt(strings.Fields(fmt.Sprint(r.redis.Do("HGET", redisKey, "s/big")))[3], 10, 64)
	must(t, err)
	n.start()
	// The node may have fetched one ID ahead.
	if id := n.generate("big", 1)[0]; id != ceiling+1 || ceiling < start+2 || ceiling > start+3 {
		t.Errorf("the stored ceiling is %d, and the next ID %d", ceiling, id)
	}
}

package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/loadtest"
)

func firstRound(seed uint64) (round []fault) {
	for f := range schedule(seed) {
		if round = append(round, f); len(round) == len(kinds) {
			break
		}
	}
	return round
}

func TestASeedFixesARoundOfEveryFault(t *testing.T) {
	for seed := range uint64(20) {
		round, seen := firstRound(seed), map[string]bool{}
		for _, f := range round {
			seen[f.kind] = true
		}
		if len(seen) != 8 || !slices.Equal(round, firstRound(seed)) || slices.Equal(round, firstRound(seed+1)) {
			t.Errorf("seed %d gave %v", seed, round)
		}
	}
}

func TestOnlyAViolationOfSeqdFailsTheRun(t *testing.T) {
	broken := Total{Violations: 1, Examples: []string{"key u:1 got 7 twice"}}
	if err := (&Report{Peer: broken}).verdict(); err != nil {
		t.Error(err)
	}
	if report := (&Report{Seqd: broken}); report.verdict() == nil || !strings.Contains(report.String(), "seqd: VIOLATION: key u:1") {
		t.Errorf("got %v and\n%v", report.verdict(), report)
	}
}

func TestServersOfOthersAreRefused(t *testing.T) {
	cfg := loadtest.Config{Addr: "127.0.0.1:1", Workload: "hot", Callers: 1, Batch: 1, Keys: 1, Duration: time.Second}
	if _, err := Run(t.Context(), "", cfg); err == nil || !strings.Contains(err.Error(), "starts itself") {
		t.Errorf("got %v", err)
	}
}

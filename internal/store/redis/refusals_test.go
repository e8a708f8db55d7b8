package redis

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

func TestFailedSaveIsNamed(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		eachForm(t, func(t *testing.T, urlOf func(*testenv.Redis) string) {
			r := b.StartRedis(t, "--save", "3600 1")
			s := open(t, urlOf(r), Options{})
			check(t, os.Mkdir(filepath.Join(r.Dir, "dump.rdb"), 0o700))
			r.Do("BGSAVE")
			testenv.Eventually(t, "the save to fail", func() bool { return r.Info("rdb_last_bgsave_status") == "err" })
			fails(t, s.Swap(t.Context(), readX(t, s).History, setX("1")), "its disk is not full")
		})
	})
}

func TestAnotherShardCanStopTheStore(t *testing.T) {
	t.Parallel()
	c := testenv.StartCluster(t, 0)
	s := open(t, c.URL(), Options{})
	requireSafety := func(s *Store, summary string, warnings int) {
		t.Helper()
		testenv.Eventually(t, "the cluster to serve", func() bool { return readErr(t, s) == nil })
		got, err := s.Safety(t.Context())
		check(t, err)
		if !strings.HasSuffix(got.Summary, summary) || strings.Count(strings.Join(got.Warnings, " "), fullCoverage) != warnings {
			t.Errorf("got %+v", got)
		}
	}
	requireSafety(s, "or any shard has none.", 1)
	limited := open(t, as(addUser(aclCommands+" +cluster|slots", c.Nodes...), c.URL()), Options{})
	requireSafety(limited, "unless "+fullCoverage+" is no, any shard has none.", 0)
	if got := readX(t, s).Unbroken; got != "" {
		t.Errorf("a cluster demotes with no command, and yet %s is unbroken", got)
	}

	other := c.Shards[(slices.Index(c.Shards, c.ShardOf(testKey))+1)%len(c.Shards)].Primary
	other.Kill()
	testenv.Eventually(t, "the cluster to stop", func() bool { return hasCode(readErr(t, s), "CLUSTERDOWN") })
	fails(t, readErr(t, s), fullCoverage)
	for _, r := range c.Nodes {
		if r != other {
			r.Do("CONFIG", "SET", fullCoverage, "no")
		}
	}
	requireSafety(s, "primaries are down.", 0)
}

// Some proxies route a script by its text.
func TestScriptSpellsOutItsKey(t *testing.T) {
	keyed := regexp.MustCompile(`redis\.p?call\(([^,)]+), ([^,)]+)`).FindAllStringSubmatch(swapScript, -1)
	if len(keyed) < 3 {
		t.Fatalf("found only %q", keyed)
	}
	for _, call := range keyed {
		if call[1] != "'INFO'" && call[2] != "KEYS[1]" {
			t.Errorf("%s...) does not name KEYS[1]", call[0])
		}
	}
}

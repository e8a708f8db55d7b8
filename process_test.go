package seqd_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/store/embedded"
)

// These tests look at the whole process, so none of them is parallel.

func processSettings() string {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	limits, _ := os.ReadFile("/proc/self/limits")
	return fmt.Sprintf("%d %d %d %p %p %s", samples[0].Value.Uint64(), samples[1].Value.Uint64(), runtime.GOMAXPROCS(0), slog.Default(), log.Writer(), limits)
}

// openFiles counts those whose target begins with prefix. It finds none where there is no /proc.
func openFiles(prefix string) (count int) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, prefix) {
			count++
		}
	}
	return count
}

func TestANodeLeavesTheProcessAsItFoundIt(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	config := configOn(t, embedded.Store())
	settings, sockets, goroutines := processSettings(), openFiles("socket:"), runtime.NumGoroutine()
	node := open(t, config)
	wantNext(t, node, "u:42", 1)
	_, err := node.Client().Generate(t.Context(), "default")
	check(t, err)
	// This outlasts the first adjustment that `seqd serve` makes to the collector.
	time.Sleep(400 * time.Millisecond)
	if now := processSettings(); now != settings {
		t.Errorf("the settings were %s\nand are %s", settings, now)
	}
	if now := openFiles("socket:"); now > sockets || node.Addr() != "" {
		t.Errorf("there were %d sockets and are %d, and the address is %q", sockets, now, node.Addr())
	}
	check(t, node.Close())
	if left := openFiles(config.DataDir); left > 0 {
		t.Errorf("%d files are still open", left)
	}
	testenv.Eventually(t, "every goroutine has ended", func() bool { return runtime.NumGoroutine() <= goroutines })
}

type countingLog struct{ lines atomic.Int64 }

func (l *countingLog) Printf(context.Context, string, ...any) { l.lines.Add(1) }

func TestTheProgramKeepsItsRedisLogger(t *testing.T) {
	config := configOn(t, newRedis(t))
	config.Port = &seqd.Port{Address: "127.0.0.1:0"}
	own, goroutines := &countingLog{}, runtime.NumGoroutine()
	goredis.SetLogger(own)
	defer logging.Enable()
	check(t, open(t, config).Close())
	testenv.Eventually(t, "every goroutine has ended", func() bool { return runtime.NumGoroutine() <= goroutines })

	// go-redis logs a duration that it must round.
	before := own.lines.Load()
	c := goredis.NewClient(&goredis.Options{Addr: testenv.StartRedis(t).Addr})
	defer c.Close()
	check(t, c.Expire(t.Context(), "key", time.Millisecond).Err())
	if own.lines.Load() == before {
		t.Error("go-redis no longer writes to the program's logger")
	}
}

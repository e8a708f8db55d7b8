package seqd_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seqd/seqd"
	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/store/embedded"
	"github.com/seqd/seqd/store/etcd"
	"github.com/seqd/seqd/store/mysql"
	"github.com/seqd/seqd/store/postgres"
	"github.com/seqd/seqd/store/redis"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configOn(t *testing.T, store seqd.Store) seqd.Config {
	t.Helper()
	return seqd.Config{Store: store, DataDir: t.TempDir(), Users: 800_000, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

func open(t *testing.T, config seqd.Config) *seqd.Node {
	t.Helper()
	node, err := seqd.Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { _ = node.Close() })
	return node
}

func wantNext(t *testing.T, node *seqd.Node, key string, want int64) {
	t.Helper()
	if id, err := node.Client().Next(t.Context(), key); id != want || err != nil {
		t.Fatalf("%s: got %d, %v; want %d", key, id, err, want)
	}
}

func TestAReopenMakesNoJump(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	for want := int64(1); want <= 3; want++ {
		node := open(t, config)
		wantNext(t, node, "u:42", want)
		check(t, node.Close())
	}
}

func TestCloseUnderLoadMakesNoJump(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	last := make([]int64, 64)
	for range 4 {
		node := open(t, config)
		var callers sync.WaitGroup
		answered := make([]atomic.Bool, len(last))
		for i := range last {
			callers.Go(func() {
				// The call that the last Close failed may have taken an ID.
				for lost := int64(1); ; lost = 0 {
					id, err := node.Client().Marked().Next(t.Context(), strconv.Itoa(i))
					if errors.Is(err, client.ErrClosed) {
						return
					}
					if id.Value <= last[i] || id.Value > last[i]+1+lost || id.Jumped || err != nil {
						t.Errorf("after %d: %+v, %v", last[i], id, err)
						return
					}
					last[i] = id.Value
					answered[i].Store(true)
				}
			})
		}
		for i := range answered {
			testenv.Eventually(t, "calls are answered", func() bool { return answered[i].Load() || t.Failed() })
		}
		err := node.Close()
		callers.Wait()
		check(t, err)
	}
}

func TestCloseSaysWhenKeysWillJump(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	node := open(t, config)
	wantNext(t, node, "u:42", 1)
	check(t, os.MkdirAll(filepath.Join(config.DataDir, "counters", "in the way"), 0o700))
	for range 2 {
		if err := node.Close(); err == nil || !strings.Contains(err.Error(), "will jump") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTwoNodesInOneProcessNeedTwoFolders(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	first, second := open(t, config), open(t, configOn(t, embedded.Store()))
	wantNext(t, first, "u:42", 1)
	if _, err := seqd.Open(t.Context(), config); !errors.Is(err, seqd.ErrInUse) || !strings.Contains(err.Error(), config.DataDir) {
		t.Errorf("a folder that is open: %v", err)
	}
	wantNext(t, second, "u:42", 1)
	check(t, second.Close())
	wantNext(t, first, "u:42", 2)
}

func TestTheNodeOutlivesTheContextOfOpen(t *testing.T) {
	t.Parallel()
	config := configOn(t, embedded.Store())
	ctx, cancel := context.WithCancel(t.Context())
	node, err := seqd.Open(ctx, config)
	cancel()
	check(t, err)
	for want := range int64(100) {
		wantNext(t, node, "u:42", want+1)
	}
	check(t, node.Close())
	if _, err := seqd.Open(ctx, config); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that has ended: %v", err)
	}
}

func TestABadConfigIsNamedAndLeavesTheFolderFree(t *testing.T) {
	t.Parallel()
	good := configOn(t, embedded.Store())
	for phrase, spoil := range map[string]func(*seqd.Config){
		"needs a Store":    func(c *seqd.Config) { c.Store = nil },
		"--users":          func(c *seqd.Config) { c.Users = -1 },
		"--max-memory":     func(c *seqd.Config) { c.MaxMemory = 512 },
		"--namespace":      func(c *seqd.Config) { c.Namespace = "a b" },
		"--lease":          func(c *seqd.Config) { c.Lease = time.Hour },
		"--ride-out":       func(c *seqd.Config) { c.RideOut = 2 * time.Hour },
		"generator orders": func(c *seqd.Config) { c.Generators = map[string]seqd.Generator{"orders": {"kind": "lottery"}} },
		"the hold":         func(c *seqd.Config) { c.ClientOptions = []client.Option{client.WithHold(time.Hour)} },
		"needs an Address": func(c *seqd.Config) { c.Port = &seqd.Port{} },
		"use host:port":    func(c *seqd.Config) { c.Port = &seqd.Port{Address: "7400"} },
		"--tls-key":        func(c *seqd.Config) { c.Port = &seqd.Port{Address: "127.0.0.1:0", TLSCert: "cert.pem"} },
		"Redis URL":        func(c *seqd.Config) { c.Store = redis.Store("") },
		"--redis-wait":     func(c *seqd.Config) { c.Store = redis.Store("", redis.Wait(-1)) },
		"PostgreSQL URL":   func(c *seqd.Config) { c.Store = postgres.Store("") },
		"MySQL URL":        func(c *seqd.Config) { c.Store = mysql.Store("") },
		"etcd URL":         func(c *seqd.Config) { c.Store = etcd.Store("") },
	} {
		config := good
		spoil(&config)
		if _, err := seqd.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want an error with %q, and got %v", phrase, err)
		}
	}
	wantNext(t, open(t, good), "u:42", 1)
}

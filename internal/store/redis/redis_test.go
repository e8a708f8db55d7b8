package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

const testKey = "seqd:{test}"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails wants an error that is no conflict, has this text and shows no password.
func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || isConflict(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func isConflict(err error) bool {
	_, ok := errors.AsType[*store.ConflictError](err)
	return ok
}

func open(t *testing.T, rawURL string, opts Options) *Store {
	t.Helper()
	if opts.Namespace == "" {
		opts.Namespace = "test"
	}
	s, err := Open(rawURL, opts)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func contract(t *testing.T, rawURL string, wait int) {
	t.Helper()
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, rawURL, Options{Namespace: rand.Text(), Wait: wait}) })
}

// eachBuild runs a test on every server build, side by side, since most of it is waiting.
func eachBuild(t *testing.T, test func(*testing.T, testenv.Build)) {
	t.Parallel()
	var wg sync.WaitGroup
	wg.Go(func() { t.Run("default", func(t *testing.T) { test(t, testenv.DefaultBuild(t)) }) })
	t.Run("extra", func(t *testing.T) {
		var wg sync.WaitGroup
		for i, program := range testenv.ExtraRedisServers(t) {
			wg.Go(func() { t.Run(fmt.Sprint(i), func(t *testing.T) { test(t, testenv.Build(program)) }) })
		}
		wg.Wait()
	})
	wg.Wait()
}

// eachForm runs a test with INFO allowed in scripts, and with it forbidden.
func eachForm(t *testing.T, test func(t *testing.T, urlOf func(*testenv.Redis) string)) {
	t.Run(inside, func(t *testing.T) { test(t, (*testenv.Redis).URL) })
	t.Run(outside, func(t *testing.T) {
		test(t, func(r *testenv.Redis) string {
			relay := startRelay(t, r.Addr)
			relay.forbidInfo.Store(true)
			return relay.url
		})
	})
}

func readX(t *testing.T, s *Store) store.Snapshot {
	t.Helper()
	snapshot, err := s.Read(t.Context(), []string{"x"})
	check(t, err)
	return snapshot
}

func readErr(t *testing.T, s *Store) error {
	_, err := s.Read(t.Context(), []string{"x"})
	return err
}

func setX(value string) []store.Change { return []store.Change{{Name: "x", New: value, Blind: true}} }

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// addUser adds the user app, and returns its credentials.
func addUser(rules string, servers ...*testenv.Redis) string {
	args := []any{"ACL", "SETUSER", "app", "reset", "on", ">secret", "~seqd:*"}
	for rule := range strings.FieldsSeq(rules) {
		args = append(args, rule)
	}
	for _, r := range servers {
		r.Do(args...)
	}
	return "app:secret@"
}

func as(credentials, rawURL string) string { return strings.Replace(rawURL, "//", "//"+credentials, 1) }

// The contract also lists, as only a move does.
const contractCommands = aclCommands + " +hkeys"

func TestContractWithLeastPrivilege(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		eachForm(t, func(t *testing.T, urlOf func(*testenv.Redis) string) {
			r, rules := b.StartRedis(t, "--requirepass", "other"), contractCommands
			if strings.HasSuffix(t.Name(), outside) {
				rules += " +multi +exec"
			}
			contract(t, as(addUser(rules, r), urlOf(r)), 0)
		})
	})
}

func TestTLS(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		certs, port := testenv.NewCerts(t), testenv.FreePort(t)
		b.StartRedis(t, certs.RedisArgs(port)...)
		base := fmt.Sprintf("rediss://127.0.0.1:%d/2?tls_cert_file=%s&tls_key_file=%s", port, url.PathEscape(certs.CertFile), url.PathEscape(certs.KeyFile))
		trusted := base + "&tls_ca_file=" + url.PathEscape(certs.CAFile)
		contract(t, trusted, 0)
		check(t, readErr(t, open(t, trusted+"&tls_server_name=localhost", Options{})))
		fails(t, readErr(t, open(t, trusted+"&tls_server_name=other", Options{})), "tls_server_name")
		fails(t, readErr(t, open(t, base, Options{})), "tls_ca_file")
	})
}

func TestOneHashAndTheServersClock(t *testing.T) {
	r := testenv.StartRedis(t)
	s := open(t, r.URL(), Options{})
	before := r.Client().Time(t.Context()).Val()
	now := readX(t, s)
	if after := r.Client().Time(t.Context()).Val(); now.Time.Before(before) || now.Time.After(after) {
		t.Errorf("the time %v is not between %v and %v", now.Time, before, after)
	}
	check(t, s.Swap(t.Context(), now.History, setX("1")))
	r.Do("SCRIPT", "FLUSH")
	check(t, s.Swap(t.Context(), now.History, setX("1")))
	if got := fmt.Sprint(r.Do("KEYS", "*"), r.Do("HGETALL", testKey), r.Do("TTL", testKey)); got != "[seqd:{test}] [x 1] -1" {
		t.Errorf("Redis holds %s", got)
	}
}

func TestHistoryAndRoleAreJudgedOnEveryCall(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		eachForm(t, func(t *testing.T, urlOf func(*testenv.Redis) string) {
			r := b.StartRedis(t, "--replica-read-only", "no")
			s := open(t, urlOf(r), Options{})
			first := readX(t, s).History
			check(t, s.Swap(t.Context(), first, setX("1")))

			// The store's connection outlives a demotion and a promotion.
			r.Do("REPLICAOF", "127.0.0.1", testenv.FreePort(t))
			r.Do("REPLICAOF", "NO", "ONE")
			if err := s.Swap(t.Context(), first, setX("2")); !isConflict(err) {
				t.Fatalf("a swap under the old history returned %v", err)
			}
			second := readX(t, s).History

			r.Do("REPLICAOF", "127.0.0.1", testenv.FreePort(t))
			fails(t, s.Swap(t.Context(), second, setX("3")), "point the URL at the primary")
			fails(t, readErr(t, s), "point the URL at the primary")
			r.Do("REPLICAOF", "NO", "ONE")
			third := readX(t, s).History

			r.Shutdown(true)
			r.Start()
			testenv.Eventually(t, "a read", func() bool { return readErr(t, s) == nil })
			if now := readX(t, s); now.History == third || now.Values[0] != "1" {
				t.Errorf("after a restart: %+v", now)
			}
		})
	})
}

func TestRacingWriteOutsideIsNotAcknowledged(t *testing.T) {
	s := open(t, testenv.StartRedis(t).URL(), Options{})
	// The history changed between Swap's read and its write.
	fails(t, s.swapOutside(within(t, time.Minute), "earlier", setX("1")), "not acknowledged")
}

func TestReadsGoOnWhenMemoryIsFull(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		eachForm(t, func(t *testing.T, urlOf func(*testenv.Redis) string) {
			r := b.StartRedis(t)
			s := open(t, urlOf(r), Options{})
			r.Do("CONFIG", "SET", "maxmemory", "1")
			history := readX(t, s).History
			fails(t, s.Swap(t.Context(), history, setX("1")), "raise its maxmemory")
			r.Do("CONFIG", "SET", "maxmemory", "0")
			check(t, s.Swap(t.Context(), history, setX("1")))
		})
	})
}

func TestErrorsSayWhatToDo(t *testing.T) {
	eachBuild(t, func(t *testing.T, b testenv.Build) {
		r := b.StartRedis(t, "--requirepass", "secret")
		read := func(rawURL string) error { return readErr(t, open(t, rawURL, Options{})) }
		fails(t, read("redis://:secret@"+testenv.FreeAddr(t)), "check that it is running")
		fails(t, read(r.URL()), "check the user name and password")
		fails(t, read(as(":wrong-secret@", r.URL())), "check the user name and password")
		fails(t, read("redis+cluster://:secret@"+r.Addr), "use redis://")
		fails(t, read(as(addUser(aclCommands+" -hmget", r), r.URL())), "grant the Redis user")

		err := read(as(addUser("+@all -@dangerous", r), r.URL()))
		if fails(t, err, "+info"); !errors.Is(err, store.ErrUnsafe) {
			t.Errorf("%v is not ErrUnsafe", err)
		}

		s := open(t, as(addUser(aclCommands+" -hdel", r), r.URL()), Options{})
		history := readX(t, s).History
		check(t, s.Swap(t.Context(), history, []store.Change{{Name: "y", New: "1"}}))
		fails(t, s.Swap(t.Context(), history, append(setX("1"), store.Change{Name: "y", Old: "1"})), "+hdel")
		if readX(t, s).Values[0] != "" {
			t.Error("half a swap was applied")
		}

		r.Do("SET", testKey, "a string")
		fails(t, readErr(t, s), "another namespace")

		noAuth := b.StartRedis(t, "--rename-command", "AUTH", "", "--rename-command", "HELLO", "")
		fails(t, read(as(":secret@", noAuth.URL())), "unknown command")
	})
}

func TestLostReplyIsNotSentAgain(t *testing.T) {
	r := testenv.StartRedis(t)
	relay := startRelay(t, r.Addr)
	s := open(t, relay.url, Options{})
	history := readX(t, s).History
	r.Do("CONFIG", "RESETSTAT")
	relay.dropReply.Store(true)
	fails(t, s.Swap(t.Context(), history, setX("1")), "unreachable")
	if stats := fmt.Sprint(r.Do("INFO", "commandstats")); !strings.Contains(stats, "cmdstat_eval:calls=1,") {
		t.Errorf("the swap did not run exactly once:\n%s", stats)
	}
}

func TestFirstCallAfterAnOutageSucceeds(t *testing.T) {
	r := testenv.StartRedis(t)
	s := open(t, r.URL(), Options{})
	readX(t, s)
	r.Kill()
	for range 3 * poolSize {
		fails(t, readErr(t, s), "unreachable")
	}
	r.Start()
	readX(t, s)
}

func TestBlackHoleLeaksNothing(t *testing.T) {
	relay := startRelay(t, testenv.StartRedis(t).Addr)
	for _, rawURL := range []string{relay.url, strings.Replace(relay.url, "redis", "rediss", 1), strings.Replace(relay.url, "redis", "redis+cluster", 1)} {
		s := open(t, rawURL, Options{})
		goroutines := runtime.NumGoroutine()
		relay.silent.Store(true)
		var wg sync.WaitGroup
		for range 2 * poolSize {
			wg.Go(func() {
				for range 5 {
					if err := s.Swap(within(t, 20*time.Millisecond), "", setX("1")); !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("%s: got %v", rawURL, err)
					}
				}
			})
		}
		wg.Wait()
		testenv.Eventually(t, "connections and goroutines to end for "+rawURL, func() bool {
			return relay.open.Load() == 0 && runtime.NumGoroutine() <= goroutines
		})
	}
}

func TestSafety(t *testing.T) {
	t.Parallel()
	durable := []string{"--appendonly", "yes", "--appendfsync", "always"}
	noConfig := []string{"--rename-command", "CONFIG", ""}
	for name, c := range map[string]struct {
		args            []string
		replicas        int
		opts            Options
		warning, unsafe string
	}{
		"plain":               {},
		"evicting":            {args: []string{"--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"}, warning: "may evict"},
		"evicting only TTLs":  {args: []string{"--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"}},
		"durable":             {args: durable, opts: Options{Durable: true}},
		"no log":              {args: noConfig, opts: Options{Durable: true}, unsafe: "appendonly yes"},
		"lazy sync":           {args: durable[:2], opts: Options{Durable: true}, unsafe: "appendfsync always"},
		"no sync in rewrite":  {args: append(durable, "--no-appendfsync-on-rewrite", "yes"), opts: Options{Durable: true}, unsafe: "rewrite no"},
		"durable on trust":    {args: append(durable, noConfig...), opts: Options{Durable: true}, warning: "on trust"},
		"durable, replicated": {args: durable, replicas: 1, opts: Options{Durable: true}, unsafe: "no replica"},
		"no wait":             {replicas: 1, warning: "--redis-wait 1"},
		"majority":            {replicas: 2, opts: Options{Wait: 1}},
		"minority":            {replicas: 3, opts: Options{Wait: 1}, warning: "--redis-wait 2"},
		"wait for nobody":     {opts: Options{Wait: 1}, warning: "every write fails"},
		"wait blocked":        {args: []string{"--rename-command", "WAIT", ""}, opts: Options{Wait: 1}, unsafe: "+wait"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := testenv.StartRedis(t, c.args...)
			for range c.replicas {
				testenv.StartRedis(t, "--replicaof", "127.0.0.1", fmt.Sprint(r.Port))
			}
			testenv.Eventually(t, "the replicas", func() bool { return r.Info("connected_slaves") == fmt.Sprint(c.replicas) })
			got, err := open(t, r.URL(), c.opts).Safety(t.Context())
			if c.unsafe != "" {
				if fails(t, err, c.unsafe); !errors.Is(err, store.ErrUnsafe) {
					t.Errorf("%v is not ErrUnsafe", err)
				}
				return
			}
			check(t, err)
			if want := c.replicas > 0 || c.opts.Wait > 0; got.Replicated != want {
				t.Errorf("Replicated is %v, want %v", got.Replicated, want)
			}
			if warnings := strings.Join(got.Warnings, "\n"); !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
				t.Errorf("got the warnings %q, want %q", warnings, c.warning)
			}
		})
	}
}

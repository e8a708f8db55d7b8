package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *Store {
	t.Helper()
	s, err := Open(url, "test")
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// read returns the record x, with patience for an election.
func read(t *testing.T, s *Store) (value, history string) {
	t.Helper()
	testenv.Eventually(t, "a read", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		snapshot, err := s.Read(ctx, []string{"x"})
		if err == nil {
			value, history = snapshot.Values[0], snapshot.History
		}
		return err == nil
	})
	return value, history
}

func put(t *testing.T, s *Store, history, value string) error {
	return s.Swap(t.Context(), history, []store.Change{{Name: "x", New: value, Blind: true}})
}

func requireError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "s3cret") {
		t.Fatalf("got %v, want %q and no password", err, phrase)
	}
}

func warnings(t *testing.T, s *Store) string {
	t.Helper()
	safety, err := s.Safety(t.Context())
	must(t, err)
	return strings.Join(safety.Warnings, " ")
}

func TestContract(t *testing.T) {
	t.Parallel()
	server, count := testenv.StartEtcd(t, fmt.Sprint("--max-txn-ops=", store.MaxChanges)), 0
	storetest.Run(t, func(t *testing.T) store.Store {
		count++
		s, err := Open(server.URL(), strings.Repeat("n", count))
		must(t, err)
		return s
	})
}

func TestWhatLeavesATrace(t *testing.T) {
	t.Parallel()
	server := testenv.StartEtcd(t)
	s := open(t, server.URL())
	_, first := read(t, s)
	must(t, put(t, s, first, "old"))
	restore := server.Backup()
	must(t, put(t, s, first, "new"))

	server.Kill()
	server.Start()
	if value, history := read(t, s); value != "new" || history != first {
		t.Fatalf("after a crash: %q in %s, want new in %s", value, history, first)
	}
	// The docs warn of this.
	restore()
	if value, history := read(t, s); value != "old" || history != first {
		t.Fatalf("after a restore with the same flags: %q in %s, want old in %s", value, history, first)
	}

	// No read comes between the restore and these writes, so the store still has its old link.
	restore("--initial-cluster-token=second")
	// Give gRPC every chance to dial again, which must come to nothing.
	conn := s.link.ActiveConnection()
	conn.ResetConnectBackoff()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	conn.WaitForStateChange(ctx, connectivity.TransientFailure)
	testenv.Eventually(t, "a conflict", func() bool {
		err := put(t, s, first, "stale")
		if err == nil {
			t.Fatal("a write under the old history was acknowledged")
		}
		_, conflict := errors.AsType[*store.ConflictError](err)
		return conflict
	})
	if value, history := read(t, s); value != "old" || history == first {
		t.Fatalf("after a restore with a new token: %q in %s", value, history)
	}
}

func TestEachMemberMayFallSilent(t *testing.T) {
	t.Parallel()
	members := testenv.StartEtcdCluster(t, 3)
	s := open(t, "etcd://"+members[0].Addr+","+members[1].Addr+","+members[2].Addr)
	_, history := read(t, s)
	must(t, put(t, s, history, "1"))
	safety, err := s.Safety(t.Context())
	if err != nil || !safety.Replicated || !strings.Contains(safety.Summary, "3 members. While fewer than 2") {
		t.Errorf("Safety returned %+v, %v", safety, err)
	}
	for _, m := range members {
		m.Signal(syscall.SIGSTOP)
		if value, now := read(t, s); value != "1" || now != history {
			t.Fatalf("got %q in %s", value, now)
		}
		m.Signal(syscall.SIGCONT)
	}

	// The last member has the record, and must not serve it.
	members[0].Kill()
	members[1].Kill()
	for _, names := range [][]string{nil, {"x"}} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := s.Read(ctx, names)
		cancel()
		requireError(t, err, "majority")
	}
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	server := testenv.StartEtcd(t)
	for _, command := range []string{
		"user add root:root", "user grant-role root root", "user add seqd:s3cret/1", "role add seqd",
		"role grant-permission seqd --prefix readwrite seqd/test/", "user grant-role seqd seqd", "auth enable",
	} {
		server.Do(strings.Fields(command)...)
	}
	url := "etcd://seqd:s3cret%2F1@" + server.Addr
	s := open(t, url)
	_, history := read(t, s)
	must(t, put(t, s, history, "1"))
	if got := warnings(t, s); got != "" {
		t.Error(got)
	}
	// This ends every token.
	server.Do("--user=root:root", "auth", "disable")
	server.Do("auth", "enable")
	_, err := s.Read(t.Context(), strings.Fields(strings.Repeat("a z ", 100)))
	must(t, err)

	other, err := Open(url, "other")
	must(t, err)
	defer other.Close()
	for s, phrase := range map[*Store]string{
		other:                 "readwrite on the prefix seqd/other/",
		open(t, server.URL()): "user name and password",
		open(t, "etcd://seqd:s3cret@"+testenv.FreeAddr(t)+","+server.Addr): "user name and password",
		open(t, "etcd://seqd:s3cret@"+testenv.FreeAddr(t)):                 "connection refused",
	} {
		_, err := s.Read(t.Context(), nil)
		requireError(t, err, phrase)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	certs := testenv.NewCerts(t)
	url := testenv.StartEtcdWithTLS(t, certs)
	read(t, open(t, url))
	bare, _, _ := strings.Cut(url, "?")
	for url, phrase := range map[string]string{
		bare:                                  "unknown authority",
		url + "&tls_server_name=other":        "not other",
		bare + "?tls_ca_file=" + certs.CAFile: "TLS settings",
	} {
		_, err := open(t, url).Read(t.Context(), nil)
		requireError(t, err, phrase)
	}
}

func TestSpace(t *testing.T) {
	t.Parallel()
	server := testenv.StartEtcd(t, "--quota-backend-bytes=1000000")
	s := open(t, server.URL())
	s.manyRevisions = 3
	_, history := read(t, s)
	for range 5 {
		must(t, put(t, s, history, "1"))
	}
	if got := warnings(t, s); !strings.Contains(got, "--auto-compaction-retention") {
		t.Errorf("with no compaction: %q", got)
	}
	server.Do("compact", "6")
	if got := warnings(t, s); got != "" {
		t.Errorf("after a compaction: %q", got)
	}
	requireError(t, put(t, s, history, strings.Repeat("x", 1_000_000)), "alarm disarm")
	testenv.Eventually(t, "a warning of the alarm", func() bool { return strings.Contains(warnings(t, s), "NOSPACE") })
}

func TestBadURLs(t *testing.T) {
	for url, phrase := range map[string]string{
		"http://u:s3cret@h":                    "must start with",
		"etcd://":                              "no host",
		"etcd://s3cret@h":                      "user:password@",
		"etcd://u:s3cret@h/prefix":             "--namespace",
		"etcd://u:s3cret@h?tls_ca_file=ca":     "etcds://",
		"etcds://u:s3cret@h?tls_key_file=k":    "together",
		"etcds://u:s3cret@h?tls_ca_file=/none": "/none",
	} {
		_, err := Open(url, "test")
		requireError(t, err, phrase)
	}
	_, err := Open("etcd://h", "a/b")
	requireError(t, err, "slash")
}

package etcd

import (
	"context"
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

var open = storetest.Opener(Open)

func warnings(t *testing.T, s *Store) string {
	t.Helper()
	safety, err := s.Safety(t.Context())
	storetest.Must(t, err)
	return strings.Join(safety.Warnings, " ")
}

func TestContract(t *testing.T) {
	t.Parallel()
	server, count := testenv.StartEtcd(t, fmt.Sprint("--max-txn-ops=", store.MaxChanges)), 0
	storetest.Run(t, func(t *testing.T) store.Store {
		count++
		s, err := Open(server.URL(), strings.Repeat("n", count))
		storetest.Must(t, err)
		return s
	})
}

func TestWhatLeavesATrace(t *testing.T) {
	t.Parallel()
	server := testenv.StartEtcd(t)
	s := open(t, server.URL())
	_, first := storetest.Get(t, s)
	storetest.Must(t, storetest.Put(t, s, first, "old"))
	restore := server.Backup()
	storetest.Must(t, storetest.Put(t, s, first, "new"))

	server.Kill()
	server.Start()
	if value, history := storetest.Get(t, s); value != "new" || history != first {
		t.Fatalf("after a crash: %q in %s, want new in %s", value, history, first)
	}
	// The docs warn of this.
	restore()
	if value, history := storetest.Get(t, s); value != "old" || history != first {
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
		err := storetest.Put(t, s, first, "stale")
		if err == nil {
			t.Fatal("a write under the old history was acknowledged")
		}
		return storetest.IsConflict(err)
	})
	if value, history := storetest.Get(t, s); value != "old" || history == first {
		t.Fatalf("after a restore with a new token: %q in %s", value, history)
	}
}

func TestEachMemberMayFallSilent(t *testing.T) {
	t.Parallel()
	members := testenv.StartEtcdCluster(t, 3)
	s := open(t, "etcd://"+members[0].Addr+","+members[1].Addr+","+members[2].Addr)
	_, history := storetest.Get(t, s)
	storetest.Must(t, storetest.Put(t, s, history, "1"))
	safety, err := s.Safety(t.Context())
	if err != nil || !safety.Replicated || !strings.Contains(safety.Summary, "3 members. While fewer than 2") {
		t.Errorf("Safety returned %+v, %v", safety, err)
	}
	for _, m := range members {
		m.Signal(syscall.SIGSTOP)
		if value, now := storetest.Get(t, s); value != "1" || now != history {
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
		storetest.RequireError(t, err, "majority")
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
	_, history := storetest.Get(t, s)
	storetest.Must(t, storetest.Put(t, s, history, "1"))
	if got := warnings(t, s); got != "" {
		t.Error(got)
	}
	// This ends every token.
	server.Do("--user=root:root", "auth", "disable")
	server.Do("auth", "enable")
	_, err := s.Read(t.Context(), strings.Fields(strings.Repeat("a z ", 100)))
	storetest.Must(t, err)

	other, err := Open(url, "other")
	storetest.Must(t, err)
	defer other.Close()
	for s, phrase := range map[*Store]string{
		other:                 "readwrite on the prefix seqd/other/",
		open(t, server.URL()): "user name and password",
		open(t, "etcd://seqd:s3cret@"+testenv.FreeAddr(t)+","+server.Addr): "user name and password",
		open(t, "etcd://seqd:s3cret@"+testenv.FreeAddr(t)):                 "connection refused",
	} {
		_, err := s.Read(t.Context(), nil)
		storetest.RequireError(t, err, phrase)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	certs := testenv.NewCerts(t)
	url := testenv.StartEtcdWithTLS(t, certs)
	storetest.Get(t, open(t, url))
	bare, _, _ := strings.Cut(url, "?")
	for url, phrase := range map[string]string{
		bare:                                  "unknown authority",
		url + "&tls_server_name=other":        "not other",
		bare + "?tls_ca_file=" + certs.CAFile: "TLS settings",
	} {
		_, err := open(t, url).Read(t.Context(), nil)
		storetest.RequireError(t, err, phrase)
	}
}

func TestSpace(t *testing.T) {
	t.Parallel()
	server := testenv.StartEtcd(t, "--quota-backend-bytes=1000000")
	s := open(t, server.URL())
	s.manyRevisions = 3
	_, history := storetest.Get(t, s)
	for range 5 {
		storetest.Must(t, storetest.Put(t, s, history, "1"))
	}
	if got := warnings(t, s); !strings.Contains(got, "--auto-compaction-retention") {
		t.Errorf("with no compaction: %q", got)
	}
	server.Do("compact", "6")
	if got := warnings(t, s); got != "" {
		t.Errorf("after a compaction: %q", got)
	}
	storetest.RequireError(t, storetest.Put(t, s, history, strings.Repeat("x", 1_000_000)), "alarm disarm")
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
		storetest.RequireError(t, err, phrase)
	}
	_, err := Open("etcd://h", "a/b")
	storetest.RequireError(t, err, "slash")
}

package mysql

import (
	"errors"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

var open = storetest.Opener(Open)

// hostileDefaults are settings on which no promise may depend.
var hostileDefaults = []string{
	"transaction-isolation=READ-UNCOMMITTED", "completion-type=RELEASE", "sql-mode=ANSI,NO_BACKSLASH_ESCAPES",
	"character-set-server=latin1", "default-storage-engine=MyISAM", "default-time-zone=+08:00", "loose-innodb-snapshot-isolation=ON",
	"init-connect=SET autocommit = 0, sql_select_limit = 1, sql_safe_updates = 1",
}

// noDoublewrite is the warning that every test server earns, which saves its disk.
const noDoublewrite = "innodb_doublewrite"

var namespaces atomic.Int64

// contract runs in namespaces that most collations would take for one.
func contract(t *testing.T, server *testenv.MySQL) {
	storetest.Run(t, func(t *testing.T) store.Store {
		s, err := Open(server.URL(), `'"\;`+strings.Repeat(" ", int(namespaces.Add(1)%200)))
		storetest.Must(t, err)
		return s
	})
}

// These share a server, since a start costs more than any of them.
func TestOneServer(t *testing.T) {
	t.Parallel()
	testenv.OnEachMySQL(t, func(t *testing.T, build testenv.MySQLBuild) {
		certs := testenv.NewCerts(t)
		server := build.Start(t, append([]string{"ssl-ca=" + certs.CAFile, "ssl-cert=" + certs.CertFile, "ssl-key=" + certs.KeyFile}, hostileDefaults...)...)
		first := open(t, server.URL())
		_, history := storetest.Get(t, first)
		storetest.Must(t, first.Swap(t.Context(), history, nil)) // so that each can also run alone
		for _, test := range []struct {
			name string
			run  func(*testing.T, *testenv.MySQL)
		}{
			{"Contract", contract},
			{"GapsBetweenRowsFailNoSwap", gapsFailNoSwap},
			{"SwapIsSentOnce", swapIsSentOnce},
			{"HalfAReplyEndsAtTheDeadline", halfAReplyEndsAtTheDeadline},
			{"PausedWriterHoldsNoLock", pausedWriterHoldsNoLock},
			{"WaitingWriteBlocksNoOther", waitingWriteBlocksNoOther},
			{"SilentHostIsPassed", silentHostIsPassed},
			{"LostTableIsMadeAgain", lostTableIsMadeAgain},
			{"TableWithoutTransactions", tableWithoutTransactions},
			{"LeastPrivilege", func(t *testing.T, server *testenv.MySQL) { leastPrivilege(t, server, build) }},
			{"TLSAndCredentials", func(t *testing.T, server *testenv.MySQL) { tlsAndCredentials(t, server, certs) }},
			{"WhatLeavesATrace", whatLeavesATrace},
		} {
			t.Run(test.name, func(t *testing.T) { test.run(t, server) })
		}
	})
}

// Records that come and go, and swaps that roll back, are what leaves InnoDB with locks on gaps.
func gapsFailNoSwap(t *testing.T, server *testenv.MySQL) {
	s := open(t, server.URL())
	_, history := storetest.Get(t, s)
	var writers sync.WaitGroup
	for seed := range uint64(6) {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			either := func() string { return strings.Repeat("1", random.IntN(2)) }
			for range 40 {
				var changes []store.Change
				for _, n := range random.Perm(5)[:3] {
					changes = append(changes, store.Change{Name: "gap" + strconv.Itoa(n), Old: either(), New: either(), Blind: random.IntN(3) == 0})
				}
				err := s.Swap(t.Context(), history, changes)
				if conflict, ok := errors.AsType[*store.ConflictError](err); err != nil && (!ok || store.Matches(changes, conflict.Values)) {
					t.Errorf("%+v returned %v", changes, err)
				}
			}
		})
	}
	writers.Wait()
	if left := server.Do("SELECT name FROM seqd.seqd_records WHERE value = ''"); left != "" {
		t.Errorf("these empty rows were left: %q", left)
	}
}

func lostTableIsMadeAgain(t *testing.T, server *testenv.MySQL) {
	stores := []*Store{open(t, server.URL()), open(t, server.URL()), open(t, server.URL())}
	for _, loss := range []string{"TRUNCATE seqd_records", "DROP TABLE seqd_records", "DROP TABLE seqd_records; DROP PROCEDURE seqd_swap_v1"} {
		server.Do("USE seqd; " + loss)
		var nodes sync.WaitGroup
		for i, s := range stores {
			nodes.Go(func() {
				own := "own" + strconv.Itoa(i)
				snapshot, err := s.Read(t.Context(), []string{own})
				if err == nil {
					err = s.Swap(t.Context(), snapshot.History, []store.Change{{Name: own, New: "1"}})
				}
				if err != nil {
					t.Errorf("after %s: %v", loss, err)
				}
			})
		}
		nodes.Wait()
	}
}

func tableWithoutTransactions(t *testing.T, server *testenv.MySQL) {
	s := open(t, server.URL())
	server.Do("ALTER TABLE seqd.seqd_records ENGINE = MyISAM")
	defer server.Do("ALTER TABLE seqd.seqd_records ENGINE = InnoDB")
	before, history := storetest.Get(t, s)
	storetest.RequireError(t, storetest.Put(t, s, history, "never"), "ENGINE=InnoDB")
	after, _ := storetest.Get(t, s)
	if safety := storetest.RequireWarnings(t, s, noDoublewrite); after != before || !strings.Contains(safety.Fault, "MyISAM") {
		t.Errorf("the record holds %q, and the fault is %q", after, safety.Fault)
	}
}

func leastPrivilege(t *testing.T, server *testenv.MySQL, build testenv.MySQLBuild) {
	server.Do("CREATE USER guest IDENTIFIED BY 's3cret/@'; GRANT EXECUTE ON PROCEDURE seqd.seqd_swap_v1 TO guest")
	guest := open(t, "mariadb://guest:s3cret%2F%40@"+server.Addr+"/seqd")
	_, err := guest.Read(t.Context(), nil)
	storetest.RequireError(t, err, "the user needs")
	server.Do("GRANT SELECT, INSERT, UPDATE, DELETE ON seqd.seqd_records TO guest")
	_, history := storetest.Get(t, guest)
	storetest.Must(t, storetest.Put(t, guest, history, "guest"))
	if build.MariaDB() {
		storetest.RequireWarnings(t, guest, noDoublewrite)
	} else {
		storetest.RequireWarnings(t, guest, noDoublewrite, "REPLICATION CLIENT")
	}

	server.Do("CREATE DATABASE taken; CREATE TABLE taken.seqd_records (id INT); GRANT SELECT ON taken.* TO guest; GRANT SELECT ON absent.* TO guest")
	for database, phrase := range map[string]string{"taken": "did not make", "absent": "create the database", "mysql": "the user needs"} {
		_, err := open(t, "mysql://guest:s3cret%2F%40@"+server.Addr+"/"+database).Read(t.Context(), []string{"x"})
		storetest.RequireError(t, err, phrase)
	}
}

func tlsAndCredentials(t *testing.T, server *testenv.MySQL, certs testenv.Certs) {
	server.Do(`CREATE USER private IDENTIFIED BY 's3cret' REQUIRE SSL; CREATE USER known IDENTIFIED BY 's3cret' REQUIRE X509;
		GRANT SELECT ON seqd.* TO private, known`)
	private, known := "mysql://private:s3cret@"+server.Addr+"/seqd", "mysql://known:s3cret@"+server.Addr+"/seqd"
	trust := "?tls_ca_file=" + url.PathEscape(certs.CAFile)
	client := "&tls_cert_file=" + url.PathEscape(certs.CertFile) + "&tls_key_file=" + url.PathEscape(certs.KeyFile)
	for _, url := range []string{private, private + "?tls=skip-verify", private + trust, known + trust + client} {
		_, err := open(t, url).Read(t.Context(), nil)
		storetest.Must(t, err)
	}
	for url, phrase := range map[string]string{
		private + "?tls=false":                     "whether it needs TLS",
		known + trust:                              "client certificate",
		private + "?tls=true":                      "check tls_ca_file",
		private + trust + "&tls_server_name=other": "not other",
		strings.Replace(private, "t@", "t2@", 1):   "check the user name and password",
		testenv.MySQLURL(testenv.FreeAddr(t)):      "unreachable",
	} {
		_, err := open(t, url).Read(t.Context(), nil)
		storetest.RequireError(t, err, phrase)
	}
}

func whatLeavesATrace(t *testing.T, server *testenv.MySQL) {
	s := open(t, server.URL())
	var seen []string
	expect := func(event, want string, changed bool) {
		t.Helper()
		value, history := storetest.Get(t, s)
		if value != want || changed && slices.Contains(seen, history) || !changed && history != seen[len(seen)-1] {
			t.Fatalf("after %s: %q in %s, and the earlier histories are %q", event, value, history, seen)
		}
		seen = append(seen, history)
	}
	_, first := storetest.Get(t, s)
	storetest.Must(t, storetest.Put(t, s, first, "old"))
	expect("a write", "old", true)
	restore := server.Backup()
	storetest.Must(t, storetest.Put(t, s, first, "new"))
	server.Kill()
	server.Start()
	expect("a crash", "new", false)
	restore() // the docs warn of this
	expect("a restore into the same table", "old", false)
	server.LoadBackup()
	expect("loading a dump", "old", true)

	server.Do("SET GLOBAL sync_binlog = 0")
	expect("a change of sync_binlog", "old", true)
	storetest.RequireWarnings(t, s, "sync_binlog=0", noDoublewrite)
	time.Sleep(time.Second)
	s = open(t, server.URL())
	expect("connecting a second later", "old", false)
	server.Kill()
	server.Start("innodb-flush-log-at-trx-commit=2")
	expect("a crash that can lose commits", "old", true)
	if safety := storetest.RequireWarnings(t, s, "trx_commit=2", noDoublewrite); !strings.Contains(safety.Summary, "a restart may lose writes") || safety.Replicated {
		t.Errorf("got %+v", safety)
	}

	if snapshot, err := s.Read(t.Context(), nil); err != nil || time.Since(snapshot.Time).Abs() > time.Minute {
		t.Errorf("the store's clock reads %v, with the error %v", snapshot.Time, err)
	}
}

func TestBadURLs(t *testing.T) {
	for url, phrase := range map[string]string{
		"postgres://u:s3cret@h/db":                       "must start with",
		"mysql://u:s3cret@tcp(h:3306)/db":                "host:port",
		"mysql://u:1/s3cret@h/db":                        "reserved character",
		"mysql://u:s3cret@h":                             "a database",
		"mysql://h/db":                                   "a user",
		"mysql://u:s3cret@h/db?parseTime=true":           "unknown",
		"mysql://u:s3cret@h/db?tls=on":                   "tls must be",
		"mysql://u:s3cret@h/db?tls=false&tls_ca_file=ca": "only with tls=true",
		"mysql://u:s3cret@h/db?tls_key_file=k":           "together",
		"mysql://u:s3cret@h/db?tls_ca_file=/none":        "/none",
		"mysql://u:s3cret@h/db?connect_timeout=0":        "whole number",
	} {
		_, err := Open(url, "test")
		storetest.RequireError(t, err, phrase)
	}
}

func FuzzUnpack(f *testing.F) {
	for _, list := range []string{"", "0000000001a0000000000", "0000000001a0000000000b", "0000000009a", "-000000001a", "+000000001a0000000000"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		values, err := unpack(list, []string{"a", "b"})
		field := func(v string) string { return strconv.Itoa(1e10 + len(v))[1:] + v }
		if err == nil && field(values["a"])+field(values["b"]) != list {
			t.Errorf("%q gave %q", list, values)
		}
	})
}

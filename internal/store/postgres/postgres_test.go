package postgres

import (
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

var open = storetest.Opener(Open)

// hostileDefaults are session settings on which no promise may depend.
var hostileDefaults = []string{"default_transaction_isolation=repeatable read", "synchronous_commit=off", "client_min_messages=error"}

func TestContract(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, hostileDefaults...)
	for name, url := range map[string]string{
		"hostile defaults": server.URL(),
		"usual defaults":   server.URL() + `?options=-c%20default_transaction_isolation%3Dread%5C%20committed`,
	} {
		t.Run(name, func(t *testing.T) {
			count := 0
			storetest.Run(t, func(t *testing.T) store.Store {
				count++
				s, err := Open(url, t.Name()+strings.Repeat(`'"\;`, count))
				storetest.Must(t, err)
				return s
			})
		})
	}
}

func TestLostTableReadsAsEmptyAndIsMadeAgain(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	stores := []*Store{open(t, server.URL()), open(t, server.URL()), open(t, server.URL())}
	for _, loss := range []string{"SELECT", "TRUNCATE seqd_records", "DROP TABLE seqd_records", "DROP TABLE seqd_records; DROP PROCEDURE seqd_swap_v1"} {
		server.Do(loss)
		var writers sync.WaitGroup
		var value, history string
		for _, s := range stores {
			if value, history = storetest.Get(t, s); value != "" {
				t.Fatalf("after %s the record holds %q", loss, value)
			}
		}
		for _, s := range stores {
			writers.Go(func() {
				if err := storetest.Put(t, s, history, "1"); err != nil {
					t.Errorf("after %s: %v", loss, err)
				}
			})
		}
		writers.Wait()
	}

	server.Do("CREATE ROLE guest LOGIN PASSWORD 's3cret'")
	guest := open(t, "postgresql://guest:s3cret@"+server.Addr+"/postgres")
	_, err := guest.Read(t.Context(), []string{"x"})
	storetest.RequireError(t, err, "the role needs")
	server.Do("GRANT SELECT, INSERT, UPDATE, DELETE ON seqd_records TO guest")
	_, history := storetest.Get(t, guest)
	storetest.Must(t, storetest.Put(t, guest, history, "2"))
	storetest.RequireWarnings(t, guest)
}

func TestWhatLeavesATrace(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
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
		t.Fatalf("after a restore: %q in %s, want old in %s", value, history, first)
	}
	seen := map[string]bool{first: true}
	for range 2 {
		server.Kill()
		server.Start("fsync=off", "full_page_writes=off", "autovacuum=off")
		_, history := storetest.Get(t, s)
		if seen[history] {
			t.Fatalf("a restart without fsync kept the history %s", history)
		}
		seen[history] = true
	}
	storetest.RequireWarnings(t, s, "fsync=off", "full_page_writes=off", "autovacuum=off")
}

func TestStandbyIsRefusedUntilPromoted(t *testing.T) {
	t.Parallel()
	primary := testenv.StartPostgres(t)
	_, before := storetest.Get(t, open(t, primary.URL()))
	storetest.Must(t, storetest.Put(t, open(t, primary.URL()), before, "1"))
	standby := primary.StartStandby()
	both := open(t, testenv.PostgresURL(standby.Addr+","+primary.Addr))
	storetest.RequireWarnings(t, both, "asynchronous")

	_, err := open(t, standby.URL()).Read(t.Context(), []string{"x"})
	storetest.RequireError(t, err, "is a standby")
	// A pooler can hand a checked connection's next statement to another server.
	config, _, err := parseURL(standby.URL())
	storetest.Must(t, err)
	config.ConnConfig.ValidateConnect = nil
	unchecked := open(t, standby.URL())
	unchecked.pool.Close()
	unchecked.pool, err = pgxpool.NewWithConfig(t.Context(), config)
	storetest.Must(t, err)
	_, err = unchecked.Read(t.Context(), []string{"x"})
	storetest.RequireError(t, err, "is a standby")
	storetest.RequireError(t, storetest.Put(t, unchecked, before, "2"), "is a standby")

	primary.Kill()
	standby.Promote()
	if !storetest.IsConflict(storetest.Put(t, unchecked, before, "2")) {
		t.Error("a write under the old history was no conflict")
	}
	if value, after := storetest.Get(t, both); value != "1" || after == before {
		t.Errorf("after the promotion: %q in %s", value, after)
	}
}

func TestTLSAndCredentials(t *testing.T) {
	t.Parallel()
	server, certs := testenv.StartPostgres(t), testenv.NewCerts(t)
	server.RequireTLS(certs)
	trust := "?sslmode=verify-full&sslrootcert="
	client := "&sslcert=" + url.PathEscape(certs.CertFile) + "&sslkey=" + url.PathEscape(certs.KeyFile)
	good := server.URL() + trust + url.PathEscape(certs.CAFile) + client
	storetest.Get(t, open(t, good))
	for url, phrase := range map[string]string{
		server.URL() + "?sslmode=disable":                 "pg_hba.conf",
		strings.TrimSuffix(good, client):                  "client certificate",
		server.URL() + trust + testenv.NewCerts(t).CAFile: "check sslrootcert",
		strings.Replace(good, "s3cret", "s3cret2", 1):     "check the user name and password",
		strings.Replace(good, "/postgres?", "/other?", 1): "create the database",
		testenv.PostgresURL(testenv.FreeAddr(t)):          "unreachable",
	} {
		_, err := open(t, url).Read(t.Context(), nil)
		storetest.RequireError(t, err, phrase)
	}
}

func TestBadURLs(t *testing.T) {
	for url, phrase := range map[string]string{
		"mysql://u:s3cret@h/db":                                     "must start with",
		"postgres://u:1/s3cret@h/db":                                "reserved character",
		"postgres://h/db?password=a&s3cret=1":                       "unknown",
		"postgres://h/db?password=s3cret&sslmode=on":                "sslmode",
		"postgres://u:s3cret@h?sslrootcert=/none&sslmode=verify-ca": "/none",
		"postgres://u:s3cret@h?target_session_attrs=standby":        "only the primary",
	} {
		_, err := Open(url, "test")
		storetest.RequireError(t, err, phrase)
	}
}

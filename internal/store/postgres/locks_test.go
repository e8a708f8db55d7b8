package postgres

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

func TestWriterCutOffBeforeSyncHoldsNoLock(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	s := open(t, server.URL())
	_, history := storetest.Get(t, s)
	storetest.Must(t, storetest.Put(t, s, history, "1"))

	conn, err := s.pool.Acquire(t.Context())
	storetest.Must(t, err)
	cutOff := conn.Hijack()
	defer cutOff.Close(context.Background())
	wire := cutOff.PgConn().Frontend()
	wire.Send(&pgproto3.Parse{Query: swapSQL})
	wire.Send(&pgproto3.Bind{Parameters: [][]byte{[]byte("test"), []byte(history), []byte("{x}"), []byte("{1}"), []byte("{2}")}})
	wire.Send(&pgproto3.Execute{})
	storetest.Must(t, wire.Flush())

	testenv.Eventually(t, "the write to commit", func() bool { value, _ := storetest.Get(t, s); return value == "2" })
	storetest.Must(t, storetest.Put(t, s, history, "3"))
}

func TestWriteWaitsForTheStandbyAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, hostileDefaults...)
	s := open(t, server.URL())
	_, history := storetest.Get(t, s)
	storetest.Must(t, s.Swap(t.Context(), history, []store.Change{{Name: "era", New: "1"}}))
	server.Kill()
	server.Start("synchronous_standby_names=absent")
	s = open(t, server.URL())
	storetest.RequireWarnings(t, s, "no standby is connected")

	// Both reach their commit only if neither waits for the other, though both compare the era.
	results := make(chan error, 2)
	for _, name := range []string{"work", "renewal"} {
		go func() {
			results <- s.Swap(t.Context(), history, []store.Change{{Name: "era", Old: "1", New: "1"}, {Name: name, New: "1"}})
		}()
	}
	const waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	testenv.Eventually(t, "both writes to wait for the standby", func() bool {
		if len(results) > 0 {
			t.Fatalf("a write did not wait: %v", <-results)
		}
		return server.Do("SELECT count(*)"+waiting) == "2"
	})
	server.Do("SELECT pg_cancel_backend(pid)" + waiting)
	for range 2 {
		if err := <-results; !errors.Is(err, errUnconfirmed) {
			t.Errorf("a write whose wait was canceled returned %v", err)
		}
	}
}

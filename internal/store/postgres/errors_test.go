package postgres

import (
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/store/storetest"
	"github.com/seqd/seqd/internal/testenv"
)

func TestRefusalsOfAPrimaryNameTheirCause(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	s := open(t, server.URL())
	_, history := storetest.Get(t, s)
	storetest.Must(t, storetest.Put(t, s, history, "1"))
	requireCause := func(err error, phrase string) {
		t.Helper()
		if storetest.RequireError(t, err, phrase); strings.Contains(err.Error(), "standby") {
			t.Errorf("a primary was taken for a standby: %v", err)
		}
	}

	server.Do(`CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER no_room BEFORE INSERT ON seqd_records EXECUTE FUNCTION no_room()`)
	requireCause(storetest.Put(t, s, history, "2"), "disk is full")

	// Some hosted services refuse this function on a primary, with the code that a standby gives.
	server.Do(`ALTER FUNCTION pg_current_wal_lsn RENAME TO hidden;
		CREATE FUNCTION pg_catalog.pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql AS $$
		BEGIN RAISE 'not here' USING ERRCODE = '55000', HINT = 'Raise wal_level.'; END $$`)
	_, err := s.Read(t.Context(), []string{"x"})
	requireCause(err, "not here (SQLSTATE 55000); Raise wal_level.")

	_, err = open(t, strings.TrimSuffix(server.URL(), "postgres")+"template0").Read(t.Context(), nil)
	requireCause(err, "not currently accepting connections")
}

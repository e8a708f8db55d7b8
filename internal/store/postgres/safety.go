package postgres

import (
	"context"
	"fmt"

	"github.com/seqd/seqd/internal/store"
)

// Any role may count the rows of pg_stat_replication, though it sees few of their columns.
const safetySQL = `SELECT ` + historySQL + `,
	current_setting('fsync')::bool, current_setting('full_page_writes')::bool, current_setting('autovacuum')::bool,
	current_setting('synchronous_standby_names') <> '', (SELECT count(*) FROM pg_stat_replication)`

// Safety implements store.Store.
func (s *Store) Safety(ctx context.Context) (store.Safety, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var fsync, fullPages, autovacuum, synchronous bool
	var replicas int
	if err := s.pool.QueryRow(ctx, safetySQL).Scan(nil, &fsync, &fullPages, &autovacuum, &synchronous, &replicas); err != nil {
		return store.Safety{}, s.failed(ctx, err)
	}
	safety := store.Safety{Summary: summary(fsync, synchronous, replicas), Replicated: replicas > 0 || synchronous}
	warn := func(applies bool, text string) {
		if applies {
			safety.Warnings = append(safety.Warnings, text)
		}
	}
	warn(!fsync, "PostgreSQL runs with fsync=off, so a crash of its machine can lose or corrupt seqd's records. Set fsync=on.")
	warn(!fullPages, "PostgreSQL runs with full_page_writes=off, so a power cut can corrupt seqd's records unless the file system never tears a page. Set full_page_writes=on.")
	warn(!autovacuum, "PostgreSQL runs with autovacuum=off, so seqd_records will grow as nodes renew their leases. Set autovacuum=on.")
	warn(replicas > 0 && !synchronous, "PostgreSQL's replicas are asynchronous. Promoting one can lose writes, which makes IDs jump unless every seqd node is up to write them back, and promoting one while the old primary still runs can put IDs out of order. Set synchronous_standby_names, or always stop the old primary first.")
	warn(replicas == 0 && synchronous, "synchronous_standby_names is set but no standby is connected, so every write waits. Bring a standby back, or clear the setting.")
	return safety, nil
}

func summary(fsync, synchronous bool, replicas int) string {
	text := "A single PostgreSQL server. If it fails, the store is away until it is back. " + store.RidingOut
	if replicas > 0 || synchronous {
		text = fmt.Sprintf("A PostgreSQL primary (replicas connected: %d). If it fails, the store is away until the URL leads to a primary again. %s"+
			" A promotion that loses nothing moves no ID, provided that every seqd node is up to vouch for it.", replicas, store.RidingOut)
	}
	if synchronous {
		text += " Every write waits for the synchronous standbys, so the store is also away while too few are connected."
	}
	if fsync {
		text += " A restart or crash moves no ID."
	} else {
		text += " With fsync off, a restart may lose writes, and counts as a loss unless every seqd node is up to vouch for it."
	}
	return text + " " + store.Repairing + " After restoring a backup, run `seqd recover`."
}

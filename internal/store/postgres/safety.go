package postgres

import (
	"context"
	"fmt"

	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/internal/store/sqldb"
)

// Any role may count the rows of pg_stat_replication, though it sees few of their columns.
const safetySQL = `SELECT ` + historySQL + `,
	current_setting('fsync')::bool, current_setting('full_page_writes')::bool, current_setting('autovacuum')::bool,
	current_setting('synchronous_standby_names') <> '', (SELECT count(*) FROM pg_stat_replication)`

// Safety implements store.Store.
func (s *Store) Safety(ctx context.Context) (store.Safety, error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.CallTimeout)
	defer cancel()
	var fsync, fullPages, autovacuum, synchronous bool
	var replicas int
	if err := s.pool.QueryRow(ctx, safetySQL).Scan(nil, &fsync, &fullPages, &autovacuum, &synchronous, &replicas); err != nil {
		return store.Safety{}, s.failed(ctx, err)
	}
	setup := sqldb.Setup{Product: "PostgreSQL", Replicated: replicas > 0 || synchronous}
	if setup.Replicated {
		setup.Replication = fmt.Sprintf("Replicas connected: %d.", replicas)
	}
	if synchronous {
		setup.Replication += " Every write waits for the synchronous standbys, so the store is also away while too few are connected."
	}
	if !fsync {
		setup.Lossy = "fsync off"
	}
	setup.Warn(!fsync, "PostgreSQL runs with fsync=off, so a crash of its machine can lose or corrupt seqd's records. Set fsync=on.")
	setup.Warn(!fullPages, "PostgreSQL runs with full_page_writes=off, so a power cut can corrupt seqd's records unless the file system never tears a page. Set full_page_writes=on.")
	setup.Warn(!autovacuum, "PostgreSQL runs with autovacuum=off, so seqd_records will grow as nodes renew their leases. Set autovacuum=on.")
	setup.Warn(replicas > 0 && !synchronous, "PostgreSQL's replicas are asynchronous. "+sqldb.PromotionRisk+" Set synchronous_standby_names, or always stop the old primary first.")
	setup.Warn(replicas == 0 && synchronous, "synchronous_standby_names is set but no standby is connected, so every write waits. Bring a standby back, or clear the setting.")
	return setup.Safety(), nil
}

package postgres

import (
	"context"

	"github.com/seqd/seqd/internal/store/sqldb"
)

const listSQL = `SELECT ARRAY(SELECT name FROM seqd_records WHERE namespace = $1::text)`

// List implements store.Lister.
func (s *Store) List(ctx context.Context) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.CallTimeout)
	defer cancel()
	if err = s.pool.QueryRow(ctx, listSQL, s.namespace).Scan(&names); hasCode(err, codeNoTable) {
		return nil, nil
	}
	return names, s.failed(ctx, err)
}

package mysql

import "context"

const listSQL = `SELECT name FROM seqd_records WHERE namespace = ? AND value <> ''`

// List implements store.Lister.
func (s *Store) List(ctx context.Context) (names []string, err error) {
	err = s.call(ctx, func(ctx context.Context, c session) error {
		if err := s.prepare(ctx, c); err != nil {
			return err
		}
		rows, err := c.query(ctx, listSQL, s.namespace)
		for _, row := range rows {
			names = append(names, row[0])
		}
		return err
	})
	return names, err
}

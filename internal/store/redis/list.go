package redis

import (
	"context"
	"fmt"
)

// The script has the flag that a read has, but does not look at the role: the caller reads afterwards.
const listScript = "#!lua flags=no-writes\nreturn redis.call('HKEYS', KEYS[1])"

// List implements store.Lister.
func (s *Store) List(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	replies, err := s.primary.send(ctx, command{"EVAL", listScript, 1, s.primary.key})
	var names []string
	if err == nil {
		names, err = replies[0].StringSlice()
	}
	if err != nil {
		return nil, s.explain(fmt.Errorf("HKEYS: %w", err))
	}
	return names, nil
}

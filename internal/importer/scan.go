package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Scan is the counters of a Redis whose keys match a pattern.
type Scan struct {
	Redis *Redis
	Match string
	// Field, if set, says that the keys are hashes, and which of their fields is the counter.
	Field string
}

func (s *Scan) command(row Row) []any {
	if s.Field != "" {
		return []any{"hget", row.Key, s.Field}
	}
	return get(row)
}

func (s *Scan) each(ctx context.Context, visit func(Row, error)) error {
	if err := s.scanAll(ctx, visit); err != nil {
		return s.Redis.failed(err)
	}
	return nil
}

// scanAll fails if a key could have been passed over. SCAN promises every key only while its cursor
// stays with one run of one server, and while no key moves to a server that has been scanned.
func (s *Scan) scanAll(ctx context.Context, visit func(Row, error)) error {
	primaries, err := s.primaries(ctx)
	if err != nil {
		return err
	}
	before, err := s.layout(ctx, primaries)
	if err != nil {
		return err
	}
	for _, primary := range primaries {
		if err := s.scan(ctx, primary, visit); err != nil {
			return err
		}
	}
	after, err := s.layout(ctx, primaries)
	if err == nil && !slices.Equal(before, after) {
		return errors.New("a server restarted or failed over, or a slot moved, so the scan may have missed keys")
	}
	return err
}

func (s *Scan) primaries(ctx context.Context) (list []*redis.Client, err error) {
	switch c := s.Redis.client.(type) {
	case *redis.Client:
		list = append(list, c)
	case *redis.ClusterClient:
		var mu sync.Mutex
		err = c.ForEachMaster(ctx, func(_ context.Context, primary *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			list = append(list, primary)
			return nil
		})
	}
	return list, err
}

// layout lists each server's run and slots.
func (s *Scan) layout(ctx context.Context, primaries []*redis.Client) (facts []string, err error) {
	for _, primary := range primaries {
		info, err := primary.Info(ctx).Result()
		if err != nil {
			return nil, err
		}
		if infoField(info, "role") != "master" {
			return nil, fmt.Errorf("%s is a replica, whose counters may be behind; name its primary", primary.Options().Addr)
		}
		if facts = append(facts, infoField(info, "run_id")); infoField(info, "cluster_enabled") != "1" {
			continue
		}
		nodes, err := primary.ClusterNodes(ctx).Result()
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(nodes) {
			// A node's slots follow eight other fields. One on the move is in brackets.
			if fields := strings.Fields(line); len(fields) > 8 && strings.Contains(fields[2], "myself") {
				facts = append(facts, fields[8:]...)
			}
		}
	}
	if slices.ContainsFunc(facts, func(fact string) bool { return strings.HasPrefix(fact, "[") }) {
		return nil, errors.New("a slot is on the move, so a scan may miss keys; wait until the resharding has ended")
	}
	return facts, nil
}

func (s *Scan) scan(ctx context.Context, primary *redis.Client, visit func(Row, error)) error {
	for cursor := uint64(0); ; {
		keys, next, err := primary.Scan(ctx, cursor, s.Match, pipelineKeys).Result()
		if err != nil {
			return err
		}
		rows := make(batch, len(keys))
		for i, key := range keys {
			rows[i].Key = key
		}
		ids, problems, err := ask(ctx, primary, rows, s.Field, s.command)
		if err != nil {
			return err
		}
		for i, row := range rows {
			row.ID = ids[i]
			visit(row, problems[i])
		}
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}

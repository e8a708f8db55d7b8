package redis

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/store"
)

// fullCoverage makes every shard of a cluster refuse calls while any shard is down. It is on by default.
const fullCoverage = "cluster-require-full-coverage"

// durableSettings make Redis sync each write before it replies.
var durableSettings = [][2]string{{"appendonly", "yes"}, {"appendfsync", "always"}, {"no-appendfsync-on-rewrite", "no"}}

// Safety implements store.Store.
func (s *Store) Safety(ctx context.Context) (store.Safety, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	safety, err := s.safety(ctx)
	return safety, s.explain(err)
}

func (s *Store) safety(ctx context.Context) (store.Safety, error) {
	// A read shows that this is a primary with a history, and that the key is ours to use.
	if _, err := s.read(ctx, []string{""}); err != nil {
		return store.Safety{}, err
	}
	replies, err := s.primary.send(ctx, command{"INFO", "replication", "memory", "persistence"})
	if err != nil {
		return store.Safety{}, err
	}
	info, err := parseInfo(replies[0])
	if err != nil {
		return store.Safety{}, err
	}
	replicas := countReplicas(info)
	replicated := replicas > 0 || s.options.Wait > 0 || s.primary.target.topology == sentinel

	var warnings []string
	if s.options.Durable {
		if replicated {
			return store.Safety{}, fmt.Errorf("%w: --redis-durable is for a Redis with no replica, Sentinel or --redis-wait, since a failover can lose synced writes; remove the flag", store.ErrUnsafe)
		}
		if warnings, err = s.checkDurable(ctx, info); err != nil {
			return store.Safety{}, err
		}
	}
	if s.options.Wait > 0 {
		if replies, err = s.primary.send(ctx, command{"WAIT", 0, 1}); err != nil {
			return store.Safety{}, err
		}
		if err := waitAllowed(replies[0]); err != nil {
			return store.Safety{}, err
		}
	}

	// Half the data nodes, with the primary, make a majority.
	majority := max(1, (replicas+1)/2)
	if replicated && s.options.Wait < majority {
		warnings = append(warnings, fmt.Sprintf("Redis is replicated, and a network partition could leave two primaries that both take writes, which can put IDs out of order. Set --redis-wait %d.", majority))
	}
	if s.options.Wait > replicas {
		warnings = append(warnings, fmt.Sprintf("--redis-wait is %d but the primary has %d replicas connected, so every write fails. Bring the replicas back, or lower --redis-wait.", s.options.Wait, replicas))
	}
	if policy := info["maxmemory_policy"]; strings.HasPrefix(policy, "allkeys") && info["maxmemory"] != "0" {
		warnings = append(warnings, fmt.Sprintf("With maxmemory-policy %s Redis may evict seqd's key, which makes IDs jump unless every seqd node is up to write it back. Set maxmemory-policy to noeviction or a volatile policy.", policy))
	}
	summary := s.summary(replicas, replicated)
	if s.primary.target.topology == cluster {
		if replies, err = s.primary.send(ctx, command{"CONFIG", "GET", fullCoverage}); err != nil {
			return store.Safety{}, err
		}
		summary += " The store is also away while most of the cluster's primaries are down"
		switch pairs(replies[0])[fullCoverage] {
		case "no":
			summary += "."
		case "yes":
			summary += ", or any shard has none."
			warnings = append(warnings, "With "+fullCoverage+" yes, the loss of any shard takes seqd's store away, even one that holds none of its data. Set it to no on every node.")
		default: // CONFIG is not allowed
			summary += " or, unless " + fullCoverage + " is no, any shard has none."
		}
	}
	return store.Safety{Summary: summary, Warnings: warnings, Replicated: replicated}, nil
}

// countReplicas leaves out what announces no port, such as `redis-cli --rdb`: it can never be promoted.
func countReplicas(info map[string]string) int {
	attached, _ := strconv.Atoi(info["connected_slaves"])
	replicas := attached
	for i := range attached {
		if strings.Contains(info["slave"+strconv.Itoa(i)], ",port=0,") {
			replicas--
		}
	}
	return replicas
}

func (s *Store) checkDurable(ctx context.Context, info map[string]string) (warnings []string, err error) {
	query := command{"CONFIG", "GET"}
	for _, setting := range durableSettings {
		query = append(query, setting[0])
	}
	replies, err := s.primary.send(ctx, query)
	if err != nil {
		return nil, err
	}
	config := pairs(replies[0])
	if info["aof_enabled"] == "0" {
		config["appendonly"] = "no" // INFO tells this much even where CONFIG is blocked.
	}
	for _, setting := range durableSettings {
		name, want := setting[0], setting[1]
		if got, known := config[name]; !known {
			warnings = []string{"Redis does not allow CONFIG GET, so --redis-durable is taken on trust. Make sure of appendonly yes, appendfsync always and no-appendfsync-on-rewrite no, or grant +config|get."}
		} else if got != want {
			return nil, fmt.Errorf("%w: --redis-durable needs %s %s, and Redis has %s; change the setting, or remove the flag", store.ErrUnsafe, name, want, got)
		}
	}
	return warnings, nil
}

func waitAllowed(reply *goredis.Cmd) error {
	err := reply.Err()
	if hasCode(err, "NOPERM", "ERR") {
		return fmt.Errorf("%w: --redis-wait needs WAIT, so grant the Redis user +wait or remove the flag: %w", store.ErrUnsafe, err)
	}
	return err
}

func (s *Store) summary(replicas int, replicated bool) string {
	var text string
	switch kind := s.primary.target.topology; {
	case kind == sentinel:
		text = fmt.Sprintf("Redis with Sentinel (replicas connected: %d). If the primary fails, the store is away until the sentinels promote a replica.", replicas)
	case kind == cluster && replicated:
		text = fmt.Sprintf("Redis Cluster (replicas connected to seqd's shard: %d). If that shard's primary fails, the store is away until the cluster promotes a replica.", replicas)
	case kind == cluster:
		text = "Redis Cluster, with no replica of seqd's shard. If that shard fails, the store is away until it is back."
	case replicated:
		text = fmt.Sprintf("A Redis primary (replicas connected: %d). If it fails, the store is away until this address leads to a primary again.", replicas)
	default:
		text = "A single Redis. If it fails, the store is away until it is back."
	}
	text += " " + store.RidingOut
	if s.options.Durable {
		return text + " It is declared to sync every write, so a restart moves no ID. After restoring a backup, run `seqd recover`."
	}
	text += " A restart or failover that loses nothing moves no ID, provided that every seqd node is up to vouch for it. " + store.Repairing
	if s.options.Wait > 0 {
		text += fmt.Sprintf(" Every write waits for replicas, so the store is also away while fewer than %d are in sync.", s.options.Wait)
	}
	return text
}

package redis

import (
	"context"
	"errors"
	"slices"
)

// doubtful names the commands after which a process may have been a replica. Outside a cluster only the
// first three demote one. The last erases the record of the others, but is itself counted afterwards.
//
// The replication section cannot tell: a promotion's marks there go when the backlog expires.
var doubtful = []string{"replicaof", "slaveof", "failover", "config|resetstat"}

// past is the value of store.Snapshot.Unbroken for one history. It holds for as long as that history
// does, since a replica gets a new one when it is promoted.
type past struct{ history, unbroken string }

// unbroken returns the prefix of all this process's histories, if it has never been a replica. Its
// master_replid has then changed only as a backlog came or went, as it does for `redis-cli --rdb`.
func (s *Store) unbroken(ctx context.Context, history string) (string, error) {
	if known := s.past.Load(); known != nil && known.history == history {
		return known.unbroken, nil
	}
	replies, err := s.primary.send(ctx, command{"INFO", "server", "replication", "stats", "commandstats", "cluster"})
	if err != nil {
		return "", err
	}
	now, err := s.history(replies[0])
	if err != nil {
		return "", err
	}
	if now != history {
		// Saying nothing would cost a recovery, and another read costs nothing.
		return "", errHistoryChanged
	}
	info, err := parseInfo(replies[0])
	if err != nil {
		return "", err
	}
	learned := &past{history: history}
	if neverReplica(info) {
		learned.unbroken = info["run_id"] + "-"
	}
	s.past.Store(learned)
	return learned.unbroken, nil
}

var errHistoryChanged = errors.New("the history changed during a read; try again")

// neverReplica takes a missing field for doubt. The read before it was an EVAL, so a server that does
// not list that command is hiding its counts.
func neverReplica(info map[string]string) bool {
	ran := func(command string) bool { return info["cmdstat_"+command] != "" }
	return info["cluster_enabled"] == "0" && info["total_net_repl_input_bytes"] == "0" &&
		ran("eval") && !slices.ContainsFunc(doubtful, ran)
}

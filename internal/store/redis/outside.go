package redis

import (
	"context"
	"errors"

	goredis "github.com/redis/go-redis/v9"

	"github.com/seqd/seqd/internal/store"
)

// This file is for servers whose scripts may not call INFO, so that the history is looked up outside.

// readOutside brackets the script with two INFOs, because Redis refuses MULTI when memory is full.
// A history never comes back, so one that held before and after held in between.
func (s *Store) readOutside(ctx context.Context, names []string) (store.Snapshot, error) {
	commands := []command{infoCommand, readCommand(s.primary.key, outside, names), infoCommand}
	replies, err := s.primary.send(ctx, commands...)
	if err != nil {
		return store.Snapshot{}, err
	}
	before, err := s.history(replies[0])
	if err != nil {
		return store.Snapshot{}, err
	}
	after, err := s.history(replies[2])
	if err != nil {
		return store.Snapshot{}, err
	}
	if before != after {
		return store.Snapshot{}, errHistoryChanged
	}
	snapshot, err := parseSnapshot(replies[1], len(names))
	snapshot.History = after
	return snapshot, err
}

// history reads a reply to INFO, and leaves a server that turns out to be a replica.
func (s *Store) history(info *goredis.Cmd) (string, error) {
	history, err := parseHistory(info)
	if r := s.primary.current(); r != nil && isMisrouted(err) {
		s.primary.reroute(r, r.addr, err)
	}
	return history, err
}

func (s *Store) swapOutside(ctx context.Context, history string, changes []store.Change) error {
	swap := swapCommand(s.primary.key, outside, history, changes)
	replies, err := s.primary.send(ctx, s.withWait(ctx, command{"MULTI"}, infoCommand, swap, command{"EXEC"})...)
	if err != nil {
		return err
	}
	for _, reply := range replies[:4] {
		if err := reply.Err(); err != nil {
			return err
		}
	}
	results, _ := replies[3].Val().([]any)
	if len(results) != 2 {
		return errUnexpected
	}
	actual, err := s.history(asReply(results[0]))
	if err != nil {
		return err
	}
	if err := parseSwap(asReply(results[1]), len(changes)); err != nil {
		if conflict, ok := errors.AsType[*store.ConflictError](err); ok {
			conflict.History = actual
		}
		return err
	}
	if actual != history {
		// Not a Conflict, which would promise that nothing changed.
		return errors.New("a write landed just after the history changed, and is not acknowledged")
	}
	return s.checkWait(replies)
}

// asReply wraps one of the results of EXEC.
func asReply(result any) *goredis.Cmd {
	err, _ := result.(error)
	return goredis.NewCmdResult(result, err)
}

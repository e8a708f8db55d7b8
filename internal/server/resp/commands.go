package resp

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/seqd/seqd/internal/service"
)

type command struct {
	name string
	// least and most count the name too. most is 0 for no limit.
	least, most int
	// An open command needs no token. An immediate one is not queued by MULTI, and an outside one is refused by it.
	open, immediate, outside bool
	// These are for COMMAND. lastKey is 0 for no keys, 1 for one, and -1 if every argument is one.
	lastKey int
	writes  bool
	prepare func(args [][]byte) (step, error)
}

type commands []command

// basics has the frequent ones first.
var basics = commands{
	{name: "incr", least: 2, most: 2, lastKey: 1, writes: true, prepare: prepareIncr},
	{name: "incrby", least: 3, most: 3, lastKey: 1, writes: true, prepare: prepareIncr},
	{name: "get", least: 2, most: 2, lastKey: 1, prepare: prepareGet},
	{name: "mget", least: 2, lastKey: -1, prepare: withKeys((*session).mget)},
	{name: "seq.next", least: 2, most: 8, lastKey: 1, writes: true, prepare: prepareNext},
	{name: "seq.commit", least: 3, most: 3, lastKey: 1, writes: true, prepare: prepareEnd(verbCommit)},
	{name: "seq.abort", least: 3, most: 3, lastKey: 1, writes: true, prepare: prepareEnd(verbAbort)},
	{name: "seq.sync", least: 3, most: 5, lastKey: 1, prepare: prepareSync},
	// The generator's name passes for a key, since some clients cannot route a command without one.
	{name: "seq.generate", least: 2, most: 6, lastKey: 1, writes: true, prepare: prepareGenerate},
	{name: "exists", least: 2, lastKey: -1, prepare: withKeys((*session).exists)},
	{name: "setnx", least: 3, most: 3, lastKey: 1, writes: true, prepare: prepareSetnx},
	{name: "multi", most: 1, immediate: true, prepare: always((*session).multi)},
	{name: "exec", most: 1, immediate: true, prepare: always((*session).exec)},
	{name: "discard", most: 1, immediate: true, prepare: always((*session).discard)},
	{name: "ping", most: 2, prepare: withWords((*session).ping)},
	{name: "echo", least: 2, most: 2, prepare: withWords((*session).ping)},
	{name: "hello", most: 7, open: true, outside: true, prepare: withWords((*session).hello)},
	{name: "auth", least: 2, most: 3, open: true, outside: true, prepare: withWords((*session).auth)},
	{name: "select", least: 2, most: 2, outside: true, prepare: withWords((*session).selectDB)},
	{name: "client", least: 2, most: 16, outside: true, prepare: withWords((*session).client)},
	{name: "command", most: 1000, outside: true, prepare: withWords((*session).command)},
	{name: "config", least: 2, most: 1000, outside: true, prepare: withWords((*session).config)},
	{name: "info", most: 16, outside: true, prepare: always((*session).info)},
	{name: "quit", open: true, immediate: true, prepare: always(func(s *session) { s.out.ok(); s.quit = true })},
}

func (cfg *Config) commands() commands {
	all := append(slices.Clone(basics), command{name: "set", least: 3, most: 8, lastKey: 1, writes: true, prepare: prepareSet(cfg.IgnoreExpire)})
	if cfg.IgnoreExpire {
		all = append(all, expiryCommands...)
	}
	if cfg.ClusterAddress != "" {
		all = append(all, clusterCommands...)
	}
	return all
}

func (all commands) lookup(name []byte) *command {
next:
	for i := range all {
		if c := &all[i]; len(c.name) == len(name) {
			for j, letter := range name {
				if letter|0x20 != c.name[j] || letter < ' ' {
					continue next
				}
			}
			return c
		}
	}
	return nil
}

func always(do func(*session)) func([][]byte) (step, error) {
	return func([][]byte) (step, error) { return step{do: do}, nil }
}

// withWords is for a command that is rare enough to copy its arguments.
func withWords(do func(*session, []string) error) func([][]byte) (step, error) {
	return func(args [][]byte) (step, error) {
		words := make([]string, len(args)-1)
		for i, arg := range args[1:] {
			words[i] = string(arg)
		}
		return fallible(func(s *session) error { return do(s, words) }), nil
	}
}

// withKeys is for a command whose arguments are all keys.
func withKeys(do func(*session, []uint64) error) func([][]byte) (step, error) {
	return func(args [][]byte) (_ step, err error) {
		hashes := make([]uint64, len(args)-1)
		for i, key := range args[1:] {
			if hashes[i], err = service.HashKey(key); err != nil {
				return step{}, err
			}
		}
		return fallible(func(s *session) error { return do(s, hashes) }), nil
	}
}

func fallible(do func(*session) error) step {
	return step{do: func(s *session) {
		if err := do(s); err != nil {
			s.out.fail(err)
		}
	}}
}

const whyNoExpiry = "keys never expire, since they would repeat their IDs; if their names are never used again, start the nodes with --resp-ignore-expire"

var reasons = []struct{ commands, why string }{
	{"mset msetnx getset getex restore", "raise one key with SET or SETNX, and many with `seqd import`"},
	{"decr decrby incrbyfloat", "IDs are whole numbers that only rise"},
	{"del unlink getdel flushall flushdb rename renamenx swapdb move", "a key that was removed would repeat its IDs"},
	{"expire pexpire expireat pexpireat expiretime pexpiretime persist ttl pttl setex psetex", whyNoExpiry},
	{"eval evalsha eval_ro evalsha_ro script fcall function", "it runs no scripts; send INCR and SETNX themselves, in a pipeline or in MULTI"},
	{"keys scan randomkey dbsize type", "it keeps only hashes of keys; ask for one with EXISTS or GET"},
	{"watch unwatch", "MULTI is a plain batch here, and not atomic; SET raises a key in one step"},
	{"cluster readonly readwrite asking", "connect as to a standalone Redis, or start the nodes with --resp-cluster"},
	{"sentinel", "any node answers any key; connect as to a standalone Redis"},
}

func unsupported(name []byte) error {
	lower := string(bytes.ToLower(name[:min(len(name), 64)]))
	for _, r := range reasons {
		if slices.Contains(strings.Fields(r.commands), lower) {
			return refusal(fmt.Sprintf("ERR seqd does not support '%s': %s", lower, r.why))
		}
	}
	return refusal(fmt.Sprintf("ERR unknown command %q: seqd only numbers keys, with INCR and its kin; COMMAND LIST names them", lower))
}

func isHTTP(name []byte) bool {
	return bytes.EqualFold(name, []byte("POST")) || bytes.EqualFold(name, []byte("Host:"))
}

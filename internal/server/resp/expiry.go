package resp

import (
	"slices"

	"github.com/seqd/seqd/internal/service"
)

// expiryCommands answer as Redis does for a key that exists and never expires. They do not look at the key.
var expiryCommands = commands{
	{name: "expire", least: 3, most: 5, lastKey: 1, writes: true, prepare: ignored(1)},
	{name: "pexpire", least: 3, most: 5, lastKey: 1, writes: true, prepare: ignored(1)},
	{name: "expireat", least: 3, most: 5, lastKey: 1, writes: true, prepare: ignored(1)},
	{name: "pexpireat", least: 3, most: 5, lastKey: 1, writes: true, prepare: ignored(1)},
	{name: "persist", least: 2, most: 2, lastKey: 1, writes: true, prepare: ignored(0)},
	{name: "ttl", least: 2, most: 2, lastKey: 1, prepare: ignored(-1)},
	{name: "pttl", least: 2, most: 2, lastKey: 1, prepare: ignored(-1)},
	{name: "expiretime", least: 2, most: 2, lastKey: 1, prepare: ignored(-1)},
	{name: "pexpiretime", least: 2, most: 2, lastKey: 1, prepare: ignored(-1)},
	{name: "setex", least: 4, most: 4, lastKey: 1, writes: true, prepare: prepareSetex},
	{name: "psetex", least: 4, most: 4, lastKey: 1, writes: true, prepare: prepareSetex},
}

// ignored checks "key [time [condition...]]", and does nothing but reply.
func ignored(reply int64) func([][]byte) (step, error) {
	st := step{do: func(s *session) { s.out.number(':', reply) }}
	return func(args [][]byte) (step, error) {
		if _, err := service.HashKey(args[1]); err != nil || len(args) == 2 {
			return st, err
		}
		for _, arg := range args[3:] {
			if !slices.ContainsFunc([]string{"NX", "XX", "GT", "LT"}, func(word string) bool { return isWord(arg, word) }) {
				return st, errSyntax
			}
		}
		_, err := parseInteger(args[2])
		return st, err
	}
}

func prepareSetex(args [][]byte) (step, error) {
	if _, err := parseInteger(args[2]); err != nil {
		return step{}, err
	}
	return seeding([][]byte{args[0], args[1], args[3]}, false, answerSet)
}

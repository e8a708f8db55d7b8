package resp

import (
	"fmt"
	"strings"
)

// command is COMMAND, from which cluster-mode clients learn where each command's keys are.
func (s *session) command(words []string) error {
	all := s.door.commands
	switch sub := strings.ToLower(append(words, "")[0]); {
	case len(words) == 0, sub == "info" && len(words) == 1:
		s.out.array(len(all))
		for i := range all {
			s.out.describe(&all[i])
		}
	case sub == "info":
		s.out.array(len(words) - 1)
		for _, name := range words[1:] {
			s.out.describe(all.lookup([]byte(name)))
		}
	case sub == "count":
		s.out.number(':', int64(len(all)))
	case sub == "list" && len(words) == 1:
		s.out.array(len(all))
		for _, c := range all {
			s.out.text(c.name)
		}
	case sub == "getkeys" && len(words) > 1:
		return s.getKeys(words[1], words[2:])
	case sub == "docs":
		s.out.pairs(0)
	default:
		return refusal(fmt.Sprintf("ERR unknown subcommand %.64q: seqd has COMMAND INFO, COUNT, LIST, GETKEYS and DOCS", sub))
	}
	return nil
}

func (s *session) getKeys(name string, args []string) error {
	switch c := s.door.commands.lookup([]byte(name)); {
	case c == nil:
		return unsupported([]byte(name))
	case c.lastKey == 0 || len(args) == 0:
		return refusal("ERR The command has no key arguments") // redis-py looks for these words
	case c.lastKey == 1:
		args = args[:1]
	}
	s.out.array(len(args))
	s.out.texts(args...)
	return nil
}

// describe writes the ten fields of Redis 7. The last four, which clients do without, are empty.
func (r *replies) describe(c *command) {
	if c == nil {
		r.null()
		return
	}
	arity, flag, firstKey := int64(max(c.least, 1)), "fast", int64(0)
	if int64(c.most) != arity {
		arity = -arity
	}
	if c.lastKey != 0 {
		flag, firstKey = "readonly", 1
	}
	if c.writes {
		flag = "write"
	}
	r.array(10)
	r.text(c.name)
	r.number(':', arity)
	r.array(1)
	r.line("+" + flag)
	r.number(':', firstKey)
	r.number(':', int64(c.lastKey))
	r.number(':', firstKey) // the step between keys
	for range 4 {
		r.array(0)
	}
}

package resp

import (
	"fmt"
	"slices"
)

func (s *session) exists(hashes []uint64) error {
	n, err := s.door.service.Existing(s.ctx, hashes, s.patience)
	if err != nil {
		s.noteFailure(err)
		return err
	}
	s.out.number(':', n)
	return nil
}

// seeding returns a step that raises the key in args, and answers by the counter that the key had.
func seeding(args [][]byte, ifMissing bool, answer func(out *replies, id, counter int64)) (step, error) {
	key, err := keyAndID(args)
	if err != nil {
		return step{}, err
	}
	hash, id := key.hash, key.id
	return fallible(func(s *session) error {
		counter, err := s.door.service.Seed(s.ctx, hash, id, ifMissing, s.patience)
		if err != nil {
			s.noteFailure(err)
			s.unseeded = true
			return err
		}
		answer(&s.out, id, counter)
		return nil
	}), nil
}

func prepareSetnx(args [][]byte) (step, error) {
	return seeding(args, true, func(out *replies, _, counter int64) { out.flag(counter == 0) })
}

// answerSet says OK for a missing key even if its group's base is higher. After a crash every key is missing, and
// code that seeds those from its database would otherwise never get as far as INCR.
func answerSet(out *replies, id, counter int64) {
	if counter > id {
		out.fail(refusal(fmt.Sprintf("ERR the key is at %d: setting it to %d would lower it, and repeat its IDs", counter, id)))
	} else {
		out.ok()
	}
}

func answerSetNX(out *replies, _, counter int64) {
	if counter > 0 {
		out.null()
	} else {
		out.ok()
	}
}

func prepareSet(ignoreExpire bool) func([][]byte) (step, error) {
	return func(args [][]byte) (step, error) {
		ifMissing, answer := false, answerSet
		for rest := args[3:]; len(rest) > 0; rest = rest[1:] {
			is := func(word string) bool { return isWord(rest[0], word) }
			switch expires := slices.ContainsFunc([]string{"EX", "PX", "EXAT", "PXAT"}, is); {
			case is("NX"):
				ifMissing, answer = true, answerSetNX
			case is("KEEPTTL"):
			case expires && !ignoreExpire:
				return step{}, refusal("ERR seqd does not support SET with an expiry: " + whyNoExpiry)
			case expires && len(rest) > 1:
				rest = rest[1:]
				if _, err := parseInteger(rest[0]); err != nil {
					return step{}, err
				}
			default:
				return step{}, refusal("ERR syntax error: seqd has SET key n [NX]")
			}
		}
		return seeding(args, ifMissing, answer)
	}
}

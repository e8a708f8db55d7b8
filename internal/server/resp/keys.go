package resp

import (
	"fmt"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/service"
)

// perform keeps the replies in order: a step that cannot join the run ends it first.
func (s *session) perform(st step) {
	if st.do != nil {
		s.finishRun()
		st.do(s)
		return
	}
	if st.count != s.run.Count || len(s.run.Hashes) == service.MaxKeys {
		s.finishRun()
	}
	s.run.Hashes, s.run.Count = append(s.run.Hashes, st.hash), st.count
}

// extendRun adds the INCRs at the start of data to a run of them, and returns their length.
func (s *session) extendRun(data []byte) (used int) {
	hashes := s.run.Hashes
	for len(hashes) < service.MaxKeys {
		key, n := s.parser.incr(data[used:])
		if n == 0 {
			break
		}
		hashes, used = append(hashes, xxhash.Sum64(key)), used+n
	}
	s.run.Hashes = hashes
	return used
}

func (s *session) finishRun() {
	if len(s.run.Hashes) == 0 {
		return
	}
	if s.run.Op = allocator.Next; s.run.Count == 0 {
		s.run.Op = allocator.Sync
	}
	call, refused := s.do(s.run)
	for i := range s.run.Hashes {
		var id int64
		err := refused
		if err == nil {
			id, err = call.Answer(i)
		}
		switch {
		case err != nil:
			s.out.fail(err)
		case s.run.Count == 0:
			s.out.id(id)
		default:
			s.out.number(':', id+s.run.Count-1)
		}
	}
	if refused == nil {
		call.Release()
	}
	s.run.Hashes = s.run.Hashes[:0]
}

// briefly leaves time to forward a key whose owner is well.
const briefly = 50 * time.Millisecond

func (s *session) do(b allocator.Batch) (*service.Call, error) {
	call, err := s.door.service.Do(s.ctx, b, s.patience)
	if err == nil && call.Unanswered > 0 {
		s.patience = briefly
	}
	return call, err
}

func prepareIncr(args [][]byte) (st step, err error) {
	st.count = 1
	if len(args) > 2 {
		st.count, err = strconv.ParseInt(string(args[2]), 10, 64)
		if err != nil {
			return st, refusal("ERR value is not an integer or out of range")
		}
		if st.count < 1 || st.count > service.MaxCount {
			return st, refusal(fmt.Sprintf("ERR the increment is %d: IDs only rise, by 1 to %d at a time", st.count, service.MaxCount))
		}
	}
	st.hash, err = service.HashKey(args[1])
	return st, err
}

func prepareGet(args [][]byte) (st step, err error) {
	st.hash, err = service.HashKey(args[1])
	return st, err
}

func prepareMget(args [][]byte) (_ step, err error) {
	hashes := make([]uint64, len(args)-1)
	for i, key := range args[1:] {
		if hashes[i], err = service.HashKey(key); err != nil {
			return step{}, err
		}
	}
	return step{do: func(s *session) {
		if err := s.mget(hashes); err != nil {
			s.out.fail(err)
		}
	}}, nil
}

// mget fails whole if any key does, since a nil would say that the key has no ID.
func (s *session) mget(hashes []uint64) error {
	call, err := s.do(allocator.Batch{Op: allocator.Sync, Hashes: hashes})
	if err != nil {
		return err
	}
	defer call.Release()
	before := len(s.out.data)
	s.out.array(len(hashes))
	for i := range hashes {
		id, err := call.Answer(i)
		if err != nil {
			s.out.data = s.out.data[:before]
			return err
		}
		s.out.id(id)
	}
	return nil
}

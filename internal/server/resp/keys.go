package resp

import (
	"fmt"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/service"
)

func prepareIncr(args [][]byte) (st step, err error) {
	st.count = 1
	if len(args) > 2 {
		if st.count, err = parseInteger(args[2]); err != nil {
			return st, err
		}
		if st.count < 0 || st.count > service.MaxCount {
			return st, refusal(fmt.Sprintf("ERR the increment is %d: IDs only rise, by up to %d at a time", st.count, service.MaxCount))
		}
		if st.count == 0 {
			st.verb = verbMax
		}
	}
	st.hash, err = service.HashKey(args[1])
	return st, err
}

func prepareGet(args [][]byte) (st step, err error) {
	st.verb = verbGet
	st.hash, err = service.HashKey(args[1])
	return st, err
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

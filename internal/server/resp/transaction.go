package resp

import (
	"fmt"

	"github.com/seqd/seqd/internal/service"
)

const (
	// stepBytes is about what a queued step costs beside its arguments.
	stepBytes = 64
	// generatedBytes for each global ID bounds the reply, which a short command can make long.
	generatedBytes = 16
)

// An INCR that went ahead would start the key at 1, and a key that exists is never seeded again.
const errUnseeded = refusal("ERR not run, because a SET or SETNX before it in the transaction failed")

// A transaction is the commands between MULTI and EXEC. They run as a plain batch: not atomically, but
// not at all if any of them was refused.
type transaction struct {
	steps   []step
	bytes   int
	refused bool
}

func (s *session) enqueue(st *step, args [][]byte, err error) {
	t := s.transaction
	t.bytes += stepBytes
	if st.do != nil {
		t.bytes += generatedBytes * int(st.count)
		for _, arg := range args {
			t.bytes += len(arg) + 8
		}
	}
	if err == nil && (len(t.steps) == service.MaxKeys || t.bytes > service.MaxRequestBytes) {
		err = refusal(fmt.Sprintf("ERR the transaction is too large: the limit is %d commands or %d MiB", service.MaxKeys, service.MaxRequestBytes>>20))
	}
	if t.refused = t.refused || err != nil; t.refused {
		t.steps, t.bytes = nil, 0
	} else {
		t.steps = append(t.steps, *st)
	}
	if err != nil {
		s.out.fail(err)
	} else {
		s.out.line("+QUEUED")
	}
}

func (s *session) multi() {
	if s.transaction != nil {
		s.out.fail(refusal("ERR MULTI calls can not be nested"))
		return
	}
	s.transaction = &transaction{}
	s.out.ok()
}

func (s *session) exec() {
	t := s.transaction
	switch s.transaction = nil; {
	case t == nil:
		s.out.fail(refusal("ERR EXEC without MULTI"))
	case t.refused:
		s.out.fail(refusal("EXECABORT Transaction discarded because of previous errors."))
	default:
		s.out.array(len(t.steps))
		s.unseeded = false
		for i := range t.steps {
			if s.unseeded {
				s.out.fail(errUnseeded)
			} else {
				s.perform(&t.steps[i])
			}
		}
	}
}

func (s *session) discard() {
	if s.transaction == nil {
		s.out.fail(refusal("ERR DISCARD without MULTI"))
		return
	}
	s.transaction = nil
	s.out.ok()
}

package resp

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/service"
)

// A verb is what a one-key command does, and how it is answered.
type verb uint8

const (
	verbIncr verb = iota
	verbGet
	verbMax // INCRBY 0
	// These have an ID for each key.
	verbNext
	verbCommit
	verbAbort
	verbSync
)

var operations = [...]allocator.Op{
	verbIncr: allocator.Next, verbGet: allocator.Sync, verbMax: allocator.Sync,
	verbNext: allocator.Next, verbCommit: allocator.Commit, verbAbort: allocator.Abort, verbSync: allocator.Sync,
}

// A shape is what the commands of a run have in common.
type shape struct {
	verb  verb
	count int64
	hold  time.Duration
}

// A run is a row of one-key commands of one shape. They are answered as one batch.
type run struct {
	shape
	hashes []uint64
	ids    []int64
}

func (r *run) isOfIncrs() bool { return r.verb == verbIncr && r.count == 1 }

// perform keeps the replies in order: a step that cannot join the run ends it first.
func (s *session) perform(st *step) {
	if st.do != nil {
		s.finishRun()
		st.do(s)
		return
	}
	if st.shape != s.run.shape || len(s.run.hashes) == service.MaxKeys {
		s.finishRun()
		s.run.shape = st.shape
	}
	s.run.hashes = append(s.run.hashes, st.hash)
	if st.verb >= verbNext {
		s.run.ids = append(s.run.ids, st.id)
	}
}

// extendRun adds the INCRs at the start of data to a run of them, and returns their length.
func (s *session) extendRun(data []byte) (used int) {
	hashes := s.run.hashes
	for len(hashes) < service.MaxKeys {
		key, n := s.parser.incr(data[used:])
		if n == 0 {
			break
		}
		hashes, used = append(hashes, xxhash.Sum64(key)), used+n
	}
	s.run.hashes = hashes
	return used
}

func (s *session) finishRun() {
	r := &s.run
	if len(r.hashes) == 0 {
		return
	}
	b := allocator.Batch{Op: operations[r.verb], Hashes: r.hashes, Count: r.count, Hold: r.hold}
	if r.verb != verbSync {
		b.IDs = r.ids
	}
	call, err := s.do(b)
	if err != nil {
		for range r.hashes {
			s.out.fail(err)
		}
	} else {
		s.answerRun(call)
		call.Release()
	}
	r.hashes, r.ids = r.hashes[:0], r.ids[:0]
}

func (s *session) answerRun(call *service.Call) {
	r := &s.run
	if r.verb == verbSync {
		s.answerSyncs(call)
		return
	}
	for i := range r.hashes {
		switch id, err := call.Answer(i); {
		case err != nil && status.Code(err) == codes.Aborted:
			s.out.flag(false)
		case err != nil:
			s.out.fail(err)
		case r.verb == verbIncr:
			s.out.number(':', id+r.count-1)
		case r.verb == verbGet:
			s.out.id(id)
		case r.verb == verbCommit, r.verb == verbAbort:
			s.out.flag(true)
		default:
			s.out.number(':', id)
		}
	}
}

// briefly leaves time to forward a key whose owner is well.
const briefly = 50 * time.Millisecond

func (s *session) do(b allocator.Batch) (*service.Call, error) {
	call, err := s.door.service.Do(s.ctx, b, s.patience)
	if err == nil && call.Unanswered > 0 {
		s.patience = briefly
	}
	if status.Code(err) == codes.Unauthenticated {
		s.quit = true // a run of INCRs does not pass through check
	}
	return call, err
}

// noteFailure is for the calls that do not go through do.
func (s *session) noteFailure(err error) {
	if status.Code(err) == codes.Unavailable {
		s.patience = briefly
	}
}

// patiently is for the calls that take their time from a context.
func (s *session) patiently() (context.Context, context.CancelFunc) {
	if s.patience == 0 {
		return s.ctx, func() {}
	}
	return context.WithTimeout(s.ctx, s.patience)
}

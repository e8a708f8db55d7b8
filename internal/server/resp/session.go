package resp

import (
	"context"
	"time"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
)

// Before it has a token, a client can make the node hold no more than this.
const (
	strangerArgs  = 10
	strangerBytes = 4 << 10
)

// A session is one client's state. It turns requests into replies, and touches no socket.
type session struct {
	door  *Door
	meter intake.Meter
	id    int64
	name  string
	// ctx speaks for the caller once admitted is true.
	ctx      context.Context
	admitted bool
	// quit says that the connection is to be closed once the replies are written.
	quit bool
	// patience is 0 for the default. Once a key has waited in vain, those that came with it wait less.
	patience time.Duration

	parser      parser
	out         replies
	run         run
	transaction *transaction
	// parked is a command with a wait. Nothing more is served until the connection resumes it.
	parked step
	// unseeded says that a seed has failed since the last EXEC began.
	unseeded bool
}

func (s *session) isParked() bool { return s.parked.wait > 0 }

func (d *Door) newSession(id int64, meter intake.Meter) *session {
	s := &session{door: d, meter: meter, id: id, parser: parser{maxArgs: strangerArgs, maxBytes: strangerBytes}}
	_ = s.admit("") // fails unless no token is needed
	return s
}

func (s *session) admit(token string) error {
	ctx, err := s.door.cfg.Gate.Admit(s.door.life, token)
	if err == nil {
		s.ctx, s.admitted = ctx, true
		s.parser.maxArgs, s.parser.maxBytes = service.MaxKeys+1, service.MaxRequestBytes
	}
	return err
}

// serve answers the complete requests at the start of data, and returns their length. It stops early
// once there is plenty to write, or a command is parked.
func (s *session) serve(data []byte) (used int) {
	for !s.quit && !s.isParked() && len(s.out.data) < replyBytes {
		if s.admitted && s.transaction == nil && s.run.isOfIncrs() {
			used += s.extendRun(data[used:])
		}
		n, err := s.parser.next(data[used:])
		if err != nil {
			s.hangUp(refusal("ERR Protocol error: " + err.Error()))
		}
		if n == 0 {
			break
		}
		if used += n; len(s.parser.args) > 0 {
			s.handle(s.parser.args)
		}
	}
	s.finishRun()
	return used
}

func (s *session) hangUp(why error) {
	s.finishRun()
	s.out.fail(why)
	s.quit = true
}

// A step is a command that has been checked, and no longer refers to the request's bytes.
type step struct {
	// Either one key, with an ID, a cursor or a tag if its verb has one,
	shape
	hash uint64
	id   int64
	wait time.Duration // which a transaction ignores, as Redis does
	// or anything else. Its count says how many IDs it takes.
	do func(*session)
}

func (s *session) handle(args [][]byte) {
	c := s.door.commands.lookup(args[0])
	st, err := s.check(c, args)
	switch {
	case s.transaction != nil && (err != nil || !c.immediate):
		s.enqueue(&st, args, err)
	case err != nil:
		s.performInRoom(&step{do: func(s *session) { s.out.fail(err) }}, s.cost(args, 0))
	case st.do != nil:
		s.performInRoom(&st, s.cost(args, st.count))
	case st.wait > 0:
		s.parked = st
	default:
		s.perform(&st)
	}
}

func (s *session) performInRoom(st *step, cost int) {
	room, err := s.meter.Reserve(s.door.life, cost)
	if err != nil {
		s.hangUp(err) // an EXEC cannot be refused and leave its transaction open
		return
	}
	defer room.Release()
	s.perform(st)
}

// cost estimates the memory that a command takes until its reply is built. In a transaction it is EXEC's.
func (s *session) cost(args [][]byte, ids int64) int {
	const perArgument, perQueuedByte = 128, 8
	cost := (len(args) + int(ids)) * perArgument
	if s.transaction != nil {
		cost += s.transaction.bytes * perQueuedByte
	}
	return cost
}

func (s *session) check(c *command, args [][]byte) (step, error) {
	switch {
	case c == nil && isHTTP(args[0]):
		// A web page can make a browser send a POST here, whose body would be read as commands.
		s.quit = true
		return step{}, refusal("ERR this is seqd's Redis port, and it does not speak HTTP")
	case !s.admitted && (c == nil || !c.open):
		return step{}, refusal("NOAUTH Authentication required. Send a seqd token as the password.")
	case c == nil:
		return step{}, unsupported(args[0])
	case !c.open && access.Allow(s.ctx, access.Read, 0) != nil:
		s.quit = true // as Redis does to a deleted user, so that a pool logs in again
		return step{}, refusal("NOAUTH this node no longer accepts the connection's token")
	case len(args) < c.least || c.most > 0 && len(args) > c.most:
		return step{}, refusal("ERR wrong number of arguments for '" + c.name + "' command")
	case s.transaction != nil && c.outside:
		return step{}, refusal("ERR '" + c.name + "' is not allowed inside MULTI")
	}
	st, err := c.prepare(args)
	if err == nil && s.transaction != nil && (st.count > 0 || st.verb == verbCommit || st.verb == verbAbort) {
		err = access.Allow(s.ctx, access.Write, 0)
	}
	return st, err
}

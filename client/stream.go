package client

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// directBytes bounds the unanswered requests ahead of one that its caller writes itself. gRPC
// blocks a write only when 64 KiB of the stream are unsent, and a caller must never block where
// its context cannot reach it.
const directBytes = 48 << 10

// streamSlot holds a stream to a node, and opens another when that one has ended.
type streamSlot struct {
	node *node

	mu      sync.Mutex // also guards the fields of every stream that the slot has held
	current *stream
}

// stream is one Stream RPC. Its reader is the only one to deliver replies and to end it.
type stream struct {
	slot   *streamSlot
	cancel func()
	rpc    seqdv1.SequenceService_StreamClient

	lastTag uint64
	// pending has every unanswered request, and unsent those of them that wait to be written.
	pending      map[uint64]*request
	pendingBytes int
	unsent       []*request
	// writing is true while a goroutine may write to rpc, and until rpc is open.
	writing bool
}

type request struct {
	attempt
	message *seqdv1.StreamRequest
	done    func(reply[int64])
}

func (r *request) bytes() int { return 32 + 8*len(r.message.GetKeyHashes()) }

// send starts a request without blocking. done is called once, unless withdraw drops the request
// before it has been written.
func (slot *streamSlot) send(message *seqdv1.StreamRequest, done func(reply[int64])) (withdraw func()) {
	r := &request{message: message, done: done}
	slot.mu.Lock()
	s := slot.current
	if s == nil {
		s = slot.open()
	}
	s.lastTag++
	message.Tag = s.lastTag
	r.attempt = attempt{overdue: -time.Duration(message.GetTimeoutMs()) * time.Millisecond, abandon: s.cancel}
	slot.node.begin(&r.attempt)
	mayWrite, hasRoom := !s.writing, s.pendingBytes < directBytes
	s.pending[message.GetTag()] = r
	s.pendingBytes += r.bytes()
	s.writing = true
	if !mayWrite || !hasRoom {
		s.unsent = append(s.unsent, r)
	}
	slot.mu.Unlock()

	if mayWrite {
		if hasRoom {
			s.write(r)
		}
		s.handOver()
	}
	return func() { s.withdraw(r) }
}

func (slot *streamSlot) open() *stream {
	ctx, cancel := context.WithCancel(slot.node.client.life)
	s := &stream{slot: slot, cancel: cancel, pending: map[uint64]*request{}, writing: true}
	slot.current = s
	go func() {
		defer cancel()
		s.end(s.read(ctx))
	}()
	return s
}

// write leaves an error to the reader, which gets the same one after the replies that preceded it.
// Ending the stream here would burn their IDs.
func (s *stream) write(r *request) { _ = s.rpc.Send(r.message) }

// handOver gives up the right to write, to a goroutine if requests are waiting.
func (s *stream) handOver() {
	if r := s.nextUnsent(); r != nil {
		go func() {
			for ; r != nil; r = s.nextUnsent() {
				s.write(r)
			}
		}()
	}
}

func (s *stream) nextUnsent() *request {
	s.slot.mu.Lock()
	defer s.slot.mu.Unlock()
	if len(s.unsent) == 0 {
		s.writing = false
		return nil
	}
	r := s.unsent[0]
	s.unsent[0], s.unsent = nil, s.unsent[1:]
	return r
}

func (s *stream) withdraw(r *request) {
	s.slot.mu.Lock()
	defer s.slot.mu.Unlock()
	before := len(s.unsent)
	if s.unsent = without(s.unsent, r); len(s.unsent) < before {
		s.remove(r)
	}
}

func (s *stream) remove(r *request) {
	delete(s.pending, r.message.GetTag())
	s.pendingBytes -= r.bytes()
	s.slot.node.finish(&r.attempt)
}

// read opens the stream, delivers its replies, and returns why it ended.
func (s *stream) read(ctx context.Context) error {
	n := s.slot.node
	var err error
	if s.rpc, err = n.sequence.Stream(ctx); err == nil {
		s.handOver()
	}
	var resp seqdv1.StreamResponse
	for err == nil {
		if err = s.rpc.RecvMsg(&resp); err == nil {
			s.deliver(&resp)
		}
	}
	switch {
	case ctx.Err() != nil:
		return n.transient(noAnswer)
	case errors.Is(err, io.EOF):
		return n.transient("the node ended the stream")
	default:
		return n.rpcError(err)
	}
}

func (s *stream) deliver(resp *seqdv1.StreamResponse) {
	n := s.slot.node
	s.slot.mu.Lock()
	r := s.pending[resp.GetTag()]
	if r != nil {
		s.remove(r)
	}
	s.slot.mu.Unlock()

	refused := anyRefused(resp.GetError()) || anyRefused(resp.GetFailures()...)
	n.reviewRoutes(resp.GetRoutesVersion(), refused, r != nil && !r.message.GetNoWait())
	switch {
	case r == nil:
	case resp.GetError() != nil:
		r.done(reply[int64]{err: n.failureError(resp.GetError())})
	default:
		r.done(markedReply(n, len(r.message.GetKeyHashes()), resp))
	}
}

func (s *stream) end(cause error) {
	if isTransient(cause) {
		s.slot.node.fail(cause)
	}
	s.slot.mu.Lock()
	s.slot.current = nil
	unanswered := s.pending
	s.pending, s.unsent = nil, nil
	s.slot.mu.Unlock()
	for _, r := range unanswered {
		s.slot.node.finish(&r.attempt)
		r.done(reply[int64]{err: cause})
	}
}

package rpc

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/server/cost"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// maxWaitingPerStream bounds the weight of one stream's calls that wait, or whose replies do. Beyond
	// it the stream is not read, and flow control holds the client back.
	maxWaitingPerStream = 1_000_000
	// answeredKeyBytes is a key's hash, ID and outcome, and the allocator's scratch space for it.
	answeredKeyBytes = 64
)

// A stream is one call of Stream. A request that needs no waiting is answered by the goroutine that
// read it; one that does gets a goroutine of its own, and is overtaken.
type stream struct {
	grpc.BidiStreamingServer[seqdv1.StreamRequest, seqdv1.StreamResponse]
	service *service.Service
	meter   intake.Meter
	waiting *semaphore.Weighted
	open    openRequests
	sending sync.Mutex
}

func (h *handlers) Stream(rpc grpc.BidiStreamingServer[seqdv1.StreamRequest, seqdv1.StreamResponse]) error {
	s := &stream{BidiStreamingServer: rpc, service: h.Service, meter: meterOf(rpc.Context()), waiting: semaphore.NewWeighted(maxWaitingPerStream)}
	return s.open.serve(h.closing, s.read)
}

func (s *stream) read() error {
	for {
		req := new(seqdv1.StreamRequest)
		err := s.RecvMsg(req)
		if err != nil && !isRefusal(err) {
			return err
		}
		if err := s.open.begin(); err != nil {
			return err
		}
		var call *service.Call
		if err == nil {
			call, err = s.service.BeginStreamed(s.Context(), req)
		}
		switch reply := (&seqdv1.StreamResponse{Tag: req.GetTag()}); {
		case status.Code(err) == codes.Unauthenticated: // the token has been removed
			s.open.end()
			return err
		case err != nil:
			reply.Error = service.Failure(err)
			s.send(reply, nil)
		case !call.Waits() || req.GetNoWait() && !call.Provisional():
			s.send(reply, call)
		default:
			s.finishLater(req, reply, call)
		}
	}
}

// isRefusal tells a request that arrived whole and was not decoded from a broken stream.
func isRefusal(err error) bool { return service.IsTooLarge(err) || errors.Is(err, intake.ErrNoRoom) }

// finishLater counts a call as work while it waits for its keys, which is no fault of the client's, and
// then as a debt until its reply is sent.
func (s *stream) finishLater(req *seqdv1.StreamRequest, reply *seqdv1.StreamResponse, call *service.Call) {
	keys, timeout := len(req.GetKeys())+len(req.GetKeyHashes()), time.Duration(req.GetTimeoutMs())*time.Millisecond
	finish := call.Finish
	if req.GetNoWait() {
		finish = call.Confirm
	}
	weight := call.Weight()
	if err := s.waiting.Acquire(s.Context(), weight); err != nil {
		call.Confirm(s.Context(), timeout)
		s.send(reply, call)
		return
	}
	room := s.meter.Occupy(keys * cost.Protobuf.PerItem)
	go func() {
		defer s.waiting.Release(weight)
		finish(s.Context(), timeout)
		s.meter.Hold(keys * answeredKeyBytes)
		defer s.meter.Sent(keys * answeredKeyBytes)
		room.Release()
		s.send(reply, call)
	}()
}

// send fills a reply from the call, if there is one, only when its turn has come: a reply full of
// failures is far larger than the call.
func (s *stream) send(reply *seqdv1.StreamResponse, call *service.Call) {
	defer s.open.end()
	s.sending.Lock()
	defer s.sending.Unlock()
	if call != nil {
		defer call.Release()
		call.Fill(reply)
	}
	_ = s.Send(reply) // a broken stream fails the next Recv too
}

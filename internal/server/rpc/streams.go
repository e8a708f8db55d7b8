package rpc

import (
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var errStopping = status.Error(codes.Unavailable, "this node is stopping; send unanswered requests again")

// openRequests are those of a stream that may have taken IDs, and so must get their reply.
type openRequests struct {
	mu     sync.Mutex
	closed bool
	begun  sync.WaitGroup
}

// serve runs a stream's reader until it fails or the door closes, and then waits for the open requests.
func (o *openRequests) serve(closing <-chan struct{}, read func() error) error {
	// Only returning from the handler interrupts a Recv, so the reading is done elsewhere.
	ended := make(chan error, 1)
	go func() { ended <- read() }()
	var err error
	select {
	case err = <-ended:
	case <-closing:
		err = errStopping
	}
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.begun.Wait()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (o *openRequests) begin() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return errStopping
	}
	o.begun.Add(1)
	return nil
}

func (o *openRequests) end() { o.begun.Done() }

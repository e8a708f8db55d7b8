package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// watchSilence is three of a node's pulses.
	watchSilence = 3 * time.Second
	// watchRequestKeys keeps a request small enough that a node need not queue it for memory.
	watchRequestKeys = 1500
)

// run keeps a stream open for as long as the Watcher lives.
func (w *Watcher) run() {
	var oldSince time.Time // of a run of nodes that lack Watch
	for w.life.Err() == nil {
		via, err := w.client.pick(nil)
		if err == nil {
			err = w.follow(via)
		}
		switch {
		case status.Code(err) == codes.Unimplemented:
			if oldSince.IsZero() {
				oldSince = time.Now()
			}
			if time.Since(oldSince) > w.client.timeout {
				w.end(fmt.Errorf("%w; the nodes need an upgrade", err))
			}
		case isTransient(err):
			oldSince = time.Time{}
		default:
			w.end(err)
		}
		select {
		case <-w.client.retry.next():
		case <-w.life.Done():
		}
	}
}

// follow runs one stream until it fails.
func (w *Watcher) follow(via *node) error {
	var sender sync.WaitGroup
	defer w.disconnected()
	defer sender.Wait()
	ctx, cancel := context.WithCancel(w.life)
	defer cancel()
	watchdog := time.AfterFunc(watchSilence, cancel)
	defer watchdog.Stop()

	stream, err := via.sequence.Watch(ctx)
	for first := true; err == nil; first = false {
		var resp *seqdv1.WatchResponse
		if resp, err = stream.Recv(); err == nil && first {
			sender.Go(func() { w.send(ctx, stream) })
		}
		watchdog.Reset(watchSilence)
		w.hear(resp.GetChanges())
	}
	if errors.Is(err, io.EOF) {
		return via.transient("the stream has ended")
	}
	cause := via.rpcError(err)
	if isTransient(cause) && w.life.Err() == nil && !via.responsive(err) {
		via.fail(cause)
	}
	return cause
}

// send leaves it to Recv to say why the stream broke.
func (w *Watcher) send(ctx context.Context, stream seqdv1.SequenceService_WatchClient) {
	w.connected()
	for {
		for _, req := range w.requests() {
			if err := stream.Send(req); err != nil {
				return
			}
		}
		select {
		case <-w.hasUnsent:
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watcher) connected() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsent = make(map[uint64]struct{}, len(w.keys))
	for hash := range w.keys {
		w.unsent[hash] = struct{}{}
	}
}

func (w *Watcher) disconnected() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsent = nil
}

// requests takes all that is unsent. Removals go first, to make room.
func (w *Watcher) requests() []*seqdv1.WatchRequest {
	w.mu.Lock()
	defer w.mu.Unlock()
	var removals, additions []*seqdv1.WatchRequest
	for hash := range w.unsent {
		k, list := w.keys[hash], &additions
		if k == nil {
			list = &removals
		}
		if n := len(*list); n == 0 || len((*list)[n-1].GetKeyHashes()) == watchRequestKeys {
			*list = append(*list, &seqdv1.WatchRequest{Remove: k == nil})
		}
		req := (*list)[len(*list)-1]
		if req.KeyHashes = append(req.KeyHashes, hash); k != nil {
			req.Cursors = append(req.Cursors, k.cursor)
		}
	}
	w.unsent = map[uint64]struct{}{}
	return append(removals, additions...)
}

package service

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/watch"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// deafLeases outlasts the takeover from a dead owner, after which the fault is likely this node's.
	deafLeases = 3
	// watchPulse is the longest silence on a Watch stream.
	watchPulse = time.Second
	ratePause  = 20 * time.Millisecond
)

var watchStates = [...]seqdv1.State{
	watch.Behind: seqdv1.State_STATE_BEHIND, watch.Unknown: seqdv1.State_STATE_UNKNOWN, watch.Ahead: seqdv1.State_STATE_AHEAD,
}

// Watches returns what counts against MaxWatches, and that limit.
func (s *Service) Watches() (weight, limit int64) { return s.hub.Weight(), s.cfg.MaxWatches }

func (s *Service) watchFailure(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, watch.ErrFull):
		return status.Errorf(codes.ResourceExhausted, "%v on this node: the limit is %d; see --max-watches", err, s.cfg.MaxWatches)
	}
	return status.Errorf(codes.Unavailable, "%v; watch on another node", err)
}

// A Watch is one call of SequenceService.Watch. One goroutine may call Change while another is in Report.
type Watch struct {
	service *Service
	watcher *watch.Watcher
}

// OpenWatch returns a Watch, which the caller closes.
func (s *Service) OpenWatch(ctx context.Context) (*Watch, error) {
	if err := access.Allow(ctx, access.Read, 0); err != nil {
		return nil, err
	}
	w, err := s.hub.Open(0)
	if err != nil {
		return nil, s.watchFailure(err)
	}
	return &Watch{s, w}, nil
}

// Close ends the Watch.
func (w *Watch) Close() { w.watcher.Close() }

// Change adds or removes keys. At its rate limit it waits, or a stream with many keys could never be opened again.
func (w *Watch) Change(ctx context.Context, req *seqdv1.WatchRequest) error {
	if err := checkKeys(req); err != nil {
		return err
	}
	if err := checkCursors(req); err != nil {
		return err
	}
	hashes := appendHashes(req.GetKeyHashes(), req.GetKeys())
	if req.GetRemove() {
		return w.service.watchFailure(w.watcher.Remove(hashes))
	}
	for {
		err := access.Allow(ctx, access.Read, int64(len(hashes)))
		if err == nil {
			return w.service.watchFailure(w.watcher.Add(hashes, req.GetKeys(), req.GetCursors()))
		}
		if status.Code(err) != codes.ResourceExhausted || ctx.Err() != nil {
			return err
		}
		dispatch.SystemClock{}.Wait(ctx, nil, ratePause)
	}
}

// Report sends the changes until the Watch fails or the context ends, and returns the cause.
func (w *Watch) Report(ctx context.Context, send func(*seqdv1.WatchResponse) error) error {
	pulse := time.NewTimer(0)
	defer pulse.Stop()
	for {
		reply := new(seqdv1.WatchResponse)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-pulse.C:
		case <-w.watcher.Ready():
			changes, err := w.watcher.Take()
			if err != nil {
				return w.service.watchFailure(err)
			}
			for _, c := range changes {
				reply.Changes = append(reply.Changes, &seqdv1.Change{Key: c.Name, KeyHash: c.Hash, Settled: c.Settled, State: watchStates[c.State]})
			}
		}
		if err := access.Allow(ctx, access.Read, 0); err != nil {
			return err // the token has been removed
		}
		if err := send(reply); err != nil {
			return err
		}
		pulse.Reset(watchPulse)
	}
}

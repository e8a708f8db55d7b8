package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
)

func (n *Node) beat(ctx context.Context) time.Duration {
	rest := n.lease.Beat(ctx)
	if n.cfg.Viewed != nil {
		n.cfg.Viewed(n.View())
	}
	if !n.View().Renewed {
		n.renewingSince.Store(int64(n.now()))
		n.cfg.Wake(Ride)
	}
	n.cfg.Wake(Work)
	n.cfg.Wake(Talk)
	n.changed.raise()
	return rest
}

func (n *Node) ride(ctx context.Context) time.Duration {
	wasLeased := n.View().Leased()
	rest := n.lease.Ride(ctx, n.cfg.Peers.AskPromises)
	if !wasLeased && n.View().Leased() {
		n.changed.raise()
	}
	return rest
}

// resignIfStuck gives the groups up when renewals pass but nothing else does. The lease would
// otherwise keep them for ever from nodes that could serve them.
func (n *Node) resignIfStuck(began time.Duration) {
	now, view, patience := n.now(), n.View(), n.cfg.Lease.Lease
	if n.failingSince == 0 {
		// Of a step with several slow calls, only the last has failed.
		n.failingSince = max(began, now-patience/3, 1)
	}
	if !view.Renewed || now-max(n.failingSince, time.Duration(n.renewingSince.Load())) < patience {
		return
	}
	if slices.ContainsFunc(view.Peers, func(p lease.Peer) bool { return p.State == lease.Serving && p.ID != view.Session.ID() }) {
		n.cfg.Lease.Log.Error("giving up all groups: renewals succeed, but other store calls do not")
		n.failingSince = 0
		view.Session.Resign()
	}
}

func (n *Node) work(ctx context.Context) time.Duration {
	view, draining := n.View(), n.Lifecycle() >= Draining
	n.generators.Survey(n.withHearsay(view))
	began := n.now()
	var behind error
	if view.Session != nil && view.Renewed {
		behind = view.Session.CatchUp(ctx)
	}
	rest, err := n.groups.Step(ctx, view, draining)
	n.lease.SetProtected(n.groups.Counts().Protected.Load())
	if err == nil && view.Session != nil {
		var supplied bool
		supplied, err = n.generators.Step(ctx, view)
		if supplied {
			rest = 0
			n.changed.raise()
		}
	}
	n.advance(ctx, view, draining)
	return n.afterWork(began, rest, cmp.Or(behind, err))
}

func (n *Node) afterWork(began, rest time.Duration, err error) time.Duration {
	retry := n.cfg.Lease.Lease / 60
	switch {
	case err == nil:
		n.lastError = ""
	case errors.Is(err, lease.ErrStale):
		rest = time.Duration(n.cfg.Lease.Random() % uint64(retry/10))
	case errors.Is(err, lease.ErrUnsettled):
		rest = ownership.Idle // every beat wakes this task
	default:
		if n.lastError != err.Error() && n.View().Err == nil {
			n.lastError = err.Error()
			n.cfg.Lease.Log.Warn("cannot update the groups; retrying", "error", err)
		}
		n.resignIfStuck(began)
		return retry
	}
	n.failingSince = 0
	return rest
}

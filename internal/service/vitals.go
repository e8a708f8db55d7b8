package service

import (
	"context"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// The values of NodeStatus.standing, beside those of lease.State.
const (
	ridingOut    = "riding out"
	notServing   = "not serving"
	notAnswering = "not answering"
	unknown      = "unknown"
)

// Vitals returns those of this node and of each peer that gives them, by identity. This node's is empty while
// it has no session.
func (s *Service) Vitals(ctx context.Context) map[string]*peerv1.VitalsResponse {
	view := s.cfg.Node.View()
	all := map[string]*peerv1.VitalsResponse{}
	for id, a := range s.askPeers(ctx, view) {
		if a.err == nil {
			all[id] = a.vitals
		}
	}
	all[identity(view)] = s.ownVitals()
	return all
}

// VitalsOf implements peer.Answerer.
func (s *Service) VitalsOf(id string) (*peerv1.VitalsResponse, error) {
	if id != identity(s.cfg.Node.View()) {
		return nil, status.Error(codes.NotFound, "this is not the node that was meant")
	}
	return s.ownVitals(), nil
}

func identity(view *lease.View) string {
	if view.Session == nil {
		return ""
	}
	return view.Session.ID()
}

func (s *Service) askPeers(ctx context.Context, view *lease.View) map[string]answer {
	others := slices.DeleteFunc(slices.Clone(view.Peers), func(p lease.Peer) bool { return p.ID == identity(view) })
	return s.roll.take(ctx, s.cfg.Peers, others)
}

func (s *Service) ownVitals() *peerv1.VitalsResponse {
	view, routes := s.cfg.Node.View(), s.cfg.Node.Routes()
	own := s.statusAt(view)
	v := &peerv1.VitalsResponse{
		Standing: ownStanding(own, view.State()), Problem: own.GetProblem(),
		Run: strconv.FormatInt(started.UnixNano(), 36), UptimeUs: monotonic().Microseconds(),
		Keys: map[string]int64{}, Buckets: make([]int64, len(LatencyBounds)+1), Heat: map[uint32]uint32{},
		Counters: own.GetKeys(), CounterBytes: own.GetCounterBytes(), MaxMemory: s.cfg.MaxMemory, OpenHolds: own.GetOpenHolds(),
	}
	for i, op := range s.Traffic().Ops {
		v.Keys[OpNames[i]] = op.Keys
		for _, failed := range op.Failures {
			v.Failures += failed
		}
		for bucket, calls := range op.Buckets {
			v.Buckets[bucket] += calls
		}
	}
	if routes.Allocator != nil && routes.Self >= 0 {
		v.Run += routes.Nodes[routes.Self].ID
		v.UnprotectedGroups = s.cfg.Node.Groups().Counts().UnprotectedGroups()
		for group, keys := range routes.Allocator.Heat() {
			if keys > 0 {
				v.Heat[uint32(group)] = keys
			}
		}
	}
	return v
}

// ownStanding is what a node says of itself, given the state in its heartbeat.
func ownStanding(own *seqdv1.StatusResponse, state lease.State) string {
	switch {
	case own.GetProblem() != "" && (state == lease.Serving || own.GetRecoveryFloor() > 0):
		return notServing
	case own.GetStore().GetRideLeftMs() > 0:
		return ridingOut
	}
	return string(state)
}

// peerStanding judges a peer by its answer. current says that its heartbeat has just been read from a sound store.
func peerStanding(p *seqdv1.NodeStatus, a answer, current bool) (standing, problem string) {
	switch code := status.Code(a.err); {
	case code == codes.OK:
		return a.vitals.GetStanding(), a.vitals.GetProblem()
	case code == codes.NotFound:
		return notServing, "the node at its address has restarted or joined again"
	case code != codes.Unimplemented:
		return notAnswering, status.Convert(a.err).Message()
	case !current:
		return unknown, "its release cannot be asked, and its heartbeat cannot be read"
	case p.GetSilentMs() > p.GetLeaseMs()/2:
		return unknown, "its release cannot be asked, and its heartbeat stands still"
	}
	return p.GetState(), ""
}

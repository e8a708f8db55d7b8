package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/node"
	"github.com/seqd/seqd/internal/ownership"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
	"github.com/seqd/seqd/router"
)

// Routes is AdminService.Routes.
func (s *Service) Routes(_ context.Context, req *seqdv1.RoutesRequest) (*seqdv1.RoutesResponse, error) {
	routes := s.cfg.Node.Routes()
	if routes.Table == nil {
		return nil, status.Error(codes.Unavailable, "this node has not joined yet")
	}
	reply := &seqdv1.RoutesResponse{Version: routes.Version, Era: routes.Era, GroupNodes: routes.Owners, Self: int32(routes.Self)}
	for _, p := range routes.Nodes {
		reply.Addresses = append(reply.Addresses, p.Address)
	}
	omitOusted(reply, routes)
	if req.GetEra() != routes.Era {
		reply.SlotGroups = make([]uint32, router.Slots)
		for slot := range reply.GetSlotGroups() {
			group, _ := routes.Table.Locate(uint64(slot))
			reply.SlotGroups[slot] = uint32(group)
		}
	}
	return reply, nil
}

// omitOusted has clients give up on the calls that hang at such nodes, as they do at any that is not listed.
func omitOusted(reply *seqdv1.RoutesResponse, routes *ownership.Routes) {
	for at, p := range slices.Backward(routes.Nodes) {
		if !slices.Contains(routes.Ousted, p.ID) {
			continue
		}
		reply.Addresses, reply.GroupNodes = slices.Delete(reply.GetAddresses(), at, at+1), slices.Clone(reply.GetGroupNodes())
		for group, owner := range reply.GetGroupNodes() {
			if int(owner) > at {
				reply.GroupNodes[group]--
			}
		}
		if int(reply.GetSelf()) > at {
			reply.Self--
		}
	}
}

// Status is AdminService.Status.
func (s *Service) Status(ctx context.Context, _ *seqdv1.StatusRequest) (*seqdv1.StatusResponse, error) {
	view := s.cfg.Node.View()
	answers := s.askPeers(ctx, view)
	reply := s.statusAt(view)
	for _, n := range reply.GetNodes() {
		if n.GetSelf() {
			n.Standing, n.Problem = ownStanding(reply, view.State()), reply.GetProblem()
		} else {
			n.Standing, n.Problem = peerStanding(n, answers[n.GetId()], view.Err == nil && view.Leased() && reply.GetStore().GetAwayMs() == 0)
		}
	}
	return reply, nil
}

// OwnStatus is Status from memory alone, and so without the nodes' standings.
func (s *Service) OwnStatus() *seqdv1.StatusResponse { return s.statusAt(s.cfg.Node.View()) }

func (s *Service) statusAt(view *lease.View) *seqdv1.StatusResponse {
	routes := s.cfg.Node.Routes()
	reply := &seqdv1.StatusResponse{
		Version: s.cfg.Version, Address: s.cfg.Address, Ready: s.Ready(), Era: view.Era, Floor: view.Floor,
		Groups: int32(len(routes.Owners)), UnownedGroups: int32(routes.Unowned), Store: s.cfg.Store(),
		ClockAheadMs: view.ClockAhead(lease.SystemClock()).Milliseconds(),
	}
	s.describeOutage(reply.GetStore(), view)
	describeRepair(reply.GetStore(), view.Repair)
	describeRecovery(reply, view.Recovery)
	switch {
	case !view.Leased():
		reply.Problem = cmp.Or(view.Problem, "the lease has run out, and the store does not renew it")
	case view.State() == lease.Isolated:
		reply.Problem = "this node and its peers cannot call each other; its log says why"
	case routes.Saved > 0 && s.cfg.Node.Lifecycle() == node.Starting:
		reply.Problem = fmt.Sprintf("%d groups wait for the node that saved their counters; see --counters-wait", routes.Saved)
	}
	if routes.Damage != nil {
		reply.Store.Error = routes.Damage.Error()
	}
	reply.Store.Healthy = reply.Store.GetError() == ""
	if routes.Allocator != nil {
		reply.Keys, reply.CounterBytes = routes.Allocator.Size()
		reply.OpenHolds = routes.Allocator.OpenHolds()
	}
	groups := map[string]int32{}
	for _, at := range routes.Owners {
		if at >= 0 {
			groups[routes.Nodes[at].ID]++
		}
	}
	for _, p := range view.Peers {
		reply.Nodes = append(reply.Nodes, &seqdv1.NodeStatus{
			Id: p.ID, Address: p.Address, State: string(p.State), Groups: groups[p.ID],
			LeaseMs: int32(p.Lease.Milliseconds()), SilentMs: int32(p.Silent.Milliseconds()),
			Self: view.Session != nil && p.ID == view.Session.ID(), BadClock: p.BadClock,
			Standby: p.Standby, Zone: p.Zone, ProtectedGroups: int32(p.Protected),
		})
		reply.Standby = reply.GetStandby() || p.Standby
	}
	if reply.GetStandby() {
		reply.UnprotectedGroups, reply.StandbyBytes = int32(routes.Unprotected(view.Peers)), s.cfg.Node.Groups().CopiedBytes()
	}
	return reply
}

func (s *Service) describeOutage(store *seqdv1.StoreStatus, view *lease.View) {
	if view.Err != nil {
		store.Error = view.Err.Error()
	}
	if view.Renewed || view.Session == nil {
		return
	}
	away, left := view.Session.Outage()
	// A beat that only lost a race renews nothing either, so without an error it takes two missed renewals.
	if away == 0 || view.Err == nil && away < s.cfg.Lease/3 {
		return
	}
	store.AwayMs, store.RideLeftMs = max(1, away.Milliseconds()), left.Milliseconds()
	store.Error = cmp.Or(store.GetError(), view.Problem, "the store does not renew the lease")
}

func describeRepair(store *seqdv1.StoreStatus, repair lease.Repair) {
	if repair.Number == 0 {
		return
	}
	store.Repairs, store.RepairedRecords, store.RepairedNodes = repair.Number, repair.Records, repair.Nodes
	store.RepairedAtMs = time.UnixMicro(repair.After).Add(-lease.Skew).UnixMilli()
}

func describeRecovery(reply *seqdv1.StatusResponse, r *lease.Recovery) {
	switch {
	case r == nil:
	case r.Floor == 0:
		reply.RecoveryFloor = time.Now().UnixMicro()
	default:
		reply.RecoveryFloor, reply.RecoveryLeftMs = r.Floor, max(1, time.Until(time.UnixMicro(r.Floor)).Milliseconds())
	}
}

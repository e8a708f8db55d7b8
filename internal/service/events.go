package service

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/allocator"
	"github.com/seqd/seqd/internal/dispatch"
	"github.com/seqd/seqd/internal/events"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/ownership"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// A dead node must not keep back the news of it for long.
	recallFor  = 500 * time.Millisecond
	explainFor = 2 * time.Second
)

// A recollection is the last time that the peers were asked for their copies of the record.
type recollection struct {
	mu     sync.Mutex
	began  time.Time
	silent []string
}

// Events is AdminService.Events.
func (s *Service) Events(ctx context.Context, _ *seqdv1.EventsRequest) (*seqdv1.EventsResponse, error) {
	silent := s.recall(ctx)
	reply := s.cfg.Events.Record().List()
	for _, address := range silent {
		reply.Notes = append(reply.Notes, address+" gave no events, so its latest may be missing. It is down, or of an earlier release.")
	}
	return reply, nil
}

// recall brings this node's copy up to date from its peers', and returns the addresses of those that gave
// none. Callers who wait for one round share the next.
func (s *Service) recall(ctx context.Context) []string {
	r, called := &s.recalled, time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.began.After(called) {
		return r.silent
	}
	r.began, r.silent = time.Now(), nil
	view, known := s.cfg.Node.View(), digestOf(s.cfg.Events.Record().Encode())
	failed := make([]bool, len(view.Peers))
	dispatch.SystemClock{}.Together(len(view.Peers), func(i int) {
		if p := view.Peers[i]; p.Address != s.cfg.Address {
			sections, err := s.cfg.Peers.AskEvents(context.WithoutCancel(ctx), p, s.cfg.Node.Routes().Era, known, recallFor)
			s.cfg.Events.Learn(sections)
			failed[i] = err != nil
		}
	})
	for i, p := range view.Peers {
		if failed[i] {
			r.silent = append(r.silent, p.Address)
		}
	}
	return r.silent
}

func digestOf(sections []string) uint64 { return xxhash.Sum64String(strings.Join(sections, "\x00")) }

// KnownEvents implements peer.Answerer. It returns nothing if the caller has the same.
func (s *Service) KnownEvents(era string, known uint64) ([]string, error) {
	if err := s.CheckEra(era); err != nil {
		return nil, err
	}
	if sections := s.cfg.Events.Record().Encode(); digestOf(sections) != known {
		return sections, nil
	}
	return nil, nil
}

// DescribeGroup implements peer.Answerer.
func (s *Service) DescribeGroup(era string, group int) (ownership.Description, error) {
	if err := s.CheckEra(era); err != nil {
		return ownership.Description{}, err
	}
	d, open := s.cfg.Node.Groups().Describe(group)
	if !open {
		return d, status.Errorf(codes.Unavailable, "group %d is not open on this node", group)
	}
	return d, nil
}

// Explain is AdminService.Explain.
func (s *Service) Explain(ctx context.Context, req *seqdv1.ExplainRequest) (*seqdv1.ExplainResponse, error) {
	hash, err := hashToExplain(req)
	if err != nil {
		return nil, err
	}
	table := s.cfg.Node.Routes().Table
	if table == nil {
		return nil, status.Error(codes.Unavailable, "this node has not joined yet")
	}
	k := events.Key{Max: events.Unknown, Base: events.Unknown}
	k.Group, k.Key = table.Locate(hash)
	problem, err := s.readKey(ctx, hash, &k)
	if err != nil {
		return nil, err
	}
	owner, standby := s.askOwner(ctx, &k)
	s.recall(ctx)
	reply := s.cfg.Events.Record().Explain(k)
	reply.Owner, reply.Standby, reply.Max, reply.Exact, reply.Problem = owner, standby, max(k.Max, 0), k.Exact, problem
	if key := req.GetKey(); key != "" {
		reply.QuotedKey, reply.Notes = quoteKey(key), append(oddities(key), reply.GetNotes()...)
	}
	return reply, nil
}

func hashToExplain(req *seqdv1.ExplainRequest) (uint64, error) {
	switch {
	case req.GetKeyHash() == 0:
		return HashKey([]byte(req.GetKey()))
	case req.GetKey() != "":
		return 0, invalid("give key or key_hash, not both")
	}
	return req.GetKeyHash(), nil
}

// readKey fills in where a key stands, or says why it cannot. The record is of most use just then.
func (s *Service) readKey(ctx context.Context, hash uint64, k *events.Key) (problem string, err error) {
	wait := explainFor
	if timeout := timeoutOf(ctx); timeout != 0 {
		wait = min(wait, timeout/2)
	}
	c, err := s.Do(ctx, allocator.Batch{Op: allocator.Sync, Hashes: []uint64{hash}}, wait)
	if err != nil {
		return "", err
	}
	defer c.Release()
	if _, failure := c.Answer(0); failure != nil {
		return status.Convert(failure).Message(), nil
	}
	synced := c.Synced(nil)[0]
	k.Max, k.Exact = synced.GetMax(), synced.GetExact()
	return "", nil
}

// askOwner fills in the base of a key's group, if its owner answers.
func (s *Service) askOwner(ctx context.Context, k *events.Key) (owner, standby string) {
	routes := s.cfg.Node.Routes()
	if k.Group >= len(routes.Owners) || routes.Owners[k.Group] < 0 {
		return "", ""
	}
	at := routes.Nodes[routes.Owners[k.Group]]
	d, err := s.describeAt(ctx, at, routes.Era, k.Group)
	if err == nil {
		k.Base = d.Base
	}
	return at.Address, d.Standby
}

func (s *Service) describeAt(ctx context.Context, at lease.Peer, era string, group int) (ownership.Description, error) {
	if at.Address == s.cfg.Address {
		return s.DescribeGroup(era, group)
	}
	return s.cfg.Peers.AskGroup(ctx, at, era, group, recallFor)
}

// hidden has the characters that print as nothing, although Unicode counts some of them as letters or marks.
func hidden(r rune) bool {
	return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

func quoteKey(key string) string {
	if strings.ContainsFunc(key, hidden) {
		return strconv.QuoteToASCII(key)
	}
	return strconv.Quote(key)
}

// oddities points out what makes a key another than it looks.
func oddities(key string) (notes []string) {
	for _, oddity := range []struct {
		found bool
		what  string
	}{
		{strings.HasPrefix(key, " "), "begins with a space"},
		{strings.HasSuffix(key, " "), "ends with a space"},
		{strings.ContainsFunc(key, hidden), "has a control or invisible character"},
	} {
		if oddity.found {
			notes = append(notes, fmt.Sprintf("The key %s, which makes it another key than the one without.", oddity.what))
		}
	}
	return notes
}

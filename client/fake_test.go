package client

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// fakeCluster is a set of gRPC servers over one map of counters, with faults on demand. It starts
// with as many groups as nodes, and node i owns group i.
type fakeCluster struct {
	nodes []*fakeNode

	mu       sync.Mutex
	counters map[uint64]int64
	owners   []int32
	version  uint64
	noRoutes bool
	// refuse may fail a key. It is called with mu held.
	refuse func(hash uint64, noWait bool) codes.Code
}

type fakeNode struct {
	seqdv1.UnimplementedSequenceServiceServer
	seqdv1.UnimplementedAdminServiceServer
	cluster *fakeCluster
	index   int32
	addr    string
	server  *grpc.Server

	// The cluster's mutex guards these.
	advertised string
	unlisted   bool
	era        string
	// stale, unless nil, is the routes that the node last knew. It then serves no key.
	stale *seqdv1.RoutesResponse
	// beforeReply runs after a stream request's IDs have been taken.
	beforeReply func(context.Context, *seqdv1.StreamRequest)
	// metadata came with the last call for keys.
	metadata metadata.MD

	frozen                                                         atomic.Bool
	requests, served, forwarded, syncs, slotTables, open, refusals atomic.Int64
}

func newFakeCluster(t testing.TB, size int, opts ...grpc.ServerOption) *fakeCluster {
	f := &fakeCluster{counters: map[uint64]int64{}, version: 1}
	for i := range int32(size) {
		n := &fakeNode{cluster: f, index: i, addr: "127.0.0.1:0", era: "era-1"}
		n.start(t, opts...)
		n.advertised = n.addr
		f.edit(func() { f.nodes, f.owners = append(f.nodes, n), append(f.owners, i) })
	}
	return f
}

func (n *fakeNode) start(t testing.TB, opts ...grpc.ServerOption) {
	listener, err := net.Listen("tcp", n.addr)
	if err != nil {
		t.Fatal(err)
	}
	n.addr = listener.Addr().String()
	server := grpc.NewServer(append(opts, grpc.StatsHandler(connCounter{&n.open}))...)
	seqdv1.RegisterSequenceServiceServer(server, n)
	seqdv1.RegisterAdminServiceServer(server, n)
	n.server = server
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
}

type connCounter struct{ open *atomic.Int64 }

func (connCounter) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (connCounter) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (connCounter) HandleRPC(context.Context, stats.RPCStats)                         {}
func (c connCounter) HandleConn(_ context.Context, s stats.ConnStats) {
	if _, begins := s.(*stats.ConnBegin); begins {
		c.open.Add(1)
	} else {
		c.open.Add(-1)
	}
}

// edit changes the cluster, and the version of its routes.
func (f *fakeCluster) edit(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.version++
}

// key returns the i'th key of a group.
func (f *fakeCluster) key(group, i int) string {
	for salt := 0; ; salt++ {
		key := strconv.Itoa(i) + ":" + strconv.Itoa(salt)
		if f.group(xxhash.Sum64String(key)) == group {
			return key
		}
	}
}

func (f *fakeCluster) group(hash uint64) int { return int(hash%slots) % len(f.nodes) }

// enter blocks for as long as the node is frozen.
func (n *fakeNode) enter(ctx context.Context) error {
	for n.frozen.Load() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	sent, _ := metadata.FromIncomingContext(ctx)
	if method, _ := grpc.Method(ctx); method != seqdv1.AdminService_Routes_FullMethodName {
		n.metadata = sent
	}
	if era := sent.Get("seqd-era"); len(era) > 0 && era[0] != n.era {
		return status.Error(codes.Unavailable, "the routes that led here are of another era")
	}
	return nil
}

// cutOff makes the node refuse every key, and keep the routes that it has now.
func (n *fakeNode) cutOff(t testing.TB) {
	routes, err := n.Routes(t.Context(), &seqdv1.RoutesRequest{})
	if err != nil {
		t.Fatal(err)
	}
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	n.stale = routes
}

func (n *fakeNode) Routes(ctx context.Context, req *seqdv1.RoutesRequest) (*seqdv1.RoutesResponse, error) {
	if err := n.enter(ctx); err != nil {
		return nil, err
	}
	f := n.cluster
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.noRoutes {
		return nil, status.Error(codes.Unavailable, "not part of an era")
	}
	if n.stale != nil {
		return n.stale, nil
	}
	resp := &seqdv1.RoutesResponse{Version: f.version, Era: n.era, Self: -1}
	positions := map[int32]int32{-1: -1}
	for _, other := range f.nodes {
		positions[other.index] = -1
		if !other.unlisted {
			positions[other.index] = int32(len(resp.Addresses))
			resp.Addresses = append(resp.Addresses, other.advertised)
		}
	}
	resp.Self = positions[n.index]
	for _, owner := range f.owners {
		resp.GroupNodes = append(resp.GroupNodes, positions[owner])
	}
	if req.GetEra() != resp.GetEra() {
		n.slotTables.Add(1)
		for slot := range uint64(slots) {
			resp.SlotGroups = append(resp.SlotGroups, uint32(f.group(slot)))
		}
	}
	return resp, nil
}

var codeNames = map[codes.Code]string{codes.Unavailable: "UNAVAILABLE", codes.ResourceExhausted: "RESOURCE_EXHAUSTED"}

// each calls answer, under the cluster's mutex, for every key that this node can serve or forward.
func (n *fakeNode) each(hashes []uint64, noWait bool, answer func(i int, hash uint64)) (failures []*seqdv1.Failure) {
	f := n.cluster
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, hash := range hashes {
		code, owner := codes.OK, f.owners[f.group(hash)]
		if n.stale != nil || owner < 0 || owner != n.index && (noWait || f.nodes[owner].frozen.Load()) {
			code = codes.Unavailable
		} else if f.refuse != nil {
			code = f.refuse(hash, noWait)
		}
		switch {
		case code != codes.OK:
			n.refusals.Add(1)
			failures = append(failures, &seqdv1.Failure{Index: uint32(i), Code: codeNames[code], Message: "not now"})
			continue
		case owner == n.index:
			n.served.Add(1)
		default:
			n.forwarded.Add(1)
		}
		answer(i, hash)
	}
	return failures
}

func (n *fakeNode) Stream(rpc seqdv1.SequenceService_StreamServer) error {
	f := n.cluster
	var sending sync.Mutex
	for {
		req, err := rpc.Recv()
		if err == nil {
			err = n.enter(rpc.Context())
		}
		if err != nil {
			return err
		}
		resp := &seqdv1.StreamResponse{Tag: req.GetTag(), Ids: make([]int64, len(req.GetKeyHashes()))}
		resp.Failures = n.each(req.GetKeyHashes(), req.GetNoWait(), func(i int, hash uint64) {
			f.counters[hash]++
			resp.Ids[i] = f.counters[hash]
		})
		f.mu.Lock()
		resp.RoutesVersion = cmp.Or(n.stale.GetVersion(), f.version)
		beforeReply := n.beforeReply
		f.mu.Unlock()
		n.requests.Add(1)
		go func() {
			if beforeReply != nil {
				beforeReply(rpc.Context(), req)
			}
			sending.Lock()
			defer sending.Unlock()
			_ = rpc.Send(resp)
		}()
	}
}

func (n *fakeNode) Next(ctx context.Context, req *seqdv1.NextRequest) (*seqdv1.NextResponse, error) {
	resp := &seqdv1.NextResponse{}
	if err := n.enter(ctx); err != nil {
		return nil, err
	}
	if n.each([]uint64{req.GetKeyHash()}, false, func(_ int, hash uint64) {
		resp.Id = n.cluster.counters[hash] + 1
		n.cluster.counters[hash] += req.GetCount()
	}) != nil {
		return nil, status.Error(codes.Unavailable, "not now")
	}
	return resp, nil
}

// Sync gives the cursor back as Settled, so that tests can see which cursor went with which key.
func (n *fakeNode) Sync(ctx context.Context, req *seqdv1.SyncRequest) (*seqdv1.SyncResponse, error) {
	if err := n.enter(ctx); err != nil {
		return nil, err
	}
	n.syncs.Add(1)
	resp := &seqdv1.SyncResponse{Results: slices.Repeat([]*seqdv1.SyncResult{{}}, len(req.GetKeyHashes()))}
	resp.Failures = n.each(req.GetKeyHashes(), false, func(i int, hash uint64) {
		resp.Results[i] = &seqdv1.SyncResult{Max: n.cluster.counters[hash], Settled: req.GetCursors()[i]}
	})
	return resp, nil
}

func (n *fakeNode) Advance(ctx context.Context, req *seqdv1.AdvanceRequest) (*seqdv1.AdvanceResponse, error) {
	if err := n.enter(ctx); err != nil {
		return nil, err
	}
	return &seqdv1.AdvanceResponse{Failures: n.each(req.GetKeyHashes(), false, func(i int, hash uint64) {
		n.cluster.counters[hash] = max(n.cluster.counters[hash], req.GetIds()[i])
	})}, nil
}

// holdReplies keeps back the replies to matching requests until release is called.
func (n *fakeNode) holdReplies(match func(*seqdv1.StreamRequest) bool) (held *atomic.Int64, release func()) {
	held = new(atomic.Int64)
	released := make(chan struct{})
	n.cluster.edit(func() {
		n.beforeReply = func(ctx context.Context, req *seqdv1.StreamRequest) {
			if match(req) {
				held.Add(1)
				await(released, ctx.Done())
			}
		}
	})
	return held, func() { close(released) }
}

func anyRequest(*seqdv1.StreamRequest) bool { return true }

func connect(t testing.TB, addrs string, opts ...Option) *Client {
	c, err := New(addrs, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// connect returns a client, seeded with the first node, that has reached every owner. It takes no ID.
func (f *fakeCluster) connect(t testing.TB, opts ...Option) *Client {
	c := connect(t, f.nodes[0].addr, opts...)
	for group := range f.nodes {
		hash := xxhash.Sum64String(f.key(group, 0))
		eventually(t, "every owner is up", func() bool {
			owner := c.routes.Load().lookup(hash).owner
			via, _ := c.pick(owner)
			return owner != nil && via == owner
		})
	}
	return c
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}

func mustNext(t testing.TB, c *Client, key string) int64 {
	t.Helper()
	id, err := c.Next(context.Background(), key)
	if err != nil {
		t.Error(err)
	}
	return id
}

func startNext(t testing.TB, c *Client, key string) <-chan int64 {
	id := make(chan int64, 1)
	go func() { id <- mustNext(t, c, key) }()
	return id
}

package rpc

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/server/intake"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func TestOnlyAPeersCallTakesAConnectionOutOfTheBudget(t *testing.T) {
	const limit = 1 << 20
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(err)
	defer l.Close()
	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", l.Addr().String())
	must(err)
	defer client.Close()
	conn, err := intake.Limit(l, intake.Port{MaxConnections: 1, Budget: intake.NewBudget(limit), Log: slog.New(slog.DiscardHandler)}).Accept()
	must(err)
	defer conn.Close()
	gate, err := access.NewGate(access.Config{WriteTokens: []string{"writer"}, AdminTokens: []string{"admin"}})
	must(err)

	// It has ended, so that Reserve does not wait.
	ctx, cancel := context.WithCancel(peer.NewContext(t.Context(), &peer.Peer{LocalAddr: conn.LocalAddr()}))
	cancel()
	meterOf(ctx).Occupy(limit)
	for _, call := range []struct {
		method, token string
		passes        bool
	}{
		{seqdv1.SequenceService_Next_FullMethodName, "admin", false},
		{peerv1.PeerService_Forward_FullMethodName, "writer", false},
		{peerv1.PeerService_Forward_FullMethodName, "admin", true},
	} {
		_, _ = (&grpcGuard{gate: gate}).admit(ctx, &tap.Info{FullMethodName: call.method, Header: metadata.Pairs("authorization", "Bearer "+call.token)})
		if _, err := meterOf(ctx).Reserve(ctx, limit); (err == nil) != call.passes {
			t.Errorf("after %+v: %v", call, err)
		}
	}
}

package peer

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/peer/peerv1"
	"github.com/seqd/seqd/internal/standby"
)

// pieceBytes is the most that gRPC's buffer pool has a snug size for, less the message around it.
const pieceBytes = 32<<10 - 128

// Carry implements ownership.Peers. A link has a connection of its own, so that it never queues behind
// forwarded calls, which may be waiting for it.
func (p *Pool) Carry(to lease.Peer, l *standby.Link) {
	p.background(func() {
		defer l.End()
		conn, err := p.dial(to)
		if err != nil {
			return
		}
		defer conn.Close()
		ctx, cancel := context.WithCancel(p.life)
		defer cancel()
		replaced := p.identity.Replaced()
		go func() {
			// A stream keeps the token that it began with. If it were cut when the standby drops that token,
			// the two would race for the groups, so the link is ended in good order and another is made.
			select {
			case <-replaced:
				l.End()
			case <-l.Done():
			case <-ctx.Done():
			}
			select {
			case <-l.Done():
				cancel()
			case <-ctx.Done():
			}
		}()
		if stream, err := peerv1.NewPeerServiceClient(conn).Mirror(ctx); err == nil {
			carry(ctx, stream, l)
		}
	})
}

func carry(ctx context.Context, stream peerv1.PeerService_MirrorClient, l *standby.Link) {
	req := &peerv1.MirrorRequest{Link: l.ID, From: l.From, To: l.To}
	for {
		frame, due := l.Next()
		if !due {
			select {
			case <-l.Ready():
				continue
			case <-ctx.Done():
				return
			}
		}
		for more := true; more; req = new(peerv1.MirrorRequest) {
			n := min(len(frame), pieceBytes)
			req.Piece, frame, more = frame[:n], frame[n:], n < len(frame)
			if req.More = more; stream.Send(req) != nil {
				return
			}
		}
		ack, err := stream.Recv()
		if err != nil {
			return
		}
		l.Acknowledged(standby.Room{Spare: ack.GetSpare(), Short: ack.GetShort()})
	}
}

func (s *server) Mirror(stream grpc.BidiStreamingServer[peerv1.MirrorRequest, peerv1.MirrorResponse]) error {
	req, err := stream.Recv()
	if err != nil {
		return err
	}
	c, err := s.node.Groups().Accept(standby.Hello{ID: req.GetLink(), From: req.GetFrom(), To: req.GetTo()})
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	defer c.Seal()
	for frame := []byte(nil); err == nil; req, err = stream.Recv() {
		c.Heard()
		if frame = append(frame, req.GetPiece()...); req.GetMore() {
			continue
		}
		room, err := c.Apply(frame)
		if err != nil {
			return status.Error(codes.FailedPrecondition, err.Error())
		}
		if err := stream.Send(&peerv1.MirrorResponse{Spare: room.Spare, Short: room.Short}); err != nil {
			return err
		}
		if frame = frame[:0]; len(req.GetPiece()) == 0 {
			frame = nil // an idle link keeps no room for snapshots
		}
	}
	return err
}

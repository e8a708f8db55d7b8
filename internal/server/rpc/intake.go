package rpc

import (
	"context"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/server/cost"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// RegisterService serves each unary method as a stream of one message, which is the same on the wire.
// gRPC would otherwise receive the request before anything here could make it wait its turn.
func (d *Door) RegisterService(service *grpc.ServiceDesc, server any) {
	desc := *service
	desc.Methods, desc.Streams = nil, slices.Clone(desc.Streams)
	for _, method := range service.Methods {
		call := &grpc.StreamServerInfo{FullMethod: "/" + desc.ServiceName + "/" + method.MethodName}
		answer := func(server any, rpc grpc.ServerStream) error {
			reply, err := method.Handler(server, rpc.Context(), rpc.RecvMsg, nil)
			if err != nil {
				return err
			}
			return rpc.SendMsg(reply)
		}
		// gRPC runs its stream interceptor only for calls that stream in some direction.
		desc.Streams = append(desc.Streams, grpc.StreamDesc{StreamName: method.MethodName, Handler: func(server any, rpc grpc.ServerStream) error {
			return d.guard.intercept(server, rpc, call, answer)
		}})
	}
	d.Server.RegisterService(&desc, server)
}

// metered keeps a call's account with the budget.
type metered struct {
	grpc.ServerStream
	service *service.Service
	call    *grpc.StreamServerInfo
	meter   intake.Meter
	in      inbound
	out     outbound
	// needs is the role that each message is checked for, if any.
	needs access.Role

	// A unary call keeps its room until it ends, and whole says that its request has arrived.
	room  intake.Room
	whole bool
	// A stream may wait for its client at any point, so it holds its last request's room as a debt. Its
	// reader may outlive the handler.
	debt atomic.Int64
}

func newMetered(rpc grpc.ServerStream, svc *service.Service, call *grpc.StreamServerInfo) *metered {
	meter := meterOf(rpc.Context())
	m := &metered{ServerStream: rpc, service: svc, call: call, meter: meter, out: outbound{meter: meter}}
	if rechecked(call.FullMethod) {
		m.needs = leastRole(call.FullMethod)
	}
	return m
}

func (m *metered) allowed() error {
	if m.needs == 0 {
		return nil
	}
	return access.Allow(m.Context(), m.needs, 0)
}

func (m *metered) RecvMsg(into any) (err error) {
	request, _ := into.(proto.Message)
	// A stream's next request may be hours away, so it takes no turn.
	if m.call.IsClientStream {
		m.payDebt()
		return m.receive(request)
	}
	m.meter.InTurn(func() { err = m.receive(request) })
	return err
}

func (m *metered) receive(request proto.Message) error {
	err := m.ServerStream.RecvMsg(&m.in)
	pieces := m.in.data
	m.in.data = nil
	if err != nil {
		pieces.Free()
		return err
	}
	buffer := join(pieces)
	defer buffer.Free()
	data := buffer.ReadOnlyData()
	// The bytes stay on loan while the call queues for room.
	defer m.meter.Received(len(data))
	if err := m.allowed(); err != nil {
		return err
	}
	// Calls keep their room while they wait for a standby, so two full nodes would wait for each other.
	if m.call.IsClientStream && isPeers(m.call.FullMethod) {
		return cost.Protobuf.Unmarshal(data, request)
	}
	room, err := cost.Protobuf.Decode(m.Context(), m.service, m.meter, data, request)
	if !m.call.IsClientStream && !m.call.IsServerStream {
		m.room, m.whole = room, true
		return err
	}
	if size := room.Size(); size > 0 {
		m.meter.Hold(size)
		m.debt.Store(int64(size))
		room.Release()
	}
	if streamed, ok := request.(*seqdv1.StreamRequest); ok && err != nil {
		streamed.Tag = tagOf(data)
	}
	return err
}

// join frees the pieces.
func join(pieces mem.BufferSlice) mem.Buffer {
	defer pieces.Free()
	if pieces.Len() > maxPooledBytes {
		return mem.SliceBuffer(pieces.Materialize())
	}
	return pieces.MaterializeToBuffer(mem.DefaultBufferPool())
}

// tagOf finds the tag of a StreamRequest that is refused undecoded.
func tagOf(data []byte) (tag uint64) {
	const tagField = 1
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			break
		}
		if number == tagField && kind == protowire.VarintType {
			_, _, skip := protowire.ConsumeTag(data)
			tag, _ = protowire.ConsumeVarint(data[skip:])
		}
		data = data[n:]
	}
	return tag
}

func (m *metered) SendMsg(reply any) error {
	// A unary call has had its effect, so it gets its reply.
	if m.call.IsServerStream {
		if err := m.allowed(); err != nil {
			return err
		}
	}
	m.out.reply, _ = reply.(proto.Message)
	defer func() { m.out.reply = nil }() // the buffer keeps m.out alive
	return m.ServerStream.SendMsg(&m.out)
}

func (m *metered) payDebt() { m.meter.Sent(int(m.debt.Swap(0))) }

func (m *metered) end(err error) {
	m.room.Release()
	m.payDebt()
	if err != nil && !m.whole {
		m.meter.Dropped()
	}
}

func meterOf(ctx context.Context) intake.Meter {
	if p, ok := peer.FromContext(ctx); ok {
		return intake.MeterAt(p.LocalAddr)
	}
	return intake.Meter{}
}

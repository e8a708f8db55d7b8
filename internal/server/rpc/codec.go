package rpc

import (
	"fmt"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/internal/server/intake"
)

// codec is gRPC's protobuf codec, opened up to the budget. gRPC tells a codec nothing of the call, so in
// place of a message it is handed the call's inbound or outbound.
type codec struct{}

// inbound receives a request undecoded.
type inbound struct{ data mem.BufferSlice }

// outbound is a reply, and the pool of its buffer. SendMsg returns once a reply is queued, so the return of
// the buffer is the only sign that it has left. gRPC drops the buffers of a connection that ends, and now and
// then that of a cancelled call. The latter stays counted until its connection is closed.
type outbound struct {
	reply proto.Message
	meter intake.Meter
}

// Above this the shared pool hands out a whole MiB.
const maxPooledBytes = 32 << 10

func getBuffer(size int) *[]byte {
	if size > maxPooledBytes {
		return new(make([]byte, size))
	}
	return mem.DefaultBufferPool().Get(size)
}

func putBuffer(buffer *[]byte) {
	if cap(*buffer) <= maxPooledBytes {
		mem.DefaultBufferPool().Put(buffer)
	}
}

func (o *outbound) Get(size int) *[]byte {
	buffer := getBuffer(size)
	o.meter.Hold(cap(*buffer))
	return buffer
}

func (o *outbound) Put(buffer *[]byte) {
	o.meter.Sent(cap(*buffer))
	putBuffer(buffer)
}

func (codec) Name() string { return "proto" }

func (codec) Unmarshal(data mem.BufferSlice, into any) error {
	in, ok := into.(*inbound)
	if !ok {
		return fmt.Errorf("a %T went around the budget", into)
	}
	data.Ref()
	in.data = data
	return nil
}

func (codec) Marshal(from any) (mem.BufferSlice, error) {
	out, ok := from.(*outbound)
	if !ok {
		return nil, fmt.Errorf("a %T went around the budget", from)
	}
	size, sized := proto.Size(out.reply), proto.MarshalOptions{UseCachedSize: true}
	// gRPC never returns a buffer this small.
	if mem.IsBelowBufferPoolingThreshold(size) {
		data, err := sized.Marshal(out.reply)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	buffer := out.Get(size)
	if _, err := sized.MarshalAppend((*buffer)[:0], out.reply); err != nil {
		out.Put(buffer)
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(buffer, out)}, nil
}

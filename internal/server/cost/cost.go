// Package cost decodes a request within the memory budget.
package cost

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// An Encoding says what its calls cost in memory, and how to decode them within it.
type Encoding struct {
	// PerItem covers a key or a global ID from the request to the encoded reply. It is an estimate for Sync,
	// the dearest call. The reply is counted exactly once it exists.
	PerItem     int
	LongestList func([]byte, proto.Message) int
	Unmarshal   func([]byte, proto.Message) error
}

// Protobuf is the encoding of gRPC.
var Protobuf = Encoding{PerItem: 128, LongestList: longestProtoList, Unmarshal: func(data []byte, request proto.Message) error {
	if err := proto.Unmarshal(data, request); err != nil {
		return status.Errorf(codes.Internal, "grpc: failed to unmarshal the received message: %v", err) // as gRPC has it
	}
	return nil
}}

// Decode fills a request, and returns the room in which to answer it. svc may be nil.
func (e *Encoding) Decode(ctx context.Context, svc *service.Service, meter intake.Meter, data []byte, request proto.Message) (intake.Room, error) {
	items := e.LongestList(data, request)
	if err := svc.CheckListed(request, items); err != nil {
		return intake.Room{}, err
	}
	room, err := meter.Reserve(ctx, 2*len(data)+items*e.PerItem)
	if err != nil {
		return room, err
	}
	if err := e.Unmarshal(data, request); err != nil {
		room.Release()
		return room, err
	}
	// This one may wait for a minute, and counts against --max-watches instead.
	if sync, ok := request.(*seqdv1.SyncRequest); ok && sync.GetWaitMs() > 0 {
		room.Release()
	}
	// Here a few bytes ask for a large reply.
	if count := idsAskedFor(request); count > 1 {
		room.Release()
		return meter.Reserve(ctx, len(data)+count*e.PerItem)
	}
	return room, nil
}

func idsAskedFor(request proto.Message) int {
	if streamed, ok := request.(*seqdv1.GenerateStreamRequest); ok {
		request = streamed.GetRequest()
	}
	generate, _ := request.(*seqdv1.GenerateRequest)
	if generate.GetCount() > service.MaxCount {
		return 0 // it will be refused
	}
	return int(generate.GetCount())
}

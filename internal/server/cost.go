package server

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// An encoding says what its calls cost in memory, and how to decode them within it.
type encoding struct {
	// perItem covers a key or a global ID from the request to the encoded reply. It is an estimate for Sync,
	// the dearest call. The reply is counted exactly once it exists.
	perItem     int
	longestList func([]byte, proto.Message) int
	unmarshal   func([]byte, proto.Message) error
}

// decode fills a request, and returns the room in which to answer it. svc may be nil.
func (e *encoding) decode(ctx context.Context, svc *service.Service, meter intake.Meter, data []byte, request proto.Message) (intake.Room, error) {
	items := e.longestList(data, request)
	if err := svc.CheckListed(request, items); err != nil {
		return intake.Room{}, err
	}
	room, err := meter.Reserve(ctx, 2*len(data)+items*e.perItem)
	if err != nil {
		return room, err
	}
	if err := e.unmarshal(data, request); err != nil {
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
		return meter.Reserve(ctx, len(data)+count*e.perItem)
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

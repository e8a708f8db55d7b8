package e2e

import (
	"bytes"
	"context"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

var httpPaths = map[string]string{
	seqdv1.SequenceService_Next_FullMethodName:      "/v1/next",
	seqdv1.SequenceService_NextBatch_FullMethodName: "/v1/next-batch",
	seqdv1.SequenceService_Sync_FullMethodName:      "/v1/sync",
	seqdv1.SequenceService_Generate_FullMethodName:  "/v1/generate",
}

// httpConn carries the generated client's unary calls over HTTP, whose bodies are the same messages.
type httpConn struct {
	grpc.ClientConnInterface
	caller *httpCaller
}

// door never retries.
func (h *httpCaller) door(into *history) *rawCaller {
	return &rawCaller{into, seqdv1.NewSequenceServiceClient(httpConn{caller: h})}
}

func (c httpConn) Invoke(ctx context.Context, method string, request, response any, _ ...grpc.CallOption) error {
	body, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(request.(proto.Message))
	if err != nil {
		return err
	}
	reply, err := c.caller.try(c.caller.request(http.MethodPost, httpPaths[method], bytes.NewReader(body)).WithContext(ctx))
	switch {
	case err != nil:
		return status.Error(codes.Unavailable, err.Error())
	case reply.status == http.StatusServiceUnavailable:
		return status.Error(codes.Unavailable, reply.body)
	case reply.status != http.StatusOK:
		return status.Errorf(codes.Unknown, "HTTP %d: %s", reply.status, reply.body)
	}
	return protojson.Unmarshal([]byte(reply.body), response.(proto.Message))
}

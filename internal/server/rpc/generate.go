package rpc

import (
	"context"
	"time"

	"google.golang.org/grpc"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

type generateStream = grpc.BidiStreamingServer[seqdv1.GenerateStreamRequest, seqdv1.GenerateStreamResponse]

// GenerateStream does not read ahead, since a request is counted only until the next is asked for.
func (h *handlers) GenerateStream(rpc generateStream) error {
	var open openRequests
	return open.serve(h.closing, func() error {
		for {
			req, err := rpc.Recv()
			if err != nil {
				return err
			}
			if err := h.answerGenerate(rpc, &open, req); err != nil {
				return err
			}
		}
	})
}

func (h *handlers) answerGenerate(rpc generateStream, open *openRequests, req *seqdv1.GenerateStreamRequest) error {
	if err := open.begin(); err != nil {
		return err
	}
	defer open.end()
	ctx := rpc.Context()
	if ms := req.GetTimeoutMs(); ms > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(ms)*time.Millisecond)
		defer cancel()
	}
	reply, err := h.Generate(ctx, req.GetRequest())
	if err != nil {
		return err
	}
	return rpc.Send(&seqdv1.GenerateStreamResponse{Response: reply})
}

package rpc

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

func (h *handlers) Watch(rpc grpc.BidiStreamingServer[seqdv1.WatchRequest, seqdv1.WatchResponse]) error {
	w, err := h.OpenWatch(rpc.Context())
	if err != nil {
		return err
	}
	defer w.Close()
	ctx, fail := context.WithCancelCause(rpc.Context())
	defer fail(nil)
	// Returning from the handler ends the reader.
	go func() {
		for {
			req, err := rpc.Recv()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				err = w.Change(ctx, req)
			}
			if err != nil {
				fail(err)
				return
			}
		}
	}()
	return w.Report(ctx, rpc.Send)
}

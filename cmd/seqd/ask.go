package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/access"
)

// maxReplyBytes has room for a list of as many generators as a config file can hold.
const maxReplyBytes = 16 << 20

// ask makes an operator's call, which the client lacks, at the first node in --addr that answers. It must be safe to repeat.
func ask[Reply any](ctx context.Context, remote *remoteFlags, call func(context.Context, *grpc.ClientConn) (Reply, error)) (reply Reply, err error) {
	if err := remote.check(); err != nil {
		return reply, err
	}
	secure, err := remote.tls.config()
	if err != nil {
		return reply, err
	}
	options := append(access.DialOptions(remote.token, secure), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)))
	// A silent address must leave time for the ones after it.
	share := remote.timeout / time.Duration(len(remote.addrs))
	var reasons []string
	for _, addr := range remote.addrs {
		conn, err := grpc.NewClient(addr, options...)
		if err != nil {
			return reply, err
		}
		attempt, cancel := context.WithTimeout(ctx, share)
		reply, err = call(attempt, conn)
		cancel()
		_ = conn.Close()
		if code := status.Code(err); code != codes.Unavailable && code != codes.DeadlineExceeded {
			return reply, plainError(err)
		}
		reasons = append(reasons, addr+": "+status.Convert(err).Message())
	}
	return reply, fmt.Errorf("no node gave an answer (%s)\n%s", strings.Join(reasons, "; "), adviceFor(remote.addrs, noNodeAdvice))
}

// plainError leaves a gRPC status its message, and makes bad input wrong usage.
func plainError(err error) error {
	switch st := status.Convert(err); st.Code() {
	case codes.OK:
		return nil
	case codes.InvalidArgument:
		return usagef("%s", st.Message())
	default:
		return errors.New(st.Message())
	}
}

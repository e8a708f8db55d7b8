package e2e

import (
	"context"
	"maps"
	"path"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/seqdtest"
)

// This holds the table of spans in docs/go.md.
func TestOpenTelemetryAndInterceptorsSeeTheClientsRPCs(t *testing.T) {
	t.Parallel()
	spans := tracetest.NewSpanRecorder()
	provider := trace.NewTracerProvider(trace.WithSpanProcessor(spans))
	handler := otelgrpc.NewClientHandler(otelgrpc.WithTracerProvider(provider))
	traced := client.WithDialOptions(grpc.WithStatsHandler(handler))

	var unary, streams atomic.Int64
	c := seqdtest.Client(t, traced, client.WithDialOptions(
		grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			unary.Add(1)
			return next(ctx, method, req, reply, conn, opts...)
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, next grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			streams.Add(1)
			return next(ctx, desc, conn, method, opts...)
		}),
	))

	ctx, request := provider.Tracer("test").Start(t.Context(), "request")
	const writes = 100
	for range writes {
		_, err := c.Write(ctx, "u:1", func(context.Context, int64) error { return nil })
		must(t, err)
	}
	_, err := c.NextBatch(ctx, []string{"u:1", "u:2"})
	must(t, err)
	_, err = c.Sync(ctx, "u:1", 0)
	must(t, err)
	_, err = c.NextN(ctx, "u:1", 5)
	must(t, err)
	_, err = c.Generate(ctx, "default")
	must(t, err)
	must(t, c.Advance(ctx, []string{"u:3"}, []int64{7}))
	request.End()
	must(t, c.Close())
	testenv.Eventually(t, "every span has ended", func() bool { return len(spans.Ended()) == len(spans.Started()) })

	inRequest, count := map[string]bool{}, map[string]int64{}
	for _, span := range spans.Ended() {
		rpc := path.Base(span.Name())
		count[rpc]++
		inRequest[rpc] = inRequest[rpc] || span.Parent().SpanID() == request.SpanContext().SpanID()
	}
	want := map[string]bool{"request": false, "Routes": false, "Stream": false, "Commit": false, "Sync": false, "Next": true, "Generate": true, "Advance": true}
	if !maps.Equal(inRequest, want) {
		t.Errorf("which spans are children of the caller's:\n got %v\nwant %v", inRequest, want)
	}
	if count["Commit"] < writes || count["Stream"] >= writes/2 || streams.Load() != count["Stream"] || unary.Load() < writes {
		t.Errorf("the spans are %v, and the interceptors saw %d calls and %d streams", count, unary.Load(), streams.Load())
	}
}

package server

import (
	"context"
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// This file has what the routes of the services that seqd replaces, Leaf and tinyid, have in common.

// maxFormBytes is ample for a name, a token and a number.
const maxFormBytes = 64 << 10

// readForm fills r.Form from the query and the body, as Spring does.
func readForm(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	err := r.ParseForm()
	if err == nil {
		if err = r.ParseMultipartForm(maxFormBytes); errors.Is(err, http.ErrNotMultipart) {
			return nil
		}
	}
	if err != nil {
		// The library's error may quote a part of a token.
		return status.Errorf(codes.InvalidArgument, "cannot read the parameters: URL-encode them, in at most %d KiB", maxFormBytes>>10)
	}
	return nil
}

// needSegment keeps a tag that was never moved over, such as one named "default", from getting IDs of another kind.
func needSegment(svc *service.Service, name string) error {
	def, err := svc.Definition(name)
	if err == nil && def.Kind != generator.Segment {
		return status.Errorf(codes.InvalidArgument, "generator %s is of the kind %s, and this route serves only segments", name, def.Kind)
	}
	return err
}

// takeNumbers is for callers that parse a Java long, and so have no use for a fallback.
func takeNumbers(ctx context.Context, svc *service.Service, name string, count int64) ([]int64, error) {
	reply, err := svc.Generate(ctx, &seqdv1.GenerateRequest{Name: name, Count: count})
	if reply.GetFallback() {
		return nil, status.Errorf(codes.Unavailable, "generator %s has a clock fault or is over the rate limit, and this route cannot carry its fallback UUIDs", name)
	}
	return reply.GetIds(), err
}

// writeText adds no newline, which Long.parseLong would reject.
func writeText(w http.ResponseWriter, r *http.Request, text string) {
	w.Header().Set("Content-Type", textType(r.Header["Accept"]))
	_, _ = w.Write([]byte(text))
}

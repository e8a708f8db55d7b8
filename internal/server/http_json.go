package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/seqd/seqd/internal/server/cost"
	"github.com/seqd/seqd/internal/server/intake"
	"github.com/seqd/seqd/internal/service"
)

// call serves a method of the service as JSON. The request of a GET is the empty message.
func call[T any, Request interface {
	*T
	proto.Message
}, Reply proto.Message](method func(*service.Service, context.Context, Request) (Reply, error)) handler {
	return func(svc *service.Service, w http.ResponseWriter, r *http.Request) error {
		request := Request(new(T))
		if r.Method == http.MethodPost {
			if err := readMessage(w, r, request); err != nil {
				return err
			}
		}
		reply, err := method(svc, r.Context(), request)
		if err != nil {
			return err
		}
		return writeMessage(w, reply)
	}
}

var errBodyTooLarge = service.TooLarge("the request is too large: the limit is %d MiB", service.MaxRequestBytes>>20)

// readMessage ignores the content type, since `curl -d` calls everything a form.
func readMessage(w http.ResponseWriter, r *http.Request, m proto.Message) error {
	// Ignoring ?count=5 would hand the caller fewer IDs than it goes on to use.
	if r.URL.RawQuery != "" {
		return status.Error(codes.InvalidArgument, "this route takes no query; put the fields in a JSON body")
	}
	if r.ContentLength > service.MaxRequestBytes {
		return errBodyTooLarge
	}
	x := exchangeOf(w)
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, service.MaxRequestBytes))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return errBodyTooLarge
	case os.IsTimeout(err) && x.meter.Delayed():
		return intake.ErrNoRoom
	case os.IsTimeout(err):
		return status.Errorf(codes.InvalidArgument, "the request did not arrive within %v", readTimeout)
	case err != nil:
		return status.Errorf(codes.InvalidArgument, "cannot read the body: %v", err)
	case len(body) == 0:
		return badBody(m, "it is empty")
	}
	// The body stays on loan while the call queues for room.
	defer x.meter.ReceivedAll()
	x.room, err = jsonText.Decode(r.Context(), x.service, x.meter, body, m)
	return err
}

var jsonText = cost.Encoding{
	PerItem:     256,
	LongestList: func(body []byte, _ proto.Message) int { return cost.LongestJSONList(body) },
	Unmarshal: func(body []byte, m proto.Message) error {
		if err := protojson.Unmarshal(body, m); err != nil {
			// The library varies the space after its prefix on purpose.
			return badBody(m, brief(strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:"))))
		}
		return nil
	},
}

func badBody(m proto.Message, reason string) error {
	fields := m.ProtoReflect().Descriptor().Fields()
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = fields.Get(i).TextName()
		// The library names a field in camel case, however the caller wrote it.
		reason = strings.Replace(reason, "field "+fields.Get(i).JSONName()+":", "field "+names[i]+":", 1)
	}
	return status.Errorf(codes.InvalidArgument, "bad body: %s; send a JSON object, whose fields may be %s", reason, strings.Join(names, ", "))
}

func writeMessage(w http.ResponseWriter, m proto.Message) error {
	loose, err := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(m)
	// The library varies its spacing from build to build, which would break scripts that match on text.
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, loose)
	}
	if err != nil {
		return status.Errorf(codes.Internal, "cannot encode the reply: %v", err)
	}
	writeJSON(w, http.StatusOK, compact.Bytes())
	return nil
}

func writeJSON(w http.ResponseWriter, httpStatus int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(httpStatus)
	// A write fails only when the caller has gone, and then there is nobody to tell.
	_, _ = w.Write(append(body, '\n'))
}

// writeValue takes only numbers and strings, which always encode.
func writeValue(w http.ResponseWriter, value any) {
	body, _ := json.Marshal(value)
	writeJSON(w, http.StatusOK, body)
}

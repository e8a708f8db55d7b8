package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/service"
)

const (
	tinyidOK, tinyidBadToken, tinyidSystemError = 200, 5, 6
	// tinyid cuts a batch to its configured cap without a word. This is the most that one call may take.
	tinyidMaxBatch = service.MaxCount
	// A tinyid client fetches its next range once it has used a fifth of this one.
	tinyidLoadingShare = 5
)

// tinyidRoutes are those of Didi's tinyid. Each comes as JSON and in a simple form.
func tinyidRoutes() []route {
	return asInSpring(
		route{path: "/tinyid/id/nextId", handle: tinyid(tinyidBatch, writeTinyid), fail: writeTinyidError, takes: true, form: true},
		route{path: "/tinyid/id/nextIdSimple", handle: tinyid(tinyidBatch, writeSimple), fail: writeSimpleError, takes: true, form: true},
		route{path: "/tinyid/id/nextSegmentId", handle: tinyid(tinyidSegment, writeTinyid), fail: writeTinyidError, takes: true, form: true},
		route{path: "/tinyid/id/nextSegmentIdSimple", handle: tinyid(tinyidSegment, writeSimple), fail: writeSimpleError, takes: true, form: true},
	)
}

// tinyid serves what take returns, whose String is its simple form.
func tinyid(take func(*exchange, *http.Request, string) (fmt.Stringer, error), write func(http.ResponseWriter, *http.Request, fmt.Stringer)) handler {
	return func(svc *service.Service, w http.ResponseWriter, r *http.Request) error {
		name := r.Form.Get("bizType")
		if name == "" {
			return status.Error(codes.InvalidArgument, "name a generator with bizType")
		}
		if err := needSegment(svc, name); err != nil {
			return err
		}
		data, err := take(exchangeOf(w), r, name)
		if err == nil {
			write(w, r, data)
		}
		return err
	}
}

type tinyidIDs []int64

func tinyidBatch(x *exchange, r *http.Request, name string) (fmt.Stringer, error) {
	text := cmp.Or(strings.TrimSpace(r.Form.Get("batchSize")), "1")
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "batchSize is %q: it must be a whole number", brief(text))
	}
	if count < 1 {
		return tinyidIDs{}, nil
	}
	count = min(count, tinyidMaxBatch)
	x.room, err = x.meter.Reserve(r.Context(), int(count)*jsonText.PerItem)
	if err != nil {
		return nil, err
	}
	ids, err := takeNumbers(r.Context(), x.service, name, count)
	return tinyidIDs(ids), err
}

func (ids tinyidIDs) String() string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.FormatInt(id, 10)
	}
	return strings.Join(words, ",")
}

// A tinyidRange is the IDs above Current, up to and including Max, that leave Remainder when divided by Delta.
type tinyidRange struct {
	Max       int64 `json:"maxId"`
	Loading   int64 `json:"loadingId"`
	Current   int64 `json:"currentId"`
	Delta     int64 `json:"delta"`
	Remainder int64 `json:"remainder"`
}

func tinyidSegment(x *exchange, r *http.Request, name string) (fmt.Stringer, error) {
	taken, err := x.service.GenerateRange(r.Context(), name)
	if err != nil {
		return nil, err
	}
	current := taken.First - 1
	return tinyidRange{
		Current: current, Loading: current + (taken.Last-current)/tinyidLoadingShare, Max: taken.Last,
		Delta: taken.Stride, Remainder: taken.First % taken.Stride,
	}, nil
}

func (r tinyidRange) String() string {
	return tinyidIDs{r.Current, r.Loading, r.Max, r.Delta, r.Remainder}.String()
}

// A tinyidReply has status 200 whatever its code.
type tinyidReply struct {
	Data    fmt.Stringer `json:"data"`
	Code    int          `json:"code"`
	Message string       `json:"message"`
}

func writeTinyid(w http.ResponseWriter, _ *http.Request, data fmt.Stringer) {
	writeValue(w, tinyidReply{Data: data, Code: tinyidOK})
}

func writeTinyidError(w http.ResponseWriter, _ *http.Request, err error) {
	st := status.Convert(err)
	reply := tinyidReply{Code: tinyidSystemError, Message: st.Message()}
	if deniesAccess(st.Code()) {
		reply.Code = tinyidBadToken
	}
	writeValue(w, reply)
}

func writeSimple(w http.ResponseWriter, r *http.Request, data fmt.Stringer) {
	writeText(w, r, data.String())
}

// writeSimpleError leaves the body empty, which is how a simple route fails, and puts the cause in a header.
func writeSimpleError(w http.ResponseWriter, r *http.Request, err error) {
	quoted := strconv.QuoteToASCII(status.Convert(err).Message())
	w.Header().Set("Seqd-Error", quoted)
	writeText(w, r, "")
}

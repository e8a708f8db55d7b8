package server

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// leafRoutes are those of Meituan's Leaf.
func leafRoutes() []route {
	bound := new(leafBinding)
	return asInSpring(
		route{path: "/api/segment/get/{name}", handle: leafSegment, fail: writeLeafError, takes: true},
		route{path: "/api/snowflake/get/{name}", handle: bound.snowflake, fail: writeLeafError, takes: true},
		route{path: "/decodeSnowflakeId", handle: bound.decode},
	)
}

func leafSegment(svc *service.Service, w http.ResponseWriter, r *http.Request) error {
	if err := needSegment(svc, r.PathValue("name")); err != nil {
		return err
	}
	return writeOneID(svc, w, r, r.PathValue("name"))
}

func writeOneID(svc *service.Service, w http.ResponseWriter, r *http.Request, name string) error {
	ids, err := takeNumbers(r.Context(), svc, name, 1)
	if err == nil {
		writeText(w, r, strconv.FormatInt(ids[0], 10))
	}
	return err
}

// A leafBinding finds the generator that has `leaf: true`.
type leafBinding struct {
	// last spares a call the search, which locks each of what may be thousands of generators.
	last atomic.Pointer[string]
}

// name is empty if there is none.
func (b *leafBinding) name(svc *service.Service) string {
	if last := b.last.Load(); last != nil {
		if def, err := svc.Definition(*last); err == nil && def.Leaf {
			return def.Name
		}
	}
	for _, g := range svc.Generators() {
		if g.Leaf {
			b.last.Store(&g.Name)
			return g.Name
		}
	}
	return ""
}

// snowflake ignores the name in the path, as Leaf does. It never falls back on the default generator,
// whose later epoch would replay the IDs that Leaf made years ago.
func (b *leafBinding) snowflake(svc *service.Service, w http.ResponseWriter, r *http.Request) error {
	name := b.name(svc)
	if name == "" {
		return status.Error(codes.FailedPrecondition, "no generator is bound to Leaf's snowflake route; "+
			"add one to the config file, such as {kind: snowflake, preset: leaf, workers: 512-1023, leaf: true}")
	}
	return writeOneID(svc, w, r, name)
}

func (b *leafBinding) decode(svc *service.Service, w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	if !r.Form.Has("snowflakeId") {
		return status.Error(codes.InvalidArgument, "give the ID as ?snowflakeId=")
	}
	// Leaf answers a bad ID with status 200.
	id, err := strconv.ParseInt(r.Form.Get("snowflakeId"), 10, 64)
	if err != nil {
		writeValue(w, map[string]string{"errorMsg": "snowflakeId must be a 64-bit number in decimal"})
		return nil //nolint:nilerr // the reply carries it
	}
	req := &seqdv1.DecodeRequest{Id: id, Name: b.name(svc)}
	if req.GetName() == "" {
		req.Preset = "leaf"
	}
	parts, err := svc.Decode(r.Context(), req)
	if err != nil {
		writeValue(w, map[string]string{"errorMsg": status.Convert(err).Message()})
		return nil
	}
	var datacenter *int64
	if strings.Contains(parts.GetLayout(), "datacenter:") {
		datacenter = &parts.Datacenter
	}
	// Leaf writes the time in its host's zone.
	at := time.UnixMilli(parts.GetUnixMs()).Format("2006-01-02 15:04:05.000")
	writeValue(w, struct {
		Timestamp string `json:"timestamp"`
		Sequence  int64  `json:"sequenceId,string"`
		Worker    int64  `json:"workerId,string"`
		// Leaf's own layout has none.
		Datacenter *int64 `json:"datacenterId,string,omitempty"`
	}{fmt.Sprintf("%d(%s)", parts.GetUnixMs(), at), parts.GetSequence(), parts.GetWorker(), datacenter})
	return nil
}

// writeLeafError gives status 500 whatever the cause, as Leaf does. Leaf has no tokens to refuse.
func writeLeafError(w http.ResponseWriter, _ *http.Request, err error) {
	if st := status.Convert(err); !deniesAccess(st.Code()) {
		writeProblem(w, http.StatusInternalServerError, st.Code(), st.Message())
		return
	}
	writeError(w, err)
}

package server

import (
	"cmp"
	"net/http"
	"net/http/pprof" // it also adds its routes to the default mux, which no door serves

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/metrics"
	"github.com/seqd/seqd/internal/server/page"
	"github.com/seqd/seqd/internal/service"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

// Monitor is what the HTTP door shows to operators.
type Monitor struct {
	Metrics *metrics.Registry
	Pprof   bool
}

// The page's files are open, so that a link from another site leads to it, and so that it can ask for a token.
var monitorRoutes = []route{
	{method: http.MethodGet, path: "/{$}", handle: pageFile, open: true},
	{method: http.MethodGet, path: "/static/{name}", handle: pageFile, open: true},
	{method: http.MethodGet, path: "/page/live", monitor: (*Monitor).live},
	{method: http.MethodPost, path: "/page/locate", monitor: (*Monitor).locate},
	{method: http.MethodGet, path: "/metrics", monitor: (*Monitor).scrape},
	{method: http.MethodGet, path: "/debug/pprof/{$}", monitor: (*Monitor).profile},
	{method: http.MethodGet, path: "/debug/pprof/{name}", monitor: (*Monitor).profile},
}

func pageFile(_ *service.Service, w http.ResponseWriter, r *http.Request) error {
	if name := cmp.Or(r.PathValue("name"), "index.html"); !page.Write(w, name) {
		return status.Errorf(codes.NotFound, "the status page has no file %q", brief(name))
	}
	return nil
}

func (m *Monitor) scrape(w http.ResponseWriter, r *http.Request) error {
	m.Metrics.ServeHTTP(w, r)
	return nil
}

func (m *Monitor) live(w http.ResponseWriter, r *http.Request) error {
	node := m.Metrics.Node()
	if node == nil {
		return errStarting
	}
	writeValue(w, node.Live(r.Context()))
	return nil
}

// locate takes the body of a Sync, which the page sends beside it.
func (m *Monitor) locate(w http.ResponseWriter, r *http.Request) error {
	node, request := m.Metrics.Node(), &seqdv1.SyncRequest{}
	if node == nil {
		return errStarting
	}
	if err := readMessage(w, r, request); err != nil {
		return err
	}
	if len(request.GetKeys()) != 1 {
		return status.Error(codes.InvalidArgument, "give one key")
	}
	writeValue(w, node.Locate(request.GetKeys()[0]))
	return nil
}

func (m *Monitor) profile(w http.ResponseWriter, r *http.Request) error {
	if !m.Pprof {
		return status.Error(codes.NotFound, "profiling is off; start the node with --pprof")
	}
	if err := access.Allow(r.Context(), access.Admin, 0); err != nil {
		return err
	}
	switch r.PathValue("name") {
	case "cmdline":
		return status.Error(codes.NotFound, "the command line is not served, since it may hold secrets")
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
	return nil
}

package server

import (
	_ "embed" // for the OpenAPI description
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/service"
)

//go:embed openapi.yaml
var openAPI []byte

// A handler writes a reply, or writes nothing and returns the error to reply with.
type handler func(svc *service.Service, w http.ResponseWriter, r *http.Request) error

type route struct {
	// The path is a pattern of http.ServeMux.
	method, path string
	handle       handler
	// monitor stands in place of handle. It needs no service, and so answers while the store is being opened.
	monitor func(*Monitor, http.ResponseWriter, *http.Request) error
	// An open route changes nothing and reveals nothing. It answers anyone, from the start of the
	// process, so its service may be nil.
	open bool
	// takes marks a route that issues IDs on a GET. It refuses HEAD, whose reply would drop them.
	takes bool
	// form marks a route whose parameters, and perhaps its token, are in the query or a form.
	form bool
	// slash marks a route that also answers with a slash at its end.
	slash bool
	// fail writes an error in another service's form. If it is nil, the form is seqd's own.
	fail func(http.ResponseWriter, *http.Request, error)
}

// routes is the whole HTTP API. A test holds openapi.yaml to it.
var routes = slices.Concat(ownRoutes, monitorRoutes, leafRoutes(), tinyidRoutes())

var ownRoutes = []route{
	{method: http.MethodPost, path: "/v1/next", handle: call((*service.Service).Next)},
	{method: http.MethodPost, path: "/v1/next-batch", handle: call((*service.Service).NextBatch)},
	{method: http.MethodPost, path: "/v1/sync", handle: call((*service.Service).Sync)},
	{method: http.MethodPost, path: "/v1/commit", handle: call((*service.Service).Commit)},
	{method: http.MethodPost, path: "/v1/advance", handle: call((*service.Service).Advance)},
	{method: http.MethodPost, path: "/v1/generate", handle: call((*service.Service).Generate)},
	{method: http.MethodPost, path: "/v1/decode", handle: call((*service.Service).Decode)},
	{method: http.MethodGet, path: "/v1/generators", handle: call((*service.Service).ListGenerators)},
	{method: http.MethodPost, path: "/v1/generators/advance", handle: call((*service.Service).AdvanceGenerator)},
	{method: http.MethodGet, path: "/v1/status", handle: call((*service.Service).Status)},
	{method: http.MethodGet, path: "/v1/events", handle: call((*service.Service).Events)},
	{method: http.MethodPost, path: "/v1/explain", handle: call((*service.Service).Explain)},
	{method: http.MethodGet, path: "/healthz", handle: healthz, open: true},
	{method: http.MethodGet, path: "/readyz", handle: readyz, open: true},
	{method: http.MethodGet, path: "/openapi.yaml", handle: describe, open: true},
}

// asInSpring gives routes the methods and the optional slash of a Spring controller's.
func asInSpring(each ...route) (both []route) {
	for _, rt := range each {
		rt.slash = true
		for _, rt.method = range []string{http.MethodGet, http.MethodPost} {
			both = append(both, rt)
		}
	}
	return both
}

// mux adds the 404 and 405 replies, which http.ServeMux would write as plain text.
func (d *HTTP) mux() *http.ServeMux {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, rt := range routes {
		paths := []string{rt.path}
		if rt.slash {
			paths = append(paths, rt.path+"/{$}")
		}
		for _, path := range paths {
			methods[path] = append(methods[path], rt.method)
			mux.HandleFunc(rt.method+" "+path, func(w http.ResponseWriter, r *http.Request) {
				if rt.takes && r.Method == http.MethodHead {
					refuseMethod(w, r, methods[path])
					return
				}
				d.answer(rt, w, r)
			})
		}
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { refuseMethod(w, r, allowed) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, status.Errorf(codes.NotFound, "there is no route %q; /openapi.yaml lists them", brief(r.URL.Path)))
	})
	return mux
}

func refuseMethod(w http.ResponseWriter, r *http.Request, allowed []string) {
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeProblem(w, http.StatusMethodNotAllowed, codes.Unimplemented,
		fmt.Sprintf("%s takes %s, not %s", brief(r.URL.Path), strings.Join(allowed, " or "), brief(r.Method)))
}

func (d *HTTP) answer(rt route, w http.ResponseWriter, r *http.Request) {
	if !rt.open {
		if err := d.origins.check(r); err != nil {
			writeError(w, err)
			return
		}
	}
	switch err := d.run(rt, w, r); {
	case err == nil:
	case rt.fail != nil:
		rt.fail(w, r, err)
	default:
		writeError(w, err)
	}
}

func (d *HTTP) run(rt route, w http.ResponseWriter, r *http.Request) error {
	svc := exchangeOf(w).service
	if rt.open {
		return rt.handle(svc, w, r)
	}
	if rt.form {
		if err := readForm(w, r); err != nil {
			return err
		}
		if token := r.Form.Get("token"); token != "" && r.Header.Get("Authorization") == "" {
			ctx, _ := d.gate.Admit(r.Context(), token)
			r = r.WithContext(ctx)
		}
	}
	if err := access.Allow(r.Context(), access.Read, 0); err != nil {
		return err
	}
	if rt.monitor != nil {
		return rt.monitor(&d.monitor, w, r)
	}
	if svc == nil {
		return errStarting
	}
	return rt.handle(svc, w, r)
}

var errStarting = status.Error(codes.Unavailable, "this node is starting, and has not read its store yet")

func healthz(_ *service.Service, w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, []byte(`{"status":"ok"}`))
	return nil
}

func readyz(svc *service.Service, w http.ResponseWriter, r *http.Request) error {
	switch {
	case svc == nil:
		return errStarting
	case !svc.Ready():
		return status.Error(codes.Unavailable, "this node is starting or stopping; see /v1/status")
	}
	return healthz(svc, w, r)
}

func describe(_ *service.Service, w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI)
	return nil
}

package host

import (
	"fmt"
	"log/slog"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
)

// embeddedFile is the embedded store's, which a program that does not link that store must still notice.
const embeddedFile = "seqd.db"

// Drivers are how a node reaches its clock and its store. The caller supplies them, and so decides which
// stores the program links.
type Drivers struct {
	Clock lease.Clock
	// Shared is nil for a node on the embedded store.
	Shared SharedDriver
	// Embedded may be nil if there is a Shared.
	Embedded *EmbeddedDriver
}

// A SharedDriver opens the store at a URL, and also returns a form of the URL that is safe to log.
type SharedDriver func(StoreConfig, *slog.Logger) (store.Store, string, error)

type namedStore interface {
	store.Store
	fmt.Stringer
}

// Shared returns the driver of an adapter that takes only a URL and a namespace.
func Shared[S namedStore](open func(url, namespace string) (S, error)) SharedDriver {
	return func(cfg StoreConfig, _ *slog.Logger) (store.Store, string, error) {
		s, err := open(cfg.URL, cfg.Namespace)
		if err != nil {
			return nil, "", err
		}
		return s, s.String(), nil
	}
}

type embeddedStore interface {
	store.Store
	NamespacesWith(name string) []string
}

// An EmbeddedDriver reaches the store in a data folder.
type EmbeddedDriver struct {
	open        func(dir, namespace string) (embeddedStore, error)
	setAside    func(dir string) (string, error)
	hasSetAside func(dir string) bool
}

// Embedded takes the functions of package embedded that have these names.
func Embedded[S embeddedStore](open func(dir, namespace string) (S, error), setAside func(string) (string, error), hasSetAside func(string) bool) *EmbeddedDriver {
	return &EmbeddedDriver{
		open:     func(dir, namespace string) (embeddedStore, error) { return open(dir, namespace) },
		setAside: setAside, hasSetAside: hasSetAside,
	}
}

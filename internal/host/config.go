package host

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/access"
	"github.com/seqd/seqd/internal/generator"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/router"
)

const (
	usersPerGroup = 100_000
	minLease      = 200 * time.Millisecond
	maxStep       = 1 << 32
	longRideOut   = time.Minute
	maxRideOut    = time.Hour
	minMemory     = 1 << 20
)

// ErrConfig marks a setting that is wrong in itself.
var ErrConfig = errors.New("bad setting")

// ErrInUse marks a data folder or a namespace that this node cannot share with the one that has it.
var ErrInUse = errors.New("in use")

// StoreConfig names a store.
type StoreConfig struct {
	// URL is empty for the embedded store, which is in DataDir.
	URL          string
	DataDir      string
	Namespace    string
	RedisDurable bool
	RedisWait    int
	// RideOut is nil for the default of the URL.
	RideOut *time.Duration
	Drivers Drivers
}

// Config holds a node's settings. Each is named after its flag of `seqd serve`.
type Config struct {
	Store       StoreConfig
	Users       int64
	UsersGiven  bool // Users is not just the default
	IfEmpty     string
	OnStoreLoss string

	Standby bool
	Zone    string

	// GRPC is empty for a node with no port.
	GRPC, Advertise string

	Access access.Config
	NoAuth bool
	TLS    access.TLSFiles

	Lease, DrainTimeout, CountersWait time.Duration
	Step, MaxMemory, MaxAdvance       int64
	Limits

	Generators []generator.Definition
	Reloading  Reloading

	Version string
	Log     *slog.Logger
}

// Defaults returns the settings that a node has unless it is given others. MaxMemory has none, since it
// depends on what else the process does.
func Defaults() Config {
	return Config{
		Store: StoreConfig{DataDir: "./seqd-data", Namespace: "seqd"}, Users: 100_000_000,
		Lease: 3 * time.Second, DrainTimeout: 20 * time.Second, CountersWait: 30 * time.Second,
		Step: 10_000, MaxAdvance: 1 << 40, Limits: Limits{}.withDefaults(),
	}
}

// WithDefaultGenerator adds the generator that every node has, unless it is among defs.
func WithDefaultGenerator(defs []generator.Definition) ([]generator.Definition, error) {
	if slices.ContainsFunc(defs, func(d generator.Definition) bool { return d.Name == generator.DefaultName }) {
		return defs, nil
	}
	def, err := generator.Define(generator.DefaultName, map[string]string{"kind": string(generator.Snowflake)}, time.Now())
	return append(defs, def), err
}

func bad(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConfig, fmt.Sprintf(format, args...))
}

func (c StoreConfig) embedded() bool { return c.Drivers.Shared == nil }

// rideOut is long by default where the URL shows that there are failovers to ride out. Elsewhere it is as
// long as it can be without slowing a recovery.
func (c StoreConfig) rideOut() time.Duration {
	scheme, _, _ := strings.Cut(strings.ToLower(c.URL), "://")
	switch {
	case c.RideOut != nil:
		return *c.RideOut
	case strings.HasSuffix(scheme, "+sentinel") || strings.HasSuffix(scheme, "+cluster"):
		return longRideOut
	}
	return lease.Skew
}

var (
	namespacePattern = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,64}$`)
	zonePattern      = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,252}$`)
)

func (c StoreConfig) check() error {
	switch {
	case !namespacePattern.MatchString(c.Namespace):
		return bad("--namespace %q: use 1 to 64 letters, digits and _.:-", c.Namespace)
	case c.rideOut() < 0 || c.rideOut() > maxRideOut:
		return bad("--ride-out %v: it must be 0 to %v", c.rideOut(), maxRideOut)
	case c.RedisWait < 0:
		return bad("--redis-wait must not be negative")
	case c.embedded() && (c.RedisDurable || c.RedisWait > 0):
		return bad("--redis-durable and --redis-wait need a Redis in --store")
	case c.embedded() && c.DataDir == "":
		return bad("--data-dir must name a folder")
	}
	return nil
}

func groupsFor(users int64) (int, error) {
	if users < 1 || users > router.MaxGroups*usersPerGroup {
		return 0, bad("--users %d: it must be 1 to %d; more users than planned only make the groups larger",
			users, router.MaxGroups*usersPerGroup)
	}
	return int((users + usersPerGroup - 1) / usersPerGroup), nil
}

func (c *Config) ifEmpty() string {
	if c.Store.embedded() {
		return cmp.Or(c.IfEmpty, "create")
	}
	return cmp.Or(c.IfEmpty, "refuse")
}

func (c *Config) checkPeerToken() error {
	if !c.Store.embedded() && !c.Access.Open() && c.Access.OwnToken() == "" {
		return bad("nodes on a shared store call each other, and need a token for that: set --peer-token or --admin-token")
	}
	return nil
}

func (c *Config) check() error {
	switch mode := c.ifEmpty(); {
	case mode != "refuse" && mode != "create" && mode != "recover":
		return bad("--if-empty %q: use refuse, create or recover", mode)
	case mode == "create" && !c.Store.embedded():
		return bad("--if-empty create is only for the embedded store, because an empty shared one may have been wiped; " +
			"run `seqd init` once, or use --if-empty recover")
	case c.OnStoreLoss != "" && c.OnStoreLoss != "recover" && c.OnStoreLoss != "halt":
		return bad("--on-store-loss %q: use recover or halt", c.OnStoreLoss)
	case c.Store.DataDir == "":
		return bad("--data-dir must name a folder")
	case c.Lease < minLease || c.Lease > lease.Skew:
		return bad("--lease %v: it must be %v to %v", c.Lease, minLease, lease.Skew)
	case c.Zone != "" && !zonePattern.MatchString(c.Zone):
		return bad("--zone %q: use up to 253 letters, digits and _.:-, beginning with a letter or digit", c.Zone)
	case c.DrainTimeout <= 0:
		return bad("--drain-timeout must be positive")
	case c.CountersWait < 0:
		return bad("--counters-wait must not be negative")
	case c.Step < 1 || c.Step > maxStep:
		return bad("--step %d: it must be 1 to %d", c.Step, maxStep)
	case c.MaxMemory < minMemory:
		return bad("--max-memory must be at least 1MiB")
	case c.MaxAdvance < 0:
		return bad("--max-advance must not be negative")
	}
	if _, _, err := net.SplitHostPort(c.GRPC); err != nil && c.GRPC != "" {
		return bad("--grpc %q: use host:port", c.GRPC)
	}
	if err := c.checkPeerToken(); err != nil {
		return err
	}
	if c.Advertise != "" {
		host, port, err := net.SplitHostPort(c.Advertise)
		odd := strings.ContainsFunc(c.Advertise, func(r rune) bool { return r <= ' ' || r > '~' })
		if err != nil || odd || host == "" || port == "" || port == "0" || net.ParseIP(host).IsUnspecified() {
			return bad("--advertise %q: use the host:port at which other nodes reach this one", c.Advertise)
		}
	}
	return cmp.Or(c.Limits.check(), c.Store.check())
}

package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
	seqdv1 "github.com/seqd/seqd/proto/seqd/v1"
)

const (
	// connectFor is how long a start waits for a store that does not answer.
	connectFor  = 3 * time.Second
	safetyEvery = 30 * time.Second
	// embeddedSafetyEvery is shorter, since that check asks no server and is what reports a lost file.
	embeddedSafetyEvery = time.Second
)

// openedStore is an adapter with a bound on the time of each call, and what status reports of it.
type openedStore struct {
	store.Store
	cfg      StoreConfig
	location string
	timeout  time.Duration
	log      *slog.Logger

	reads, writes store.Tally
	safety        atomic.Pointer[store.Safety]
}

func openStore(cfg StoreConfig, timeout time.Duration, log *slog.Logger) (*openedStore, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	s := &openedStore{cfg: cfg, timeout: timeout, log: log}
	var err error
	if cfg.embedded() {
		dir, _ := filepath.Abs(cfg.DataDir)
		s.location = "embedded in " + dir
		s.Store, err = cfg.Drivers.Embedded.open(cfg.DataDir, cfg.Namespace)
		return s, err
	}
	if s.Store, s.location, err = cfg.Drivers.Shared(cfg, log); err != nil {
		return nil, bad("--store: %v", err)
	}
	return s, nil
}

func (s *openedStore) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	began := time.Now()
	snapshot, err := s.Store.Read(ctx, names)
	s.reads.Count(began, err)
	return snapshot, err
}

func (s *openedStore) Swap(ctx context.Context, history string, changes []store.Change) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	began := time.Now()
	err := s.Store.Swap(ctx, history, changes)
	s.writes.Count(began, err)
	return err
}

func (s *openedStore) List(ctx context.Context) ([]string, error) {
	lister, ok := s.Store.(store.Lister)
	if !ok {
		return nil, fmt.Errorf("%s cannot list its records", s.location)
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return lister.List(ctx)
}

func (s *openedStore) leaseConfig() lease.Config {
	return lease.Config{
		Store: s, Clock: s.cfg.Drivers.Clock, Random: rand.Uint64, Log: s.log,
		Exclusive: s.cfg.embedded(), Durable: s.cfg.RedisDurable, RideOut: s.cfg.rideOut(),
	}
}

// inspect is lease.Inspect with patience for a store that is starting or failing over.
func (s *openedStore) inspect(ctx context.Context) (groups int, err error) {
	for giveUp := time.Now().Add(connectFor); ; {
		groups, err = lease.Inspect(ctx, s)
		if err == nil || errors.Is(err, lease.ErrEmpty) || errors.Is(err, lease.ErrFormat) || errors.Is(err, lease.ErrFenced) ||
			errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrUnsafe) {
			return groups, err
		}
		if time.Now().After(giveUp) || sleep(ctx, 200*time.Millisecond) != nil {
			return 0, fmt.Errorf("cannot use the store: %w", err)
		}
	}
}

func (s *openedStore) checkSafety(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectFor)
	defer cancel()
	safety, err := s.Safety(ctx)
	if errors.Is(err, store.ErrUnsafe) {
		safety = store.Safety{Summary: "Unsafe.", Warnings: []string{err.Error()}}
	} else if err != nil {
		return fmt.Errorf("cannot check the store: %w", err)
	}
	if safety.Fault != "" {
		safety.Warnings = append(safety.Warnings, safety.Fault)
	}
	old := s.safety.Swap(&safety)
	if old == nil && err != nil {
		return err
	}
	if old == nil || !slices.Equal(old.Warnings, safety.Warnings) {
		for _, warning := range safety.Warnings {
			s.log.Warn(warning)
		}
	}
	return nil
}

// watchSafety notices a change of setup, such as a replica that was added.
func (s *openedStore) watchSafety(ctx context.Context) {
	every := safetyEvery
	if s.cfg.embedded() {
		every = embeddedSafetyEvery
	}
	for sleep(ctx, every) == nil {
		_ = s.checkSafety(ctx) // an outage is the lease's to report
	}
}

func (s *openedStore) status() *seqdv1.StoreStatus {
	safety := s.safety.Load()
	status := &seqdv1.StoreStatus{
		Location: s.location, Safety: safety.Summary, Warnings: safety.Warnings, Error: safety.Fault,
		Reads: s.reads.Calls(), Writes: s.writes.Calls(), RideOutMs: s.cfg.rideOut().Milliseconds(),
	}
	if safety.Replicated && s.cfg.rideOut() < longRideOut {
		status.Advice = []string{fmt.Sprintf("The store has replicas, and a failover can outlast --ride-out %v. Set --ride-out %.0fs on every node.",
			s.cfg.rideOut(), longRideOut.Seconds())}
	}
	return status
}

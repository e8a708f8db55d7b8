package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/seqd/seqd/internal/events"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

const (
	operatorTimeout = 5 * time.Second
	// emptyFor is how long a shared store must stay empty before Init takes it for new. Running nodes
	// notice a wipe within one renewal, and begin to recover.
	emptyFor = lease.Skew / 5
)

// Init creates a store in which IDs begin at 1, and returns its number of groups.
func Init(ctx context.Context, cfg StoreConfig, users int64, log *slog.Logger) (groups int, err error) {
	if groups, err = groupsFor(users); err != nil {
		return 0, err
	}
	s, err := openStore(cfg, operatorTimeout, log)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if _, err := s.inspect(ctx); err == nil {
		return 0, s.exists()
	} else if !errors.Is(err, lease.ErrEmpty) {
		return 0, err
	}
	if err := s.checkSafety(ctx); err != nil {
		return 0, err
	}
	if !cfg.embedded() {
		if err := sleep(ctx, emptyFor); err != nil {
			return 0, err
		}
	}
	return groups, s.create(ctx, groups)
}

func (s *openedStore) create(ctx context.Context, groups int) error {
	table, err := router.NewTable(groups)
	if err != nil {
		return err
	}
	if err = lease.Create(ctx, s.leaseConfig(), lease.SlotsOf(table)); errors.Is(err, lease.ErrExists) {
		return s.exists()
	}
	if err == nil {
		_ = events.Begin(ctx, s) // without it the record only says that it may not reach back to here
	}
	return err
}

func (s *openedStore) exists() error {
	return fmt.Errorf("%w: namespace %q, %s; use it with `seqd serve`, or choose another --namespace",
		lease.ErrExists, s.cfg.Namespace, s.location)
}

// Recover makes a store safe to serve from, whatever it has lost, and returns the floor above which
// IDs resume. users counts only if the slot table is lost too.
func Recover(ctx context.Context, cfg StoreConfig, users int64, nodesStopped bool, log *slog.Logger) (floor int64, err error) {
	groups, err := groupsFor(users)
	if err != nil {
		return 0, err
	}
	s, err := openStore(cfg, operatorTimeout, log)
	if cfg.embedded() && errors.Is(err, store.ErrDamaged) {
		var path string
		if path, err = cfg.Drivers.Embedded.setAside(cfg.DataDir); err == nil {
			log.Warn("set the damaged store aside", "path", path)
			s, err = openStore(cfg, operatorTimeout, log)
		}
	}
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if _, err := s.inspect(ctx); err != nil && !errors.Is(err, lease.ErrEmpty) && !errors.Is(err, store.ErrDamaged) {
		return 0, err
	}
	recovering := s.leaseConfig()
	recovering.Groups = groups
	return lease.Recover(ctx, recovering, nodesStopped || cfg.embedded(), sleep)
}

// prepare makes sure that there is a store to serve from, and returns its number of groups.
func (s *openedStore) prepare(ctx context.Context, cfg *Config, dir *dataDir) (int, error) {
	planned, err := groupsFor(cfg.Users)
	if err != nil {
		return 0, err
	}
	groups, err := s.inspect(ctx)
	if err != nil && !errors.Is(err, lease.ErrEmpty) {
		return 0, err
	}
	if err := s.checkSafety(ctx); err != nil {
		return 0, err
	}
	if err == nil {
		if cfg.UsersGiven && planned != groups {
			s.log.Warn("--users disagrees with the store, which decides; with the nodes stopped, `seqd move --users` adds groups, and nothing removes them",
				"users", cfg.Users, "groups_for_that", planned, "groups", groups)
		}
		return groups, s.admit(ctx, dir)
	}
	if cfg.ifEmpty() == "recover" {
		return planned, nil // a node treats an empty store as a lost one
	}
	switch past := s.pastUses(dir, ""); {
	case len(past) > 0 && past[0].place != "" && past[0].place != s.place():
		return 0, s.refuse(past[0])
	case cfg.ifEmpty() == "create" && len(past) == 0 && !dir.hasCounters() && !cfg.Store.Drivers.Embedded.hasSetAside(dir.path):
		s.log.Info("creating a new store", "store", s.location, "groups", planned)
		if err := s.create(ctx, planned); err != nil {
			return 0, err
		}
		return planned, s.admit(ctx, dir)
	}
	return 0, fmt.Errorf("%w (namespace %q, %s), and a new store looks the same as a wiped one. "+
		"If it never issued an ID, run `seqd init`; otherwise run `seqd recover`, which resumes above every earlier ID. "+
		"Give either the same --store or --data-dir. If its keys are in another store, bring them with `seqd move` instead", err, s.cfg.Namespace, s.location)
}

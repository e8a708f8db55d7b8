package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/events"
	"github.com/seqd/seqd/internal/lease"
)

// moveTimeout is long because one call reads a whole namespace.
const moveTimeout = 30 * time.Second

// MoveConfig holds the settings of `seqd move`.
type MoveConfig struct {
	// To may name the same namespace as From.
	From, To StoreConfig
	// Users is 0 to keep the number of groups.
	Users int64
	// CountersDirs are the data folders of further nodes.
	CountersDirs []string
	// AllowJumps does without saved counters that are not at hand.
	AllowJumps bool
	Log        *slog.Logger
}

// Moved is what a move has left.
type Moved struct {
	Place  string
	Groups int
	// Already says that there was nothing left to do.
	Already bool
}

// Move carries a namespace whose nodes are stopped to another, or gives it more groups. If it fails, the
// same call finishes it.
func Move(ctx context.Context, cfg MoveConfig) (moved Moved, err error) {
	m := &lease.Move{EmptyFor: emptyFor, Sleep: sleep}
	if cfg.Users != 0 {
		if m.Groups, err = groupsFor(cfg.Users); err != nil {
			return moved, err
		}
	}
	if err := cmp.Or(cfg.From.check(), ofTarget(cfg.To.check())); err != nil {
		return moved, err
	}
	if _, err := os.Stat(filepath.Join(cfg.From.DataDir, embeddedFile)); cfg.From.embedded() && err != nil {
		return moved, fmt.Errorf("there is no embedded store to move: %w; check --store and --data-dir", err)
	}
	folders, err := lockFolders(&cfg)
	if err != nil {
		return moved, err
	}
	defer folders.unlock()

	from, err := openEnd(ctx, cfg.From, cfg.Log)
	if err != nil {
		return moved, err
	}
	defer from.Close()
	to, err := openTarget(ctx, &cfg, from)
	if err != nil {
		return moved, err
	}
	if m.From, m.Folders = from.end(), folders; to != from {
		defer to.Close()
		m.To = to.end()
	}
	folders.from, folders.to = from, to
	m.Trace = func(ctx context.Context, attempt string, before, after int) {
		if err := events.Carry(ctx, from, to, events.Move{ID: attempt, From: m.From.Place, GroupsBefore: before, GroupsAfter: after}); err != nil {
			cfg.Log.Warn("cannot add the move to the record of events; IDs are not affected", "error", err)
		}
	}

	worked, err := m.Run(ctx)
	if err != nil {
		return moved, err
	}
	moved = Moved{Place: to.end().Place, Already: !worked}
	if moved.Groups, err = to.inspect(ctx); err == nil && m.Groups != 0 && moved.Groups != m.Groups {
		err = fmt.Errorf("an earlier move has left %s with %d groups, and not %d; to add more, run `seqd move --users` on that", moved.Place, moved.Groups, m.Groups)
	}
	return moved, err
}

// openEnd leaves it to the move to judge what the store holds.
func openEnd(ctx context.Context, cfg StoreConfig, log *slog.Logger) (*openedStore, error) {
	s, err := openStore(cfg, moveTimeout, log)
	if err != nil {
		return nil, err
	}
	if err := s.checkSafety(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// openTarget returns the source itself if the target is plainly that.
func openTarget(ctx context.Context, cfg *MoveConfig, from *openedStore) (*openedStore, error) {
	sameNamespace := cfg.To.Namespace == cfg.From.Namespace
	if cfg.To.embedded() && cfg.From.embedded() && sameFolder(cfg.To.DataDir, cfg.From.DataDir) {
		if !sameNamespace {
			return nil, bad("another namespace of the embedded store needs a folder of its own; give --to-data-dir")
		}
		return from, nil
	}
	if !cfg.To.embedded() && cfg.To.URL == cfg.From.URL && sameNamespace {
		return from, nil
	}
	to, err := openEnd(ctx, cfg.To, cfg.Log)
	return to, ofTarget(err)
}

var targetFlags = strings.NewReplacer("--store", "--to", "--namespace", "--to-namespace", "--redis-", "--to-redis-",
	"leave it out for", "or be the word embedded, for", ErrConfig.Error()+": ", "")

// ofTarget says which end an error is about.
func ofTarget(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrConfig):
		return bad("%s", targetFlags.Replace(err.Error()))
	}
	return fmt.Errorf("the target: %w", err)
}

func (s *openedStore) end() lease.End {
	place := s.place()
	if s.cfg.embedded() {
		dir, _ := filepath.Abs(s.cfg.DataDir)
		place += " in " + dir
	}
	return lease.End{Config: s.leaseConfig(), Place: place}
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/internal/lease"
	"github.com/seqd/seqd/internal/snapshot"
	"github.com/seqd/seqd/internal/store"
	"github.com/seqd/seqd/router"
)

// stagedPrefix and an attempt name a counters file that waits for the commit. Two attempts may have
// different slot tables, and counters under the wrong one would repeat IDs.
const stagedPrefix = CountersFile + ".move-"

// syncFolder makes a rename outlast a power cut, as the store's next write will. Tests watch it.
var syncFolder = store.SyncFolder

// moveFolders are the data folders that a move has at hand. It is the lease.Folders.
type moveFolders struct {
	cfg      *MoveConfig
	from, to *openedStore
	dirs     []*dataDir
	// home is that of an embedded target.
	home *dataDir
	// saved has each folder's counters, or nil, once they have been read.
	saved map[*dataDir]*snapshot.Counters
}

func lockFolders(cfg *MoveConfig) (f *moveFolders, err error) {
	for _, path := range cfg.CountersDirs {
		if _, err := os.Stat(path); err != nil {
			return nil, bad("--counters-dir: %v", err)
		}
	}
	f = &moveFolders{cfg: cfg, saved: map[*dataDir]*snapshot.Counters{}}
	paths := cfg.CountersDirs
	// The default folder need not exist where the store is shared.
	if _, err := os.Stat(cfg.From.DataDir); !errors.Is(err, fs.ErrNotExist) {
		paths = append([]string{cfg.From.DataDir}, paths...)
	}
	if cfg.To.embedded() {
		paths = append([]string{cfg.To.DataDir}, paths...)
	}
	for _, path := range paths {
		if slices.ContainsFunc(f.dirs, func(d *dataDir) bool { return sameFolder(d.path, path) }) {
			continue
		}
		d, err := lockDataDir(path, cfg.Log)
		if err != nil {
			f.unlock()
			if errors.Is(err, ErrInUse) {
				err = fmt.Errorf("the data folder %s is %w by a running node or another move; stop every node first", path, ErrInUse)
			}
			return nil, err
		}
		f.dirs = append(f.dirs, d)
	}
	if cfg.To.embedded() {
		f.home = f.dirs[0]
	}
	return f, nil
}

func (f *moveFolders) unlock() {
	for _, d := range f.dirs {
		d.unlock()
	}
}

func (f *moveFolders) counters(d *dataDir) *snapshot.Counters {
	if _, read := f.saved[d]; !read {
		var err error
		if f.saved[d], err = d.read(); err != nil {
			d.log.Warn("cannot read the counters", "file", d.counters(), "error", err)
		}
	}
	return f.saved[d]
}

// gathers reports whether all counters go to one folder.
func (f *moveFolders) gathers() bool { return f.home != nil && f.to != f.from }

// wasSaved reports whether a group's record says that its counters are in some node's folder.
func wasSaved(r *lease.Record, floor int64) bool {
	return r.Token != "" && r.Successor == "" && r.Ceiling >= floor
}

// holder returns the folder that has a group's counters, or nil.
func (f *moveFolders) holder(c *lease.Cargo, index int) *dataDir {
	r := c.Groups[index]
	for _, d := range f.dirs {
		if saved := f.counters(d); wasSaved(r, c.Floor) && saved != nil && saved.Token == r.Token && slices.Contains(c.Eras, saved.Era) {
			if g := saved.Groups[index]; g != nil && g.High() <= r.Ceiling {
				return d
			}
		}
	}
	return nil
}

// absent says which saved counters are not at hand, if any.
func (f *moveFolders) absent(c *lease.Cargo) string {
	var groups int
	savers := map[string]bool{}
	for index, r := range c.Groups {
		if wasSaved(r, c.Floor) && f.holder(c, index) == nil {
			groups++
			savers[cmp.Or(r.SavedAt, "an unknown address")] = true
		}
	}
	if groups == 0 {
		return ""
	}
	return fmt.Sprintf("the counters of %d groups were saved by the node at %s, and are not at hand", groups, strings.Join(slices.Sorted(maps.Keys(savers)), " and "))
}

func (f *moveFolders) requireCounters(c *lease.Cargo) error {
	if absent := f.absent(c); absent != "" && c.Renews && !f.cfg.AllowJumps {
		return fmt.Errorf("%s; give each such data folder, or a copy, with --counters-dir, or let their keys jump with --allow-jumps", absent)
	}
	return nil
}

// Admit implements lease.Folders. A move must not launder a store that a node would refuse.
func (f *moveFolders) Admit(eras []string, floor int64) error {
	for _, d := range f.dirs {
		reader := f.from
		if d == f.home {
			reader = f.to // which has that folder's embedded store open
		}
		for _, past := range reader.pastUses(d, eras[0]) {
			if !f.from.covers(past, eras, floor) {
				return fmt.Errorf("%s shows that its folder served from another namespace (%s), whose IDs the source (%s) could issue again. "+
					"Give --store and --namespace as the nodes last had them. If that store is lost, run `seqd recover` in place of this move; "+
					"if the folder is of other keys, name another", past.file, cmp.Or(past.place, "era "+past.era), f.from.place())
			}
		}
	}
	return nil
}

// Check implements lease.Folders.
func (f *moveFolders) Check(c *lease.Cargo) error {
	if f.gathers() && f.foreign(f.home, c) {
		return fmt.Errorf("%s has served another namespace; choose another --to-data-dir", f.home.path)
	}
	if err := f.requireCounters(c); err != nil {
		return err
	}
	if absent := f.absent(c); absent != "" && c.Renews {
		f.cfg.Log.Warn(absent + ", so their keys will jump")
	} else if absent != "" {
		f.cfg.Log.Warn(absent + "; they stay good, so start that node on the new store within --counters-wait of the first")
	}
	var lost int
	for _, r := range c.Groups {
		if r.Ceiling > c.Floor && !wasSaved(r, c.Floor) {
			lost++
		}
	}
	if lost > 0 {
		f.cfg.Log.Warn("some groups have no saved counters, so their keys will jump, as they would without the move", "groups", lost)
	}
	return nil
}

// foreign reports whether a folder shows a use of some other namespace.
func (f *moveFolders) foreign(d *dataDir, c *lease.Cargo) bool {
	eras := slices.Concat(c.Eras, c.Lineage)
	if last, noted := d.lastUse(); noted {
		return !slices.Contains(eras, last.era) && last.place != f.from.place()
	}
	saved := f.counters(d)
	return saved != nil && !slices.Contains(eras, saved.Era)
}

// Stage implements lease.Folders.
func (f *moveFolders) Stage(c *lease.Cargo, attempt string) (files int, err error) {
	for _, d := range f.dirs {
		if err := d.dropStaged(); err != nil {
			return 0, err
		}
	}
	if err := f.requireCounters(c); err != nil || !c.Renews {
		return 0, err
	}
	staged := f.regroup(c)
	for d, counters := range staged {
		if err := errors.Join(replaceFile(d.staged(attempt), counters.Encode), syncFolder(d.path)); err != nil {
			return 0, fmt.Errorf("cannot write the counters: %w", err)
		}
	}
	return len(staged), nil
}

// regroup gives the cargo the target's groups, and returns what each folder is to hold. Counters stay spread
// over the folders as they were, since no one node may have room for all.
func (f *moveFolders) regroup(c *lease.Cargo) map[*dataDir]*snapshot.Counters {
	old, holders := make([]*group.Group, len(c.Groups)), make([]*dataDir, c.To.Groups())
	for index, r := range c.Groups {
		if holders[index] = f.holder(c, index); holders[index] != nil {
			old[index] = f.saved[holders[index]].Take(index)
		} else {
			old[index] = group.New(max(r.Ceiling, c.Floor))
			r.Token, r.Successor, r.SavedAt = "", "", "" // so that no node waits for them
		}
	}

	// An old group keeps its record. A new one is above all from which it takes a slot, and is saved
	// along with the first of them that has counters.
	for index := len(old); index < c.To.Groups(); index++ {
		c.Groups = append(c.Groups, lease.GroupRecord(index))
	}
	for slot := range uint64(router.Slots) {
		was, _ := c.From.Locate(slot)
		now, _ := c.To.Locate(slot)
		source, r := c.Groups[was], c.Groups[now]
		r.Epoch, r.Ceiling = max(r.Epoch, source.Epoch), max(r.Ceiling, source.Ceiling)
		if holders[now] == nil && holders[was] != nil {
			holders[now], r.Owner, r.Token, r.SavedAt = holders[was], source.Owner, source.Token, source.SavedAt
		}
	}

	staged := map[*dataDir]*snapshot.Counters{}
	for index, counters := range group.Regroup(old, c.From, c.To) {
		d, r := holders[index], c.Groups[index]
		if d == nil {
			continue
		}
		if f.gathers() {
			d = f.home
		}
		if staged[d] == nil {
			staged[d] = &snapshot.Counters{Era: c.Era, Token: r.Token, Groups: map[int]*group.Group{}}
		}
		staged[d].Groups[index], r.Token = counters, staged[d].Token
	}
	return staged
}

// Install implements lease.Folders.
func (f *moveFolders) Install(attempt, era string, files int) error {
	for _, d := range f.dirs {
		err := os.Rename(d.staged(attempt), d.counters())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		holds := err == nil || f.counters(d) != nil && f.counters(d).Era == era
		if holds {
			files--
		}
		// Any other folder is admitted by its old note, whose era the target remembers.
		if holds || d == f.home || f.from.cfg.embedded() && sameFolder(d.path, f.cfg.From.DataDir) {
			if err := errors.Join(d.recordUse(era, f.to.place()), syncFolder(d.path)); err != nil {
				return err
			}
		}
	}
	if files > 0 && !f.cfg.AllowJumps {
		return fmt.Errorf("the move has left counters in %d data folders that are not at hand; give the same --data-dir and --counters-dir as before, "+
			"or let their keys jump with --allow-jumps", files)
	}
	return nil
}

func (d *dataDir) staged(attempt string) string { return filepath.Join(d.path, stagedPrefix+attempt) }

func (d *dataDir) dropStaged() error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagedPrefix) {
			err = errors.Join(err, os.Remove(filepath.Join(d.path, entry.Name())))
		}
	}
	return err
}

package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/seqd/seqd/internal/store"
)

const (
	// FileName is the store's file in its folder.
	FileName    = "seqd.db"
	asidePrefix = FileName + ".damaged-"
	draftSuffix = ".new"
	stampLayout = "20060102T150405.000000000Z"
	// The lock has a file of its own because it must also cover creating and renaming the store's.
	lockName = "seqd.lock"
)

var (
	errPanic = errors.New("bbolt met a page it cannot use")
	errInUse = errors.New("in use by another process")
)

// SetAside renames the store's file, so that the next Open starts an empty one, and returns the new
// path. It refuses while a process has the store open.
func SetAside(dir string) (newPath string, err error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	newPath = filepath.Join(dir, asidePrefix+time.Now().UTC().Format(stampLayout))
	if err := os.Rename(filepath.Join(dir, FileName), newPath); err != nil {
		return "", fmt.Errorf("cannot set the store's file aside: %w", err)
	}
	return newPath, store.SyncFolder(dir)
}

// HasSetAside reports whether dir holds a file that SetAside left. An empty store in such a folder
// is not new: it belongs to a recovery that did not finish.
func HasSetAside(dir string) bool {
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed cannot be opened either.
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), asidePrefix) })
}

func lockFolder(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockName))
	held, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the data folder: %w; choose a writable --data-dir", err)
	}
	if !held {
		return nil, inUse(dir)
	}
	return lock, nil
}

func inUse(dir string) error {
	return fmt.Errorf("the data folder %s is %w; stop that process, or give this one its own --data-dir", dir, errInUse)
}

func (s *Store) open() error {
	// Lstat, because a link to a volume that is not mounted is no reason to start afresh.
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		if err := create(s.path); err != nil {
			return fmt.Errorf("cannot create %s: %w; check that the folder is writable and the disk has room", s.path, err)
		}
	}
	image, err := os.ReadFile(s.path)
	if err != nil {
		return fmt.Errorf("cannot read the store: %w; check the file's permissions and its disk", err)
	}
	if err := checkPages(image); err != nil {
		return s.damaged(err)
	}
	err = guard(func() (err error) { s.db, err = openBolt(s.path); return err })
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return inUse(filepath.Dir(s.path))
	case errors.Is(err, errPanic):
		return s.damaged(err)
	case err != nil:
		return fmt.Errorf("cannot open %s: %w; check the file's permissions and its disk", s.path, err)
	}
	err = guard(func() error {
		return s.db.View(func(tx *bolt.Tx) (err error) {
			s.others, s.digest, err = load(tx)
			return err
		})
	})
	if err != nil {
		return s.damaged(err)
	}
	s.records = bundle{}
	maps.Copy(s.records, s.others[s.namespace])
	delete(s.others, s.namespace)
	if s.left, err = readImprint(s.path); err != nil {
		return fmt.Errorf("cannot read the store: %w; check the file's permissions and its disk", err)
	}
	// A process killed inside a commit may have left it readable but not yet on disk.
	if err := s.db.Sync(); err != nil {
		return fmt.Errorf("cannot sync %s: %w; check its disk", s.path, err)
	}
	return nil
}

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%w: %s: %w; run `seqd recover --data-dir %s` to resume above every ID issued so far",
		store.ErrDamaged, s.path, cause, filepath.Dir(s.path))
}

// create gives the file its name only once it is whole, so that a short file is always damage.
func create(path string) error {
	db, _, err := draft(path, nil)
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	return publish(path)
}

// draft writes the records of each namespace to a new file beside path, and leaves that open.
func draft(path string, namespaces map[string]bundle) (db *bolt.DB, sum digest, err error) {
	if err := os.Remove(path + draftSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, sum, err
	}
	if db, err = openBolt(path + draftSuffix); err != nil {
		return nil, sum, err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for namespace, records := range namespaces {
			var writes []store.Change
			for name, value := range records {
				writes = append(writes, store.Change{Name: name, New: value})
			}
			if err := writeRecords(tx, &sum, namespace, writes); err != nil {
				return err
			}
		}
		return writeSeal(tx, sum)
	})
	if err != nil {
		return nil, sum, errors.Join(err, db.Close())
	}
	return db, sum, nil
}

// publish gives the draft its name.
func publish(path string) error {
	if err := os.Rename(path+draftSuffix, path); err != nil {
		return err
	}
	return store.SyncFolder(filepath.Dir(path))
}

func openBolt(path string) (*bolt.DB, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 100 * time.Millisecond, PageSize: pageSize})
	if err != nil {
		return nil, err
	}
	db.AllocSize = 0 // Grow by what is needed, not to the next power of two.
	return db, nil
}

// makeFolder syncs each folder that it adds to: a store lost with its folder would pass for new.
func makeFolder(dir string) error {
	_, err := os.Stat(dir)
	parent := filepath.Dir(filepath.Clean(dir))
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return store.SyncFolder(parent)
}

// guard turns a panic in bbolt, or a fault in its memory map, into errPanic.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: %v", errPanic, r)
		}
	}()
	return f()
}

// Package embedded keeps the store in one bbolt file, for a single node.
//
// A file that quietly went back in time would repeat IDs, and bbolt guards against that less than
// seqd needs: it takes an empty file for a new one, uses the older meta page when the newer is
// damaged, and has no checksum over data. So Open checks the pages, loads every record and verifies
// a digest of them all. From then on reads come from memory, and so does a new file if this one is lost.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	bolt "go.etcd.io/bbolt"

	"github.com/seqd/seqd/internal/store"
)

var errClosed = errors.New("the embedded store is closed")

// Store is one namespace of the file. It has no history and no clock.
type Store struct {
	path      string
	namespace string

	// writer is held across a commit. It guards the fields below it, and is needed to change what mu guards.
	writer chan struct{}
	lock   *flock.Flock
	db     *bolt.DB
	digest digest
	left   imprint           // the file as the last commit left it
	others map[string]bundle // the records of the other namespaces

	// mu is never held across I/O, so a read does not wait for a sync.
	mu      sync.RWMutex
	records map[string]string // only what is on disk
	stopped error
	// The last write that failed, and the last time that the file was written back.
	refusal     error
	refused     time.Time
	writtenBack time.Time
}

// Open locks dir and loads its store, creating both if they do not exist.
// It fails with store.ErrDamaged when the file cannot be trusted.
func Open(dir, namespace string) (*Store, error) {
	if err := makeFolder(dir); err != nil {
		return nil, fmt.Errorf("cannot create the data folder: %w; choose a writable --data-dir", err)
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{path: filepath.Join(dir, FileName), namespace: namespace, lock: lock, writer: make(chan struct{}, 1)}
	if err := s.open(); err != nil {
		if s.db != nil {
			_ = s.db.Close()
		}
		_ = lock.Close()
		return nil, err
	}
	return s, nil
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, names []string) (store.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return store.Snapshot{}, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.stopped != nil {
		return store.Snapshot{}, s.stopped
	}
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = s.records[name]
	}
	return store.Snapshot{Values: values}, nil
}

// List implements store.Lister.
func (s *Store) List(ctx context.Context) ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.records)), errors.Join(ctx.Err(), s.stopped)
}

// Swap implements store.Store. It returns once the change is synced to disk.
func (s *Store) Swap(ctx context.Context, history string, changes []store.Change) error {
	if err := store.CheckChanges(changes); err != nil {
		return err
	}
	select {
	case s.writer <- struct{}{}:
		defer func() { <-s.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	now, err := s.Read(ctx, store.Names(changes))
	if err != nil {
		return err
	}
	if history != "" || !store.Matches(changes, now.Values) {
		return &store.ConflictError{Snapshot: now}
	}
	var writes []store.Change
	for i, c := range changes {
		if c.New != now.Values[i] {
			writes = append(writes, store.Change{Name: c.Name, Old: now.Values[i], New: c.New})
		}
	}
	if len(writes) == 0 {
		return nil
	}
	// Before, since bbolt trusts whatever is in the file; after, since a lost file acknowledges nothing.
	err = s.keepFile()
	if err == nil {
		err = s.commit(writes)
	}
	if err == nil {
		err = s.keepFile()
	}
	if err != nil {
		s.mu.Lock()
		s.refusal, s.refused = err, time.Now()
		s.mu.Unlock()
	}
	return err
}

func (s *Store) commit(writes []store.Change) error {
	sum := s.digest
	var txID int
	err := guard(func() error {
		return s.db.Update(func(tx *bolt.Tx) error {
			txID = tx.ID()
			if err := writeRecords(tx, &sum, s.namespace, writes); err != nil {
				return err
			}
			return writeSeal(tx, sum)
		})
	})
	// After a plain failure, such as a full disk, the store goes on, unless the commit shows in
	// the file all the same: memory and disk then disagree.
	inDoubt := err != nil && (errors.Is(err, errPanic) || !s.endsBefore(txID))
	if err == nil {
		s.left.txID = uint64(txID)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case inDoubt:
		s.stopped = fmt.Errorf("a write to %s failed midway: %w; check the disk and restart seqd", s.path, err)
		return s.stopped
	case err != nil:
		return fmt.Errorf("cannot write %s: %w; check that the disk is healthy and has room", s.path, err)
	}
	s.digest = sum
	for _, w := range writes {
		if w.New == "" {
			delete(s.records, w.Name)
		} else {
			s.records[w.Name] = w.New
		}
	}
	return nil
}

// endsBefore reports whether the file's last transaction is known to be older than txID.
func (s *Store) endsBefore(txID int) bool {
	var last int
	err := guard(func() error {
		return s.db.View(func(tx *bolt.Tx) error { last = tx.ID(); return nil })
	})
	return err == nil && last < txID
}

// NamespacesWith lists the file's namespaces that have the named record.
func (s *Store) NamespacesWith(name string) (namespaces []string) {
	s.writer <- struct{}{}
	defer func() { <-s.writer }()
	for namespace, records := range s.namespaces() {
		if records[name] != "" {
			namespaces = append(namespaces, namespace)
		}
	}
	slices.Sort(namespaces)
	return namespaces
}

// namespaces needs the writer.
func (s *Store) namespaces() map[string]bundle {
	all := maps.Clone(s.others)
	all[s.namespace] = s.records
	return all
}

// Close waits for a write in progress, and releases the folder.
func (s *Store) Close() error {
	s.writer <- struct{}{}
	defer func() { <-s.writer }()
	var err error
	if s.stopped == nil {
		err = s.keepFile()
	}
	s.stop(errClosed)
	return errors.Join(err, s.db.Close(), s.lock.Close())
}

func (s *Store) stop(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = cause
}

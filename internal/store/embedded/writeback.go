package embedded

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// An imprint tells the file that this process writes from one that was put in its place or copied over it.
type imprint struct {
	file fs.FileInfo
	txID uint64 // 0 if the file is not whole
}

// readImprint goes by the path, and not through bbolt's memory map, which faults on a file cut short.
func readImprint(path string) (imprint, error) {
	f, err := os.Open(path)
	if err != nil {
		return imprint{}, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return imprint{}, err
	}
	var head [2 * pageSize]byte
	if _, err := f.ReadAt(head[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return imprint{}, err
	}
	first, ok0 := readMeta(head[:])
	second, ok1 := readMeta(head[pageSize:])
	if !ok0 || !ok1 || max(first.pages, second.pages) > uint64(info.Size()/pageSize) {
		return imprint{file: info}, nil
	}
	return imprint{info, max(first.txID, second.txID)}, nil
}

// keepFile makes sure that the next Open would find what is in memory. A file that has lost its name
// goes on taking writes, and a restart would then begin at 1. The writer is held.
func (s *Store) keepFile() error {
	now, err := readImprint(s.path)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		// A flood of connections must not stop renewals, and this much needs no descriptor.
		now.txID = s.left.txID
		now.file, err = os.Stat(s.path)
	}
	if err == nil && os.SameFile(now.file, s.left.file) && now.txID == s.left.txID {
		return nil
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = s.writeBack()
	}
	if errors.Is(err, errInUse) {
		s.stop(fmt.Errorf("%s was deleted or replaced, and another process now uses its folder; stop both, and run `seqd recover`", s.path))
		return s.stopped
	}
	if err != nil {
		return fmt.Errorf("%s is gone or replaced, and cannot be written back: %w; "+
			"make its folder writable, or else run `seqd recover` before the next start", s.path, err)
	}
	return nil
}

func (s *Store) writeBack() error {
	if err := s.keepLock(); err != nil {
		return err
	}
	db, sum, err := draft(s.path, s.namespaces())
	if err != nil {
		return err
	}
	left, err := readImprint(s.path + draftSuffix)
	if err == nil {
		// What was put there may be somebody's only copy. A link leaves no instant without a file.
		_ = os.Link(s.path, s.path+".replaced-"+time.Now().UTC().Format(stampLayout))
		err = publish(s.path)
	}
	if err != nil {
		return errors.Join(err, db.Close())
	}
	_ = s.db.Close()
	s.db, s.digest, s.left = db, sum, left
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writtenBack = time.Now()
	return nil
}

// keepLock takes the folder again if it, or the lock's file, is not the one that was locked.
func (s *Store) keepLock() error {
	held, heldErr := s.lock.Stat()
	named, namedErr := os.Stat(s.lock.Path())
	if heldErr == nil && namedErr == nil && os.SameFile(held, named) {
		return nil
	}
	dir := filepath.Dir(s.path)
	if err := makeFolder(dir); err != nil {
		return err
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	_ = s.lock.Close()
	s.lock = lock
	return nil
}

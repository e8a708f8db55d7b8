package host

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/seqd/seqd/internal/snapshot"
)

// CountersFile is where in its folder a node that stops with no peer saves its counters.
const CountersFile = "counters"

// dataDir is a node's folder. It is the ownership.File.
type dataDir struct {
	path string
	lock *flock.Flock
	log  *slog.Logger
}

func lockDataDir(path string, log *slog.Logger) (*dataDir, error) {
	d := &dataDir{path: path, lock: flock.New(filepath.Join(path, "lock")), log: log}
	err := os.MkdirAll(path, 0o750)
	var locked bool
	if err == nil {
		locked, err = d.lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder: %w; give a writable one with --data-dir", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is %w by another seqd process; stop it, or give this one its own --data-dir", path, ErrInUse)
	}
	return d, nil
}

func (d *dataDir) unlock() { _ = d.lock.Unlock() }

func (d *dataDir) counters() string { return filepath.Join(d.path, CountersFile) }

func (d *dataDir) hasCounters() bool {
	_, err := os.Stat(d.counters())
	return err == nil
}

// load returns the counters that the last stop left, or nil. Doing without them is always safe.
func (d *dataDir) load() *snapshot.Counters {
	counters, err := d.read()
	if err != nil {
		d.log.Warn("the counters file is damaged, so keys resume from their groups' ceilings: IDs jump once and stay in order. "+
			"The file can be deleted; check the disk", "file", d.counters(), "error", err)
	}
	return counters
}

// read returns nil if there is no file.
func (d *dataDir) read() (counters *snapshot.Counters, err error) {
	file, err := os.Open(d.counters())
	if err == nil {
		defer file.Close()
		counters, err = snapshot.Decode(bufio.NewReaderSize(file, 1<<20))
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return counters, err
}

// Save does not sync the folder: if the rename is lost, keys jump and nothing worse.
func (d *dataDir) Save(counters *snapshot.Counters) error {
	return replaceFile(d.counters(), counters.Encode)
}

// replaceFile leaves either the old file or the whole of the new one.
func replaceFile(path string, write func(io.Writer) error) error {
	partial := path + ".partial"
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		_ = os.Remove(partial)
		return err
	}
	return os.Rename(partial, path)
}

func (d *dataDir) Clear() { _ = os.Remove(d.counters()) }

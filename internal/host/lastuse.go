package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/seqd/seqd/internal/lease"
)

const (
	// The file is this line, the era and the place, one to a line. Its modification time is when the
	// node last held a lease there, give or take touchEvery.
	lastUseMagic = "seqd store 1"
	touchEvery   = time.Second
)

// A use is a folder's evidence that its node served from some store.
type use struct {
	// era and place are empty when they are not known.
	era, place string
	until      time.Time
	file       string
}

func (d *dataDir) lastUseFile() string { return filepath.Join(d.path, "store") }

func (d *dataDir) lastUse() (use, bool) {
	path := d.lastUseFile()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return use{}, false
	}
	lines := strings.Split(string(text), "\n")
	if err != nil || len(lines) < 4 || lines[0] != lastUseMagic {
		d.log.Warn("cannot tell from this file which store the folder was last used with", "file", path, "error", err)
		return use{}, false
	}
	return use{era: lines[1], place: lines[2], until: modified(path).Add(2 * touchEvery), file: path}, true
}

// modified returns the zero time for a file that is not there.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (d *dataDir) recordUse(era, place string) error {
	return replaceFile(d.lastUseFile(), func(file io.Writer) error {
		_, err := fmt.Fprintf(file, "%s\n%s\n%s\n", lastUseMagic, era, place)
		return err
	})
}

// trackUse keeps the file true while the node runs. A failure does not stop the node, since order on
// this store does not rest on the file.
func (d *dataDir) trackUse(ctx context.Context, place string, view func() *lease.View) {
	var recorded string
	var failing bool
	for running := true; running; {
		running = sleep(ctx, touchEvery) == nil
		session := view().Session
		if session == nil {
			continue
		}
		if _, leased := session.Check(); !leased {
			continue // so a node that outlives its store can move to one that is recovered meanwhile
		}
		now := time.Now()
		err := os.Chtimes(d.lastUseFile(), now, now)
		if err != nil || session.Era() != recorded {
			err = d.recordUse(session.Era(), place)
		}
		if err == nil {
			recorded = session.Era()
		} else if !failing {
			d.log.Warn("cannot note in the data folder which store this node uses", "error", err)
		}
		failing = err != nil
	}
}

package daemon

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
)

// identity names the folder, so that a node which holds its lock knows the last one in it to be dead. A
// copy has another name, since the file's number on its disk is part of it. Without one, a restarted node
// only waits longer.
func (d *dataDir) identity() string {
	path := filepath.Join(d.path, "id")
	text, err := os.ReadFile(path)
	if len(text) == 0 {
		text = []byte(rand.Text() + "\n")
		err = os.WriteFile(path, text, 0o600)
	}
	var number uint64
	if err == nil {
		number, err = fileNumber(path)
	}
	if err != nil {
		d.log.Warn("cannot name the data folder, so after a crash this node may wait for --ride-out", "error", err)
		return ""
	}
	return fmt.Sprintf("%x", xxhash.Sum64(fmt.Append(text, number)))
}

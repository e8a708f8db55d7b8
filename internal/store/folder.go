package store

import (
	"errors"
	"os"
	"runtime"
)

// SyncFolder makes the names in a folder outlast a power cut.
func SyncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a folder.
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

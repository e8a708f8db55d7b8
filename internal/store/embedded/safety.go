package embedded

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/seqd/seqd/internal/store"
)

const (
	// leastRoom is more than one commit adds to the file.
	leastRoom = 256 << 10
	// refusalLasts spans the retries of a large write, between which small ones may pass.
	refusalLasts = 5 * time.Second
)

// Safety implements store.Store.
func (s *Store) Safety(context.Context) (store.Safety, error) {
	safety := store.Safety{Summary: "Embedded store in " + s.path + ", synced to disk on every write. " +
		"Service stops while this node is down. IDs jump after a crash, but not after a clean restart. " +
		"After restoring this folder from a backup, run `seqd recover` before serving."}
	// A renewal reuses the file's pages, and so passes on a full disk.
	room, known := freeBytes(filepath.Dir(s.path))

	s.mu.RLock()
	defer s.mu.RUnlock()
	switch {
	case known && room < leastRoom:
		safety.Fault = fmt.Sprintf("The disk under %s is full, so a write that grows the file fails, and a stop cannot save the counters. Make room on it.", s.path)
	case s.refusal != nil && time.Since(s.refused) < refusalLasts:
		safety.Fault = s.refusal.Error()
	}
	if !s.writtenBack.IsZero() {
		safety.Warnings = []string{fmt.Sprintf("%s was deleted or replaced under this node, which wrote it back at %s. Stop the node before changing its folder.",
			s.path, s.writtenBack.UTC().Format(time.RFC3339))}
	}
	return safety, nil
}

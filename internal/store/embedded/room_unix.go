//go:build linux || darwin

package embedded

import (
	"os"
	"syscall"
)

// freeBytes returns how much more this process may write to the disk under dir.
func freeBytes(dir string) (room uint64, known bool) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, false
	}
	blocks := disk.Bavail
	if os.Geteuid() == 0 {
		blocks = disk.Bfree
	}
	// A file system with no size reports no blocks at all.
	return blocks * uint64(disk.Bsize), disk.Blocks > 0
}

package host

import (
	"fmt"
	"os"
	"syscall"

	"github.com/cespare/xxhash/v2"
)

// identity names the folder's lock, so that a node which holds it knows the last holder to be dead. A lock
// shows that only within one run of one kernel: a cloned disk has the same file, and its node may be alive.
// With no name, a restarted node only waits longer.
func (d *dataDir) identity() string {
	var file syscall.Stat_t
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || syscall.Stat(d.lock.Path(), &file) != nil {
		return ""
	}
	return fmt.Sprintf("%x", xxhash.Sum64(fmt.Append(boot, file.Dev, file.Ino)))
}

//go:build unix

package local

import (
	"os"
	"syscall"
)

// ownGroup starts a child in a process group of its own.
func ownGroup() (*syscall.SysProcAttr, error) { return &syscall.SysProcAttr{Setpgid: true}, nil }

// terminate also wakes a paused child, which could not otherwise act on the signal. The signals fail
// only if it has just ended.
func terminate(child *os.Process) {
	_ = child.Signal(syscall.SIGTERM)
	_ = child.Signal(syscall.SIGCONT)
}

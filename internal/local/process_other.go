//go:build !unix

package local

import (
	"errors"
	"os"
	"syscall"
)

// ownGroup refuses, because without signals and a shell a child could neither be drained nor be kept
// from outliving this process.
func ownGroup() (*syscall.SysProcAttr, error) {
	return nil, errors.New("local processes can be managed only on Linux and macOS; start the nodes yourself, and name them with --addr")
}

func terminate(child *os.Process) { _ = child.Kill() }

// Pause needs signals.
func (*process) Pause() error { return errors.ErrUnsupported }

// Resume needs signals.
func (*process) Resume() error { return errors.ErrUnsupported }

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

// Pause freezes the process, with its connections open.
func (p *process) Pause() error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return awaitStop(p.run.child.Pid)
}

// Resume ends a Pause.
func (p *process) Resume() error { return p.Signal(syscall.SIGCONT) }

package local

import (
	"errors"

	"golang.org/x/sys/unix"
)

// awaitStop waits until every thread of a child has stopped, or it has ended. On a busy machine they go on
// answering calls for a while after SIGSTOP.
func awaitStop(pid int) error {
	for {
		err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// Package local runs seqd nodes and Redis servers as child processes on loopback ports.
//
// A child never outlives this process, even one that is killed. The methods of one Cluster, Node or
// Redis must not be called concurrently. The package works on Linux and macOS.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	readyTimeout = 30 * time.Second
	// Restart times are measured through this poll, so it is short.
	readyPoll = 5 * time.Millisecond
	// Longer than a node's default drain time.
	stopTimeout  = 30 * time.Second
	logTailBytes = 2048
)

// process is a program that can be started again after it has ended. Its runs share one log.
type process struct {
	name    string
	argv    []string
	env     []string
	logPath string
	run     *run // the latest run; nil before the first
}

type run struct {
	child  *os.Process
	exited chan struct{}
	// These are set before exited is closed.
	err  error
	code int
}

func (p *process) start() error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p.name)
	}
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	defer func() { _ = log.Close() }()

	cmd, err := detached(p.argv...)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	// The parent's own settings are not meant for its children.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SEQD_") })
	cmd.Env = append(cmd.Env, p.env...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	dismiss, err := watch(cmd.Process.Pid)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("start the watchdog of %s: %w", p.name, err)
	}
	r := &run{child: cmd.Process, exited: make(chan struct{})}
	p.run = r
	go func() {
		r.err = cmd.Wait()
		r.code = cmd.ProcessState.ExitCode()
		dismiss()
		close(r.exited)
	}()
	return nil
}

// detached prepares a command in a process group of its own, so that Ctrl-C reaches only the
// parent, which then stops its children in order.
func detached(argv ...string) (cmd *exec.Cmd, err error) {
	cmd = exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.SysProcAttr, err = ownGroup()
	return cmd, err
}

// watch kills pid if this process ends before dismiss is called. macOS has no parent-death signal,
// so a shell waits on a pipe that the kernel closes however this process ends.
func watch(pid int) (dismiss func(), err error) {
	cmd, err := detached("/bin/sh", "-c", `read -r line || kill -9 "$1"`, "watchdog", strconv.Itoa(pid))
	if err != nil {
		return nil, err
	}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n")
		_ = cmd.Wait()
	}, nil
}

// await polls until probe succeeds. It fails early if the process ends.
func (p *process) await(ctx context.Context, probe func(context.Context) error) error {
	if p.run == nil {
		return fmt.Errorf("%s has not been started", p.name)
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		err := probe(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.run.exited:
			return p.failure("ended before it was ready", p.run.err)
		case <-ctx.Done():
			return p.failure("did not become ready", fmt.Errorf("%w (%w)", ctx.Err(), err))
		case <-time.After(readyPoll):
		}
	}
}

func (p *process) failure(what string, cause error) error {
	if cause == nil {
		cause = errors.New("exit status 0")
	}
	return fmt.Errorf("%s %s: %w; its log ends:\n%s", p.name, what, cause, p.LogTail())
}

// Running reports whether the process has been started and has not ended.
func (p *process) Running() bool {
	if p.run == nil {
		return false
	}
	select {
	case <-p.run.exited:
		return false
	default:
		return true
	}
}

// PID returns the process ID, or 0 while the process is not running.
func (p *process) PID() int {
	if !p.Running() {
		return 0
	}
	return p.run.child.Pid
}

// ExitCode returns that of the last run, or -1 if it has not ended or a signal ended it.
func (p *process) ExitCode() int {
	if p.run == nil || p.Running() {
		return -1
	}
	return p.run.code
}

// Signal sends a signal, such as SIGSTOP or SIGCONT, and does not wait for its effect.
func (p *process) Signal(sig os.Signal) error {
	if !p.Running() {
		return fmt.Errorf("%s is not running", p.name)
	}
	return p.run.child.Signal(sig)
}

// Stop sends SIGTERM and waits for the process to end, and kills it if ctx ends first. Anything but
// a clean exit is an error. Stopping a process that is not running does nothing.
func (p *process) Stop(ctx context.Context) error {
	if !p.Running() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	terminate(p.run.child)
	select {
	case <-p.run.exited:
		if p.run.err != nil {
			return p.failure("did not stop cleanly", p.run.err)
		}
		return nil
	case <-ctx.Done():
		p.Kill()
		return p.failure("did not stop in time and was killed", ctx.Err())
	}
}

// Kill sends SIGKILL and waits for the process to end.
func (p *process) Kill() {
	if p.Running() {
		_ = p.run.child.Kill()
		<-p.run.exited
	}
}

// LogPath returns the file that the process writes to.
func (p *process) LogPath() string { return p.logPath }

// Log returns all that the process wrote in all its runs, or why that cannot be read.
func (p *process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// LogTail returns the last lines that the process wrote.
func (p *process) LogTail() string {
	log := p.Log()
	tail := log[max(0, len(log)-logTailBytes):]
	if _, whole, found := strings.Cut(tail, "\n"); len(log) > logTailBytes && found && whole != "" {
		tail = whole
	}
	return strings.TrimSpace(tail)
}

// FreeAddr returns a loopback address that nothing listens on at the moment.
func FreeAddr(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("find a free port: %w", err)
	}
	return listener.Addr().String(), listener.Close()
}

// listening spares client libraries the refused connections that they would log or back off from.
func listening(ctx context.Context, addr string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	return conn.Close()
}

package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

const maxDriverLine = 16 << 20

// driver is the suite's end of the line protocol in clients/README.md.
type driver struct {
	t    *testing.T
	tags atomic.Int64
	// ended is closed when the driver's output ends.
	ended chan struct{}

	writing sync.Mutex
	input   io.Writer

	mu      sync.Mutex
	waiting map[string]chan []string
}

// startDriver runs a driver until the test ends, and then requires that it exits by itself.
func startDriver(t *testing.T, program string, args ...string) *driver {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "no_grpc_proxy=127.0.0.1"), t.Output()
	testenv.DieWithTest(cmd)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	d := newDriver(t, input, output)
	t.Cleanup(func() {
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = input.Close()
		<-d.ended
		if err := cmd.Wait(); err != nil {
			t.Errorf("the driver did not exit well by itself: %v", err)
		}
	})
	return d
}

func newDriver(t *testing.T, input io.Writer, output io.Reader) *driver {
	d := &driver{t: t, input: input, ended: make(chan struct{}), waiting: map[string]chan []string{}}
	go d.read(output)
	return d
}

func (d *driver) read(output io.Reader) {
	defer close(d.ended)
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxDriverLine)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		var to chan []string
		if len(words) > 1 {
			d.mu.Lock()
			to = d.waiting[words[0]]
			delete(d.waiting, words[0])
			d.mu.Unlock()
		}
		if to == nil {
			d.t.Errorf("the driver printed %q, which answers no request", lines.Text())
			continue
		}
		to <- words[1:]
	}
}

// say sends one line, and returns the next that has its tag.
func (d *driver) say(ctx context.Context, tag string, words ...any) ([]string, error) {
	reply := make(chan []string, 1)
	d.mu.Lock()
	d.waiting[tag] = reply
	d.mu.Unlock()
	d.writing.Lock()
	_, err := fmt.Fprintln(d.input, append([]any{tag}, words...)...)
	d.writing.Unlock()
	if err != nil {
		return nil, err
	}
	select {
	case got := <-reply:
		return got, nil
	case <-d.ended:
		return nil, errors.New("the driver has ended")
	case <-ctx.Done():
		return nil, fmt.Errorf("the driver has not answered %.60v: %w", words, ctx.Err())
	}
}

// driverError is a call that the client failed.
type driverError struct{ kind, message string }

func (e *driverError) Error() string { return e.kind + ": " + e.message }

// A storeStep is a write's store callback. It is given keys and IDs in turn, and says whether it stored them.
type storeStep func(pairs []string) bool

// ask returns the words after "ok".
func (d *driver) ask(ctx context.Context, store storeStep, words ...any) ([]string, error) {
	tag := strconv.FormatInt(d.tags.Add(1), 10)
	reply, err := d.say(ctx, tag, words...)
	for err == nil && reply[0] == "store" && store != nil {
		verdict := map[bool]string{true: "ok", false: "fail"}[store(reply[1:])]
		reply, err = d.say(ctx, tag, "stored", verdict)
	}
	switch {
	case err != nil:
		return nil, err
	case reply[0] == "ok":
		return reply[1:], nil
	case reply[0] == "error" && len(reply) > 1:
		return nil, &driverError{reply[1], strings.Join(reply[2:], " ")}
	}
	return nil, fmt.Errorf("the driver answered %q", reply)
}

// driven is a client or a watcher in a driver. As a door, it puts its answers in a history.
type driven struct {
	t       *testing.T
	driver  *driver
	name    string
	history *history
}

// open makes a client that is closed with the test. Later settings win.
func (d *driver) open(t *testing.T, h *history, addrs string, settings ...string) *driven {
	t.Helper()
	c := &driven{t, d, fmt.Sprint("c", d.tags.Add(1)), h}
	chosen := map[string]string{"hold": "60000", "timeout": fmt.Sprint(patience.Milliseconds())}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		chosen[name] = value
	}
	words := []any{addrs}
	for name, value := range chosen {
		words = append(words, name+"="+value)
	}
	c.answers("", "open", words...)
	t.Cleanup(c.close)
	return c
}

func (c *driven) close() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if _, err := c.ask(ctx, nil, "close"); err != nil {
		c.t.Errorf("close: %v", err)
	}
}

func (c *driven) ask(ctx context.Context, store storeStep, verb string, args ...any) ([]string, error) {
	return c.driver.ask(ctx, store, append([]any{verb, c.name}, args...)...)
}

// answers requires a reply. A call that takes IDs stays out of the history.
func (c *driven) answers(want, verb string, args ...any) {
	c.t.Helper()
	words, err := c.ask(patient(c.t), nil, verb, args...)
	if got := strings.Join(words, " "); err != nil || got != want {
		c.t.Fatalf("%s %.60v: got %q and %v, want %q", verb, args, got, err, want)
	}
}

// refuses may be called from any goroutine.
func (c *driven) refuses(kind, verb string, args ...any) {
	c.t.Helper()
	words, err := c.ask(patient(c.t), nil, verb, args...)
	if !hasKind(err, kind) {
		c.t.Errorf("%s %.60v: got %q and %v, want the error %q", verb, args, words, err, kind)
	}
}

func hasKind(err error, kind string) bool {
	failure, ok := errors.AsType[*driverError](err)
	return ok && failure.kind == kind
}

// numbers gives 0 for a word that is none.
func numbers(words []string) []int64 {
	ids := make([]int64, len(words))
	for i, word := range words {
		ids[i], _ = strconv.ParseInt(word, 10, 64)
	}
	return ids
}

func asWords(keys []string) []any {
	words := make([]any, len(keys))
	for i, key := range keys {
		words[i] = key
	}
	return words
}

// askNumbers requires so many words.
func (c *driven) askNumbers(ctx context.Context, count int, verb string, args ...any) ([]int64, error) {
	words, err := c.ask(ctx, nil, verb, args...)
	if err == nil && len(words) != count {
		err = fmt.Errorf("%s: got %q, want %d words", verb, words, count)
	}
	return numbers(words), err
}

func (c *driven) next(ctx context.Context, key string, count int) (int64, error) {
	began, verb, args := c.history.now(), "next", []any{key}
	if count > 1 {
		verb, args = "nextn", []any{key, count}
	}
	ids, err := c.askNumbers(ctx, 1, verb, args...)
	if err != nil {
		return 0, err
	}
	c.history.addIDs(began, key, ids[0], int64(count))
	return ids[0], nil
}

// nextBatch fails unless every key got an ID, and those of a repeated key increase.
func (c *driven) nextBatch(ctx context.Context, keys []string) ([]int64, error) {
	began := c.history.now()
	ids, err := c.askNumbers(ctx, len(keys), "batch", asWords(keys)...)
	if err != nil {
		return nil, err
	}
	c.history.addBatch(began, keys, ids)
	last := map[string]int64{}
	for i, key := range keys {
		if ids[i] <= last[key] {
			return ids, fmt.Errorf("in a batch, %s got %d after %d", key, ids[i], last[key])
		}
		last[key] = ids[i]
	}
	return ids, nil
}

func (c *driven) max(ctx context.Context, key string) (int64, error) {
	began := c.history.now()
	result, err := c.askNumbers(ctx, 4, "sync", key, 0, 0)
	if err != nil {
		return 0, err
	}
	c.history.addMax(began, key, result[1])
	return result[1], nil
}

func (c *driven) take(key string, count int) int64 {
	c.t.Helper()
	id, err := c.next(patient(c.t), key, count)
	must(c.t, err)
	return id
}

// write returns the reply to "write" or "writebatch". The IDs that reach store go into the history.
func (c *driven) write(ctx context.Context, store storeStep, verb string, keys ...string) (string, error) {
	began := c.history.now()
	words, err := c.ask(ctx, func(pairs []string) bool {
		ids := numbers(pairs)
		for i := 1; i < len(pairs); i += 2 {
			c.history.addIDs(began, pairs[i-1], ids[i], 1)
		}
		return store(pairs)
	}, verb, asWords(keys)...)
	return strings.Join(words, " "), err
}

// drivenWatcher remembers the last change of each key.
type drivenWatcher struct {
	*driven
	settled map[string]int64
	state   map[string]string
}

func (c *driven) watch() *drivenWatcher {
	c.t.Helper()
	w := &driven{t: c.t, driver: c.driver, name: fmt.Sprint("w", c.driver.tags.Add(1))}
	c.answers("", "watch", w.name)
	c.t.Cleanup(w.close)
	return &drivenWatcher{w, map[string]int64{}, map[string]string{}}
}

// await reads changes until a key has been heard at an ID or above, and returns its "SETTLED STATE".
func (w *drivenWatcher) await(key string, settled int64) string {
	w.t.Helper()
	for w.state[key] == "" || w.settled[key] < settled {
		words, err := w.ask(patient(w.t), nil, "changes")
		if err != nil || len(words) == 0 || len(words)%3 != 0 {
			w.t.Fatalf("%s is at %d and not %d: got %q and %v", key, w.settled[key], settled, words, err)
		}
		for ids, i := numbers(words), 0; i < len(words); i += 3 {
			changed := words[i]
			if w.state[changed] != "" && ids[i+1] <= w.settled[changed] {
				w.t.Errorf("heard that %s is at %d, after %d", changed, ids[i+1], w.settled[changed])
			}
			w.settled[changed], w.state[changed] = ids[i+1], words[i+2]
		}
	}
	return fmt.Sprint(w.settled[key], " ", w.state[key])
}

func TestADriverThatEndsFailsItsCalls(t *testing.T) {
	t.Parallel()
	d := startDriver(t, "sh", "-c", `read -r tag _; echo "$tag error limit too many"; read -r _`)
	if _, err := d.ask(patient(t), nil, "next"); !hasKind(err, "limit") {
		t.Errorf("got %v, want the driver's error", err)
	}
	_, err := d.ask(patient(t), nil, "next")
	requirePhrases(t, fmt.Sprint(err), "has ended")
}

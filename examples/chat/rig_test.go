package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/client"
	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
)

// patience only matters when a test fails. Holds last as long, so none expires on a busy machine.
const patience = time.Minute

// pageSize is small, so that most tests page.
const pageSize = 3

var seqdBinary string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "seqd-chat-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	seqdBinary = filepath.Join(dir, "seqd")
	// Built like the tests, it shares their compiled packages.
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", seqdBinary, "../../cmd/seqd")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build seqd: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a backend on a seqd process of its own.
type rig struct {
	t        *testing.T
	node     *local.Node
	database string
	chat     *chat
	seq      *client.Client
	devices  *waker
}

func newRig(t *testing.T) *rig {
	t.Helper()
	cluster, err := local.StartCluster(t.Context(), local.Config{
		Binary: seqdBinary, Addr: testenv.FreeAddr(t), ServeArgs: []string{"--users", "1"},
	})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	seq, err := client.New(cluster.Addrs(), client.WithHold(patience), client.WithTimeout(patience))
	must(t, err)
	t.Cleanup(func() { must(t, seq.Close()) })
	r := &rig{t: t, seq: seq, node: cluster.Nodes()[0], database: filepath.Join(t.TempDir(), "odd ?#% name.db")}
	r.chat, err = openChat(t.Context(), r.database, seq)
	must(t, err)
	t.Cleanup(func() { must(t, r.chat.db.Close()) })
	r.chat.pageSize = pageSize
	r.devices = newWaker(seq.Watch())
	var waking sync.WaitGroup
	waking.Go(func() { _ = r.devices.run(t.Context()) })
	t.Cleanup(waking.Wait)
	return r
}

// listen serves the backend, and returns its URL. A step, if given, sees each request first, and
// says whether it has answered.
func (r *rig) listen(step func(http.ResponseWriter, *http.Request) bool) string {
	routes := r.chat.routes(r.devices)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		answered := step != nil && step(w, req)
		if !answered {
			routes.ServeHTTP(w, req)
		}
	}))
	r.t.Cleanup(server.Close)
	return server.URL
}

// holdAndDie takes an ID of a key as a writer that is never heard of again.
func (r *rig) holdAndDie(key string, hold time.Duration) {
	r.t.Helper()
	writer, err := client.New(r.node.Addr(), client.WithHold(hold), client.WithTimeout(patience))
	must(r.t, err)
	defer writer.Close()
	// After a timeout the client leaves the hold to expire.
	_, err = writer.Write(r.t.Context(), key, func(context.Context, int64) error { return context.DeadlineExceeded })
	if !errors.Is(err, context.DeadlineExceeded) {
		r.t.Fatalf("the write returned %v", err)
	}
}

// crashSeqd loses every hold, and makes every key jump.
func (r *rig) crashSeqd() {
	r.t.Helper()
	r.node.Kill()
	must(r.t, r.node.Start(r.t.Context()))
}

// toBob is a message from alice whose text is also its identity.
func toBob(text string) draft { return draft{UID: text, From: "alice", To: "bob", Text: text} }

func (r *rig) send(d draft) {
	r.t.Helper()
	must(r.t, r.chat.send(r.t.Context(), d))
}

func (r *rig) sweep() {
	r.t.Helper()
	must(r.t, r.chat.sweep(r.t.Context(), time.Now().Add(time.Hour)))
}

// errCrash ends a send where a backend might have died.
var errCrash = errors.New("the backend crashed")

// script steps into one send, so that a test can fix a schedule.
type script struct {
	sequencer
	// held, if set, runs in place of the first store, while its IDs are held.
	held func(store func() error) error
	// committed, if set, runs between the commit and its mark in the database.
	committed func()
	// failing, if set, is a key that gets no ID, as if its node were down.
	failing string
}

func (s *script) WriteBatch(ctx context.Context, keys []string, store func(context.Context, []string, []int64) error) ([]int64, error) {
	if i := slices.Index(keys, s.failing); i >= 0 {
		ids, err := s.sequencer.WriteBatch(ctx, slices.Delete(slices.Clone(keys), i, i+1), store)
		return slices.Insert(ids, i, 0), errors.Join(err, client.ErrUnavailable)
	}
	ids, err := s.sequencer.WriteBatch(ctx, keys, func(ctx context.Context, keys []string, ids []int64) error {
		held := s.held
		if s.held = nil; held == nil {
			return store(ctx, keys, ids)
		}
		keys, ids = slices.Clone(keys), slices.Clone(ids)
		return held(func() error { return store(ctx, keys, ids) })
	})
	if err == nil && s.committed != nil {
		s.committed()
	}
	return ids, err
}

// sendBy sends through a second backend on the same database, which follows a script.
func (r *rig) sendBy(d draft, want error, s script) {
	r.t.Helper()
	s.sequencer = r.chat.seq
	if err := (&chat{db: r.chat.db, seq: &s}).send(r.t.Context(), d); !errors.Is(err, want) {
		r.t.Fatalf("the send of %q returned %v, want %v", d.Text, err, want)
	}
}

// device reads as web/device.js does.
type device struct {
	*rig
	user     string
	cursor   int64
	messages []message
	unread   []unread
}

func (r *rig) device(user string) *device { return &device{rig: r, user: user} }

func (d *device) catchUp() (pages int) {
	d.t.Helper()
	for more := true; more; pages++ {
		p, err := d.chat.sync(d.t.Context(), d.user, d.cursor, 0)
		must(d.t, err)
		d.messages = slices.DeleteFunc(d.messages, func(old message) bool {
			return p.Reset || slices.ContainsFunc(p.Messages, func(m message) bool { return m.UID == old.UID })
		})
		d.messages, d.cursor, d.unread, more = append(d.messages, p.Messages...), p.Cursor, p.Unread, p.More
	}
	slices.SortFunc(d.messages, func(a, b message) int { return cmp.Compare(a.Position, b.Position) })
	return pages
}

// shows catches up, and checks the texts and then the unread counts, as in "a b [{alice 2}]".
func (d *device) shows(want string) {
	d.t.Helper()
	d.catchUp()
	var got []string
	for _, m := range d.messages {
		got = append(got, m.Text)
	}
	if got := strings.Join(append(got, fmt.Sprint(d.unread)), " "); got != want {
		d.t.Fatalf("a device of %s shows %q, want %q", d.user, got, want)
	}
}

// hasIDs catches up, and checks the inbox IDs of the messages in the order shown.
func (d *device) hasIDs(want ...int64) {
	d.t.Helper()
	d.catchUp()
	var got []int64
	for _, m := range d.messages {
		got = append(got, m.ID)
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("a device of %s has the IDs %d, want %d", d.user, got, want)
	}
}

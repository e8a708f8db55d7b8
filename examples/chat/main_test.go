package main

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

// startBackend runs the program as its flags would, until it answers, and returns what stops it.
func startBackend(t *testing.T, port int, dir, seqd string) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx, port, dir, seqd); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	call(t, port, "sync", `{"user":"nobody"}`)
	return stop
}

// call repeats a request until a backend answers it, which must be with success.
func call(t *testing.T, port int, name, body string) (p page) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		reply, err := http.Post(fmt.Sprintf("http://127.0.0.1:%d/api/%s", port, name), "", strings.NewReader(body))
		if err == nil {
			defer reply.Body.Close()
			answer, err := io.ReadAll(reply.Body)
			must(t, err)
			if reply.StatusCode != http.StatusOK {
				t.Fatalf("%s %s: %s", name, body, answer)
			}
			must(t, json.Unmarshal(answer, &p))
			return p
		}
		if t.Failed() || time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestItRunsOnItsOwnAndRestartsWithNoJump(t *testing.T) {
	dir, port := t.TempDir(), testenv.FreePort(t)
	for n := 1; n <= 2; n++ {
		stop := startBackend(t, port, dir, "")
		call(t, port, "send", fmt.Sprintf(`{"uid":"%d","from":"alice","to":"bob","text":"hi"}`, n))
		if p := call(t, port, "sync", `{"user":"bob"}`); len(p.Messages) != n || p.Cursor != int64(n) {
			t.Fatalf("run %d: got %+v", n, p)
		}
		stop()
	}
}

// The fixture is a --data-dir that the first release wrote, and then stopped.
func TestTheFirstReleasesFolderOpensWholeAndGoesOn(t *testing.T) {
	fixture, err := zip.OpenReader("testdata/first-release.zip")
	must(t, err)
	defer fixture.Close()
	dir, port := t.TempDir(), testenv.FreePort(t)
	must(t, os.CopyFS(dir, fixture))
	startBackend(t, port, dir, "")
	call(t, port, "send", `{"uid":"0","from":"alice","to":"#go","text":"five"}`)
	p := call(t, port, "sync", `{"user":"bob"}`)
	want := []message{
		{"1", 1, 1, "alice", "alice", "one", true},
		{"2", 2, 2, "#go", "bob", "two", true},
		{"3", 3, 3, "#go", "alice", "three", false},
		{"4", 4, 4, "alice", "alice", "four", false},
		{"0", 5, 5, "#go", "alice", "five", false},
	}
	if !slices.Equal(p.Messages, want) {
		t.Errorf("got %v, want %v", p.Messages, want)
	}
}

// The compiler would allow it, as this module's path is below seqd's. A copy elsewhere would not build.
func TestItImportsNothingInternal(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	must(t, err)
	if !slices.Contains(pkg.Imports, "github.com/seqd/seqd") {
		t.Errorf("seqd is not among the imports %q", pkg.Imports)
	}
	for _, path := range pkg.Imports {
		if slices.Contains(strings.Split(path, "/"), "internal") {
			t.Errorf("it imports %s", path)
		}
	}
}

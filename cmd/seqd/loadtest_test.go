package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
	"github.com/seqd/seqd/loadtest/chaos"
)

func TestLoadtestRefusesWrongUsage(t *testing.T) {
	for args, want := range map[string]string{
		"--callers 0":                                  "callers must be",
		"--workload bursty":                            "one of uniform",
		"--workload room --batch 20 --keys 10":         "a room of 20",
		"--chaos --addr 127.0.0.1:1":                   "leave out --addr",
		"--chaos --store redis://:hunter2@127.0.0.1:1": "leave out --store",
		"--chaos --peer redis://127.0.0.1:1":           "leave out --peer",
		"--nodes 0":                                    "--nodes must be",
		"--nodes 2 --addr 127.0.0.1:1":                 "only one of them",
		"--addr redis://:hunter2@127.0.0.1:1":          "HOST:PORT",
		"--peer redis://:hunter2%zz@127.0.0.1:1":       "percent-encode",
	} {
		var out bytes.Buffer
		root := newRootCommand()
		root.SetOut(&out)
		root.SetErr(&out)
		code := execute(t.Context(), root, strings.Fields("loadtest "+args))
		if code != exitUsage || !strings.Contains(out.String(), want) || strings.Contains(out.String(), "hunter2") {
			t.Errorf("%s: exit %d, want 2 and %q in\n%s", args, code, want, &out)
		}
	}
}

// The command starts copies of its own program, so this test needs the real one.
func TestLoadtestStartsItsOwnCluster(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "seqd")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := func(t *testing.T, args ...string) (stdout []byte) {
		t.Helper()
		var stderr bytes.Buffer
		temp := t.TempDir()
		cmd := exec.CommandContext(t.Context(), binary, append(strings.Fields("loadtest --keys 2000 --callers 8 --warmup 10ms --duration 300ms"), args...)...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "TMPDIR="+temp), &stderr
		stdout, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v\n%s%s", err, stdout, &stderr)
		}
		if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
			t.Errorf("it left %v behind: %v", left, err)
		}
		return stdout
	}

	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		if out := string(run(t, "--workload", "room")); !strings.Contains(out, "batch 100") || !strings.Contains(out, "Every ID was checked") {
			t.Errorf("got\n%s", out)
		}
	})

	t.Run("several nodes", func(t *testing.T) {
		t.Parallel()
		testenv.DefaultBuild(t)
		var report struct{ Seqd struct{ Address string } }
		if out := run(t, "--nodes", "2", "--json"); json.Unmarshal(out, &report) != nil || strings.Count(report.Seqd.Address, ",") != 1 {
			t.Errorf("want two addresses in %s", out)
		}
	})

	t.Run("chaos", func(t *testing.T) {
		t.Parallel()
		testenv.DefaultBuild(t)
		// This seed begins with the flush, and the duration leaves time for nothing else.
		out := run(t, "--chaos", "--seed", "2", "--rate", "500", "--json")
		var got chaos.Report
		if err := json.Unmarshal(out, &got); err != nil || len(got.Events) != 1 || got.Events[0].Kind != "flush-redis" {
			t.Fatalf("got %v and %s", err, out)
		}
		flush := got.Events[0]
		if got.Seqd.Violations != 0 || got.Seqd.Jumps != 0 || !flush.Seqd.Resumed || got.Peer.Violations == 0 || flush.Peer.WentBack == 0 {
			t.Errorf("want seqd to go on with no jump, and Redis INCR to repeat IDs; got %s", out)
		}
	})

	t.Run("a given store and a peer", func(t *testing.T) {
		t.Parallel()
		redis := testenv.StartRedis(t)
		out := run(t, "--store", redis.URL(), "--peer", redis.URL(), "--json")
		type side struct {
			Rate float64 `json:"ids_per_second"`
			P99  float64 `json:"p99_us"`
		}
		var got struct {
			Violations *int
			Seqd, Peer side
		}
		if err := json.Unmarshal(out, &got); err != nil || got.Violations == nil || *got.Violations != 0 || min(got.Seqd.Rate, got.Seqd.P99, got.Peer.Rate, got.Peer.P99) <= 0 {
			t.Errorf("got %v and %s", err, out)
		}
		// The usual namespace may be a real cluster's.
		if keys := redis.Client().Keys(t.Context(), "*").Val(); len(keys) != 1 || !strings.Contains(keys[0], "{loadtest-") {
			t.Errorf("the store holds %v, want only a namespace of the run's own", keys)
		}
	})
}

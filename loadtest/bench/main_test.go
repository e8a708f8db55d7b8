package main

import (
	"encoding/xml"
	"flag"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/seqd/seqd/internal/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for servers.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestEveryKindOfRowIsMeasured(t *testing.T) {
	testenv.DefaultBuild(t)
	binary := filepath.Join(t.TempDir(), "seqd")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../cmd/seqd").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for args, wants := range map[string][]string{
		"--only callers-64,memory,store,restart --memory-keys 5000 --warmup 0s --duration 200ms --rounds 2": {
			"| 64 callers", "| resident memory at 5,000 keys", "| Redis store", "| embedded store", "after a clean stop", "after `kill -9`",
		},
		"--only best-redis,pipelining,redis-port,import,scale --scale-keys 10000 --warmup 0s --duration 100ms --rounds 1": {
			"against the best depth", "auto-pipelining", "| cold start, both", "| Redis port, 1 caller", "of 10,000 rows", "memory at 10,000 keys",
		},
		"--only holds,fan-out,generate --keys 5000 --warmup 0s --duration 200ms --rounds 1":             {"| take and commit", "plain `Next`: ", "| a room of 5,000", "| snowflakes"},
		"--only standby,rebuild --scale-keys 10000 --rate 2000 --warmup 0s --duration 100ms --rounds 1": {"3 nodes without", "WAIT 1", "standbys for 3,000 keys"},
		"--only push --duration 50ms --rounds 1":                                                        {"hears of a commit", "hears of an expiry", "2,000 watched keys"},
		"--only typescript,java --clients nowhere":                                                      {"| TypeScript client", "| Java client", "skipped: not built"},
		"--cluster --only kill --rate 500":                                                              {"its keys served after", "other keys: 0 errors"},
		"--cluster --only failover --rate 500":                                                          {"| `FAILOVER` to a replica"},
		"--cluster --only traffic-3 --window 500ms":                                                     {"3 nodes, idle", "3 nodes, 100,000 IDs/s"},
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			var stdout, stderr strings.Builder
			if code := run(t.Context(), append([]string{"--keys", "2000", "--seqd", binary}, strings.Fields(args)...), &stdout, &stderr); code != 0 {
				t.Fatalf("exit %d\n%s%s", code, &stdout, &stderr)
			}
			for _, want := range wants {
				if !strings.Contains(stdout.String(), want) {
					t.Errorf("no %q in\n%s", want, &stdout)
				}
			}
		})
	}
}

func TestATargetIsMetOnlyInFull(t *testing.T) {
	for _, tc := range []struct {
		speedup, p99 float64
		errors       int64
		keys         int
		want         string
	}{
		{12, 0.19, 0, targetKeys, "yes"},
		{11.9, 0.19, 0, targetKeys, "**no**"},
		{12, 0.2, 0, targetKeys, "**no**"},
		{12, 0.19, 1, targetKeys, "**no**"},
		{12, 0.19, 0, 1000, "other size"},
	} {
		round := func(speed, p99 float64) sample { return sample{rate: speed, p99: time.Duration(p99 * 1000)} }
		// The best and the worst round must not count.
		seqd := &side{rounds: []sample{round(99, 0.01), round(1, 9), round(tc.speedup, tc.p99)}}
		redis := &side{rounds: []sample{round(1, 1), round(1, 1), round(1, 1)}}
		redis.rounds[0].errors = tc.errors
		got := goal{speedup: 12, p99: 0.2}.row("", seqd, redis, tc.keys == targetKeys)
		if got.met != tc.want {
			t.Errorf("%+v: got %q", tc, got.met)
		}
	}
}

func TestWrongUsage(t *testing.T) {
	for _, args := range []string{"--only speed", "--memory-keys 900000000", "--duration 0s", "memory", "--rounds 0", "--cluster --only memory"} {
		if code := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); code != 2 {
			t.Errorf("%s: exit %d, want 2", args, code)
		}
	}
}

func TestPlotHasABarForEachRatio(t *testing.T) {
	var svg struct {
		Rects []struct {
			X     float64 `xml:"x,attr"`
			Width string  `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(plot([]row{{what: "a <b>", speedup: 4}, {what: "memory"}, {what: "c", speedup: 0.5}})), &svg); err != nil {
		t.Fatal(err)
	}
	if bars := svg.Rects[1:]; len(bars) != 2 || bars[0].Width != "108.0" || bars[1].Width != "54.0" || bars[1].X != bars[0].X-54 {
		t.Errorf("got the bars %+v", bars)
	}
}

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/seqd/seqd/internal/testenv"
)

func TestUpgradeFromTheReleaseFailsNoCallAndMakesNoJump(t *testing.T) {
	released := releasedBinary(t)
	t.Parallel()
	c := startReleasedCluster(t, released, 3, longLease)
	c.requireNoJump()
	stopReleasedLoad := c.startReleasedLoad(released)
	load := c.load(c.client)

	for _, m := range c.nodes {
		before := m.status().GetVersion()
		m.restartAs(binary)
		if after := m.status().GetVersion(); before != releasedCommit || after == releasedCommit {
			t.Fatalf("the node went from version %q to %q", before, after)
		}
		c.settle(c.nodes...)
		m.awaitEvent("joined", m.advertised())
		requirePhrases(t, seqd(t, "explain", c.quiet[0], "--addr", m.Addr()).succeeds(), "No event on record has moved it")
		load.awaitProgress()
		c.requireNoJump()
	}
	load.stopWithoutFailures()
	stopReleasedLoad()
}

// startReleasedLoad puts the released Go client under load, through the released `seqd loadtest`, which
// checks the order of its IDs. stop fails the test if any call failed.
func (c *cluster) startReleasedLoad(released string) (stop func()) {
	t := c.t
	t.Helper()
	const keys = 200
	var stdout, stderr bytes.Buffer
	cmd := releasedCommand(t, released, "loadtest", "--json", "--addr="+c.advertised(), fmt.Sprint("--keys=", keys),
		"--callers=8", "--rate=200", "--warmup=1ms", "--duration=1h")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	testenv.Eventually(t, "the released client has made its keys", func() bool {
		var made int64
		for _, m := range c.nodes {
			made += m.status().GetKeys()
		}
		return made >= keys
	})

	return func() {
		t.Helper()
		must(t, cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait() // A run that is cut short exits with 1, and still reports.
		var report struct {
			Seqd struct {
				IDs, Errors, Violations, Jumps int64
				Slowest                        float64 `json:"max_us"`
			}
		}
		err := json.Unmarshal(stdout.Bytes(), &report)
		ranThroughout := strings.Contains(stderr.String(), "the run was cut short")
		if got := report.Seqd; err != nil || !ranThroughout || got.IDs == 0 || got.Errors > 0 || got.Violations > 0 {
			t.Errorf("the released client's load (%v):\n%s%s", err, &stdout, &stderr)
		}
		t.Logf("the released client: %+v", report.Seqd)
	}
}

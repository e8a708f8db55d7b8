package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/seqd/seqd/internal/local"
	"github.com/seqd/seqd/internal/testenv"
)

// releasedCommit is the release that today's code must share a cluster with. .ci/run reads this line.
const releasedCommit = "ec2da16bf9440d181f8e1c82a75b4ad27df15f39"

// releasedBinary returns the path of the released seqd. Call it before t.Parallel: the first call
// compiles, which would starve the nodes of other tests.
//
// It skips the test even under SEQD_TEST_STRICT, since no installation gives an archive its history.
func releasedBinary(t *testing.T) string {
	t.Helper()
	if err := exec.CommandContext(t.Context(), "git", "cat-file", "-e", releasedCommit+"^{commit}").Run(); err != nil {
		t.Skipf("git cannot find the released commit in this checkout (%v); run: git fetch origin %s", err, releasedCommit)
	}
	path, err := buildReleased()
	must(t, err)
	return path
}

var buildReleased = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(filepath.Dir(binary), "released")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	archive, released := filepath.Join(dir, "source.tar"), filepath.Join(dir, "seqd")
	for _, argv := range [][]string{
		{"git", "-C", "..", "archive", "-o", archive, releasedCommit},
		{"tar", "-C", dir, "-xf", archive},
		// With -trimpath the build cache serves every run, whatever the temporary folder is.
		{"go", "-C", dir, "build", "-race=false", "-buildvcs=false", "-trimpath", "-ldflags=-s -w -X main.release=" + releasedCommit, "-o", released, "./cmd/seqd"},
	} {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0")
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, output)
		}
	}
	return released, nil
})

// startReleasedCluster is startCluster with a store and nodes of the released binary. A later join
// adds a node of today's.
func startReleasedCluster(t *testing.T, released string, size int, flags ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, redis: startEmptyRedis(t), history: newHistory(t)}
	create := releasedCommand(t, released, "init", c.redis.flag(), clusterUsers)
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("the released seqd init: %v\n%s", err, output)
	}
	for range size {
		addr := testenv.FreeAddr(t)
		link, store := c.redis.behindProxy(t)
		m := &member{link: link, front: startProxy(t, addr)}
		own := slices.Concat([]string{store, "--advertise=" + m.front.addr()}, flags)
		m.node = startNodeWith(t, local.Config{Binary: released, Addr: addr, ServeArgs: own})
		m.raw = newRawCaller(c.history, m.node)
		c.nodes = append(c.nodes, m)
	}
	c.connect(clusterGroups)
	return c
}

// advertised returns the nodes' addresses as --addr takes them.
func (c *cluster) advertised() string {
	var addrs []string
	for _, m := range c.nodes {
		addrs = append(addrs, m.advertised())
	}
	return strings.Join(addrs, ",")
}

func releasedCommand(t *testing.T, released string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), released, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SEQD_") })
	testenv.DieWithTest(cmd)
	return cmd
}

// restartAs stops the node, and starts another binary with the same address, folder and flags.
func (n *node) restartAs(program string) {
	n.t.Helper()
	n.stop()
	n.SetBinary(program)
	n.start()
}

package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// patience bounds every wait for something that must happen. It is long because it only matters
// when a test fails, and a busy machine must not fail one.
const patience = 60 * time.Second

// binary is the seqd under test. It has the race detector whenever the tests do.
var binary string

func TestMain(m *testing.M) {
	// These tests mostly wait, so the default of one for each core is too few. -parallel still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	// A program with the race detector otherwise sleeps for a second as it exits.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "seqd-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "seqd")
	build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", raceEnabled), "-o", binary, "../cmd/seqd")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build seqd: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// go test reuses a result until a file that the tests looked at changes, and it cannot see what the
// build in TestMain read. Without this, a change to the server alone would pass from the cache.
//
// It also ignores files outside this module, which it tells by how their absolute path begins. So
// the paths here go through this folder, and are not cleaned.
func TestCachedResultDependsOnTheServersSource(t *testing.T) {
	here, err := os.Getwd()
	must(t, err)
	repository := os.DirFS(here + "/..")
	err = fs.WalkDir(repository, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "node_modules", "seqd-data", "chat-data"}, entry.Name()) {
			return fs.SkipDir
		}
		// Opening a folder, as the walk does, records the size and time of each file in it.
		return err
	})
	must(t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

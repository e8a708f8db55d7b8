// Package testenv gives tests real servers on loopback, and decides what happens when a program
// they need is not installed.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Need returns the path of a program on PATH, or skips the test as Missing does.
func Need(t testing.TB, program, howToInstall string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program, howToInstall)
	}
	return path
}

// Missing skips the test for want of a program, or fails it when SEQD_TEST_STRICT is 1.
// It adds a line to the file named by SEQD_TEST_SKIPS, from which a run can list what it left out.
func Missing(t testing.TB, program, howToInstall string) {
	t.Helper()
	line := program + ": " + howToInstall
	if path := os.Getenv("SEQD_TEST_SKIPS"); path != "" {
		if err := appendLine(path, line); err != nil {
			t.Errorf("cannot record a skip in SEQD_TEST_SKIPS: %v", err)
		}
	}
	if os.Getenv("SEQD_TEST_STRICT") == "1" {
		t.Fatalf("SEQD_TEST_STRICT=1 allows no skip, and this test needs %s", line)
	}
	t.Skipf("needs %s", line)
}

func appendLine(path, line string) error {
	f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = fmt.Fprintln(f, line)
	return err
}

// ExtraRedisServers returns the server binaries listed in SEQD_TEST_REDIS_SERVERS, or skips the test.
func ExtraRedisServers(t testing.TB) []string {
	t.Helper()
	return listed(t, "SEQD_TEST_REDIS_SERVERS", "other Redis builds", "Redis 8 and Valkey")
}

// listed returns the programs that a variable names, or skips the test.
func listed(t testing.TB, variable, what, install string) []string {
	t.Helper()
	how := "install " + install + ", and list the server binaries in " + variable + ", separated by colons"
	programs := filepath.SplitList(os.Getenv(variable))
	if len(programs) == 0 {
		Missing(t, what, how)
	}
	for i, program := range programs {
		programs[i] = Need(t, program, how)
	}
	return programs
}

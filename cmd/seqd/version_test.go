package main

import (
	"strings"
	"testing"
)

func TestVersionFlagPrintsOneLineWhateverElseIsGiven(t *testing.T) {
	t.Setenv("SEQD_CONFIG", "missing.yaml")
	for _, args := range []string{"--version", "-v", "--json --version", "--version nonsense"} {
		var stdout, stderr strings.Builder
		root := newRootCommand()
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		code := execute(t.Context(), root, strings.Fields(args))
		if want := "seqd " + version() + "\n"; code != 0 || stdout.String() != want || stderr.Len() > 0 {
			t.Errorf("seqd %s: exit code %d, stdout %q and stderr %q; want 0 and only %q", args, code, &stdout, &stderr, want)
		}
	}
}

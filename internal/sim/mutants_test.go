package sim

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutate = flag.String("mutate", "", "remove each of these rules in turn, and expect a promise to break: all, or a few")

// A mutant is the source with one rule taken out.
type mutant struct {
	rule, file, old, new string
	// again is in how many further places old stands.
	again int
	// breaks is the promise that must fail, if not order. by is the schedule that shows it, if seeds do not.
	breaks promise
	by     string
	// few marks those that CI runs.
	few bool
}

// Without -mutate this only checks that each mutant still fits the source.
func TestEveryRuleIsMissedWhenRemoved(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.rule, func(t *testing.T) {
			source, err := os.ReadFile(m.path())
			if n := strings.Count(string(source), m.old); err != nil || n != 1+m.again {
				t.Fatalf("%s has %q %d times: %v", m.file, m.old, n, err)
			}
			if m.by != "" && schedules()[m.by] == nil {
				t.Fatalf("there is no schedule %q", m.by)
			}
			if *mutate == "all" || *mutate == "few" && m.few {
				m.expectFailure(t, strings.ReplaceAll(string(source), m.old, m.new))
			}
		})
	}
}

func (m mutant) path() string { return filepath.Join("..", m.file) }

func (m mutant) expectFailure(t *testing.T, source string) {
	t.Helper()
	changed, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
	original, _ := filepath.Abs(m.path())
	replace, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: changed}})
	if os.WriteFile(changed, []byte(source), 0o600) != nil || os.WriteFile(overlay, replace, 0o600) != nil {
		t.Fatal("cannot write the overlay")
	}
	breaks, tests := string(cmp.Or(m.breaks, order)), "TestSeeds"
	if m.by != "" {
		tests = "TestSchedules/^" + strings.ReplaceAll(m.by, " ", "_") + "$"
	}
	out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, ".", "-run", tests, "-seeds", "5000", "-promise", breaks).CombinedOutput()
	// A panic, or a failure to compile, shows nothing about the checks.
	caught := regexp.MustCompile(`(seed \d+ )?at \S+ broken promise of ` + breaks + `.*`).Find(out)
	if caught == nil {
		t.Fatalf("the promise of %s held:\n%s", breaks, out)
	}
	t.Logf("%s", caught)
}

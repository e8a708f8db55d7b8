package local

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestPauseReturnsOnceTheProcessHasStopped(t *testing.T) {
	p := shell(t, "exec sleep 60")
	for _, step := range []func() error{p.Pause, p.Pause, p.Resume, p.Pause} {
		if err := step(); err != nil {
			t.Fatal(err)
		}
	}
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID())); err != nil || !strings.Contains(string(stat), ") T ") {
		t.Errorf("got %q and %v", stat, err)
	}
}

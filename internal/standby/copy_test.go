package standby

import (
	"errors"
	"testing"
	"time"
)

type switchedLease struct{ runs bool }

func (l *switchedLease) Check() (time.Duration, bool) { return 0, l.runs }

func TestACopyAcknowledgesOnlyUnderItsLease(t *testing.T) {
	lease := &switchedLease{runs: true}
	c := NewCopy(Hello{}, Host{Lease: lease, Groups: 1, Grown: func(int64) Room { return Room{} }, Wake: func() {}})
	entries := []byte{8, 0, 0, 0} // drop group 0
	if _, err := c.Apply(entries); err != nil {
		t.Fatal(err)
	}
	lease.runs = false
	if _, err := c.Apply(nil); err != nil {
		t.Fatalf("a frame on which no answer waits: %v", err)
	}
	if _, err := c.Apply(entries); !errors.Is(err, errNoLease) {
		t.Fatalf("with no lease: %v", err)
	}
	lease.runs = true
	if _, err := c.Apply(entries); !errors.Is(err, errSealed) {
		t.Fatalf("with the lease back: %v", err)
	}
}

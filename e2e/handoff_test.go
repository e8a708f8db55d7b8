package e2e

import (
	"slices"
	"testing"
)

func TestJoinLeaveAndRollingRestartFailNoCallAndMakeNoJump(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, longLease)
	c.requireNoJump()
	routed := c.load(c.client)
	// A raw caller cannot go elsewhere, so each is taken off its node first, as a load balancer would do.
	direct := map[*member]*load{}
	for _, m := range c.nodes {
		direct[m] = c.load(m.raw)
	}
	joined := c.join(longLease)
	direct[joined] = c.load(joined.raw)
	c.settle(c.nodes...)

	for _, m := range c.nodes {
		direct[m].stopWithoutFailures()
		m.stop()
		m.start()
		direct[m] = c.load(newRawCaller(c.history, m.node))
	}
	c.settle(c.nodes...)

	leaver := c.owner(0)
	direct[leaver].stopWithoutFailures()
	leaver.stop()
	c.settle(c.without(leaver)...)
	routed.awaitProgress()
	routed.stopWithoutFailures()
	for _, l := range direct {
		l.stopWithoutFailures()
	}
	c.requireNoJump()
	c.history.requireNoGaps(t)
}

func TestStoppingAndStartingEveryNodeMakesNoJump(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, longLease)
	c.requireNoJump()
	load := c.load(c.doors()...)
	for _, stop := range []func(){
		func() { c.together(func(m *member) error { return m.Stop(t.Context()) }) },
		func() {
			for _, m := range c.nodes {
				m.stop()
			}
		},
	} {
		stop()
		c.together(func(m *member) error { return m.Start(t.Context()) })
		c.settle(c.nodes...)
		load.awaitProgress()
		c.requireNoJump()
	}
}

// Group 0 is used at each stop on its way, so counters kept from an earlier stop would repeat an ID.
func TestGroupThatComesBackUsesNoOldCounter(t *testing.T) {
	t.Parallel()
	for name, crashes := range map[string]bool{"by handoff": false, "after a crash": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lease := longLease
			if crashes {
				lease = "--lease=2s"
			}
			c := startCluster(t, 3, lease)
			load, home := c.load(c.doors()...), c.owner(0)
			arrive := func(wantJump bool, serving ...*member) {
				t.Helper()
				c.settle(serving...)
				load.awaitProgress()
				if jumped := slices.Contains(c.takeQuiet(), 0); jumped != wantJump && (wantJump || !crashes) {
					t.Fatalf("the key jumped: %v, want %v", jumped, wantJump)
				}
			}
			arrive(false, c.nodes...)
			// The second round returns the group to a process that has held it before.
			for range 2 {
				if crashes {
					home.Kill()
				} else {
					home.stop()
				}
				arrive(crashes, c.without(home)...)
				home.start()
				arrive(false, c.nodes...)
			}
		})
	}
}

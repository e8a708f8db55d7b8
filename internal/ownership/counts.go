package ownership

import "sync/atomic"

// Counts are what has happened to groups on this node, through all its sessions.
type Counts struct {
	// Given groups were closed for a handoff. Received ones were opened with the counters of one, and
	// FailedHandoffs without them.
	Given, Received, FailedHandoffs atomic.Int64
	// Takeovers were claimed from an owner that never released them, without their counters. Promotions
	// were claimed by this node as their standby.
	Takeovers, Promotions atomic.Int64
	// These are here now, with a standby and without. There are none unless Config.Standby is set.
	Protected   atomic.Int64
	unprotected atomic.Pointer[[]uint32]
	// Abandoned are those whose counters a drain could neither pass on nor save.
	Abandoned         atomic.Int64
	Raises, Evictions atomic.Int64
}

// Counts returns the live counts, which the caller only reads.
func (o *Owner) Counts() *Counts { return &o.counts }

// UnprotectedGroups names the groups here that have no standby. The caller only reads them.
func (c *Counts) UnprotectedGroups() []uint32 {
	if groups := c.unprotected.Load(); groups != nil {
		return *groups
	}
	return nil
}

package store

import (
	"errors"
	"sync/atomic"
	"time"
)

// Tally counts a node's reads or its writes, for status and for metrics.
type Tally struct {
	OK, Conflicts, Failed atomic.Int64
	// Timed, if set before the first call, is told how long each took.
	Timed func(time.Duration)
}

// Count adds a call that has just ended.
func (t *Tally) Count(began time.Time, err error) {
	switch {
	case err == nil:
		t.OK.Add(1)
	case errors.As(err, new(*ConflictError)):
		t.Conflicts.Add(1)
	default:
		t.Failed.Add(1)
	}
	if t.Timed != nil {
		t.Timed(time.Since(began))
	}
}

// Calls is the count of all, however they ended.
func (t *Tally) Calls() int64 { return t.OK.Load() + t.Conflicts.Load() + t.Failed.Load() }

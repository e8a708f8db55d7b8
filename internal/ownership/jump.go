package ownership

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/seqd/seqd/allocator"
)

// Cause is why keys jumped.
type Cause string

// The causes of a jump.
const (
	Recovery    Cause = "the store lost writes, so they resume from the floor"
	Crash       Cause = "their owner stopped without handing them over"
	PullFailed  Cause = "their counters could not be pulled from their last owner"
	FileMissing Cause = "their saved counters did not come back within --counters-wait"
	Evicted     Cause = "their counters were dropped at --max-memory"
	Advanced    Cause = "a caller advanced some of their keys"
)

// Jump is keys of one group moving up, past IDs that were never issued.
type Jump struct {
	Group int
	Cause Cause
	// Owner is the identity that had the group's counters, if that was another session.
	Owner string
	// From is where the lowest key stood. If the counters were another session's, that is unknown, and
	// From is the ceiling that was stored over them.
	From, To int64
	// Key is as in allocator.Jump.
	Key uint64
}

// A jumpLog gives every jump a log line. Those of one step share a line if they have one story, so that
// a takeover of thousands of groups, or an import, does not flood the log.
type jumpLog struct {
	log      *slog.Logger
	observer func(Jump)

	mu      sync.Mutex
	pending map[story]*jumps
}

type story struct {
	cause Cause
	owner string
}

type jumps struct {
	groups   map[int]bool
	from, to span
}

type span struct{ low, high int64 }

func (s span) with(n int64) span { return span{min(s.low, n), max(s.high, n)} }

func (s span) String() string {
	if s.low == s.high {
		return strconv.FormatInt(s.low, 10)
	}
	return fmt.Sprint(s.low, "-", s.high)
}

func (l *jumpLog) noteLocal(j allocator.Jump) {
	cause := Advanced
	if j.Evicted {
		cause = Evicted
	}
	l.note(Jump{Group: j.Group, Cause: cause, From: j.From, To: j.To, Key: j.Key})
}

func (l *jumpLog) note(j Jump) {
	if l.observer != nil {
		l.observer(j)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending == nil {
		l.pending = map[story]*jumps{}
	}
	same := l.pending[story{j.Cause, j.Owner}]
	if same == nil {
		same = &jumps{groups: map[int]bool{}, from: span{j.From, j.From}, to: span{j.To, j.To}}
		l.pending[story{j.Cause, j.Owner}] = same
	}
	same.groups[j.Group], same.from, same.to = true, same.from.with(j.From), same.to.with(j.To)
}

func (l *jumpLog) flush() {
	l.mu.Lock()
	pending := l.pending
	l.pending = nil
	l.mu.Unlock()
	if pending == nil {
		return
	}
	byStory := func(a, b story) int { return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(a.owner, b.owner)) }
	for _, s := range slices.SortedFunc(maps.Keys(pending), byStory) {
		j := pending[s]
		from, write := j.from.String(), l.log.Warn
		switch {
		case s.cause == Advanced:
			write = l.log.Info
		case s.cause == Recovery:
			from = "IDs of an earlier era"
		case s.cause == Crash && s.owner == "":
			from = fmt.Sprint("counters up to ", j.from.high)
		case s.owner != "":
			from = fmt.Sprintf("counters up to %d on node %s", j.from.high, s.owner)
		}
		write("keys jump", "groups", Runs(slices.Sorted(maps.Keys(j.groups))), "from", from, "to", j.to.String(), "why", string(s.cause))
	}
}

// Runs writes rising numbers as "1,4-7,9".
func Runs(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		parts, numbers = append(parts, span{int64(numbers[0]), int64(numbers[n-1])}.String()), numbers[n:]
	}
	return strings.Join(parts, ",")
}

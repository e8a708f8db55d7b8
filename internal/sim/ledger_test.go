package sim

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

// A ledger is what any node has answered for one key. An answer takes no time, so each must respect all
// before it: the strictest reading of the Order and Max promises.
type ledger struct {
	// told is the highest ID issued, reported as max or advanced to.
	told int64
	// settled is the highest that any reader was told.
	settled int64
	// burned are IDs at which the key may stand although no caller has heard of them.
	burned []int64
}

func (l *ledger) burn(id int64) {
	l.burned = append(slices.DeleteFunc(slices.Clone(l.burned), func(old int64) bool { return old <= l.told }), id)
}

func (l *ledger) mayStandAt(id int64) bool { return id == l.told || slices.Contains(l.burned, id) }

var errUnmarked = errors.New("and did not call it a jump")

func (l *ledger) issued(first, count int64, jumped bool) (err error) {
	switch {
	case first <= l.told:
		return fmt.Errorf("issued %d after %d", first, l.told)
	case first+count > 1<<53:
		return fmt.Errorf("issued %d, which is too large", first)
	case !jumped && !l.mayStandAt(first-1):
		err = fmt.Errorf("issued %d after %d, %w", first, l.told, errUnmarked)
	}
	l.told = first + count - 1
	return err
}

func (l *ledger) synced(highest, settled int64, exact bool) error {
	if settled < l.settled || settled > highest {
		return fmt.Errorf("settled is %d after %d, with max %d", settled, l.settled, highest)
	}
	l.settled = settled
	if highest < l.told || exact && !l.mayStandAt(highest) {
		return fmt.Errorf("max is %d (exact: %v) after %d", highest, exact, l.told)
	}
	l.told = highest
	return nil
}

func TestTheLedgerRejectsBadHistories(t *testing.T) {
	for name, next := range map[string]func(*ledger) error{
		"a repeat":            func(l *ledger) error { return l.issued(7, 1, true) },
		"an unmarked jump":    func(l *ledger) error { return l.issued(9, 1, false) },
		"a gap past a burn":   func(l *ledger) error { l.burn(8); return l.issued(10, 1, false) },
		"too large":           func(l *ledger) error { return l.issued(1<<53, 1, true) },
		"a low max":           func(l *ledger) error { return l.synced(6, 0, false) },
		"a bound called true": func(l *ledger) error { return l.synced(9, 0, true) },
		"a fall of settled":   func(l *ledger) error { _ = l.synced(7, 7, true); return l.synced(7, 6, true) },
		"an ID below max":     func(l *ledger) error { _ = l.synced(20, 0, false); return l.issued(15, 1, true) },
	} {
		var l ledger
		if err := l.issued(1, 7, false); err != nil {
			t.Fatal(err)
		}
		if next(&l) == nil {
			t.Errorf("%s passed", name)
		}
	}
}

package allocator

import (
	"slices"
	"testing"
)

func TestHeatCountsTheKeysOfOpenGroups(t *testing.T) {
	const groups, closed = 3 * maxStripes, 5
	r := newRig(t, groups, 1000, 1<<30)
	r.Close(closed)
	want := make([]uint32, groups)
	for _, op := range []Op{Next, Sync} {
		hashes := randomHashes(5000)
		r.Do(&Batch{Op: op, Hashes: hashes, Count: 2}, &r.result)
		for _, hash := range hashes {
			if index, _ := r.cfg.Table.Locate(hash); index != closed {
				want[index]++
			}
		}
	}
	if got := r.Heat(); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

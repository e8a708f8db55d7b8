package service

import "testing"

func TestARangeNeverSpansAnotherNodesIDs(t *testing.T) {
	for want, ids := range map[Range][]int64{{3, 7, 2}: {3, 5, 7}, {21, 23, 2}: {3, 5, 21, 23}, {9, 9, 2}: {3, 9}, {1, 1, 2}: {1}} {
		if got := lastRange(ids, 2); got != want {
			t.Errorf("%v gave %v, want %v", ids, got, want)
		}
	}
}

package events

import (
	"slices"

	"github.com/seqd/seqd/router"
)

// A groupSet has a bit for each group, low bits first.
type groupSet []byte

func allGroups(n int) (s groupSet) {
	for g := range n {
		s = s.with(g)
	}
	return s
}

func (s groupSet) has(g int) bool { return g/8 < len(s) && s[g/8]>>(g%8)&1 != 0 }

// with may change s, as append does.
func (s groupSet) with(g int) groupSet {
	if missing := g/8 + 1 - len(s); missing > 0 {
		s = append(s, make(groupSet, missing)...)
	}
	s[g/8] |= 1 << (g % 8)
	return s
}

func (s groupSet) union(other groupSet) groupSet {
	if len(s) < len(other) {
		s, other = other, s
	}
	both := slices.Clone(s)
	for i, bits := range other {
		both[i] |= bits
	}
	return both
}

func (s groupSet) list() (groups []int) {
	for g := range len(s) * 8 {
		if s.has(g) {
			groups = append(groups, g)
		}
	}
	return groups
}

func (s groupSet) sound() bool { return len(s) <= (router.MaxGroups+7)/8 }

package router

import (
	"slices"

	"github.com/buraksezer/consistent"
	"github.com/cespare/xxhash/v2"
)

// Place says which of the named nodes should own each group. The order of the names and any repeats
// among them make no difference. With no nodes, every group gets the empty name.
func Place(groups int, nodes []string) []string {
	placed := make([]string, groups)
	nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
	switch len(nodes) {
	case 0:
		return placed
	case 1:
		return slices.Repeat(nodes, groups)
	}
	// A few groups gain nothing from a fine ring, and the build is quadratic in its size.
	virtual := min(max(groups/8, 4), 64)
	for g, owner := range distribute(groups, nodes, virtual, 1.1) {
		placed[g] = nodes[owner]
	}
	return placed
}

// distribute builds a ring once and flattens it, because the library locks on every lookup. It
// returns each partition's position in names, which must be distinct.
func distribute(partitions int, names []string, virtual int, load float64) []int {
	members := make([]consistent.Member, len(names))
	for i, name := range names {
		members[i] = member{name, i}
	}
	ring := consistent.New(members, consistent.Config{
		Hasher:            hasher{},
		PartitionCount:    partitions,
		ReplicationFactor: virtual,
		Load:              load,
	})
	owners := make([]int, partitions)
	for p := range owners {
		m, _ := ring.GetPartitionOwner(p).(member)
		owners[p] = m.index
	}
	return owners
}

type member struct {
	name  string
	index int
}

func (m member) String() string { return m.name }

type hasher struct{}

func (hasher) Sum64(data []byte) uint64 { return xxhash.Sum64(data) }

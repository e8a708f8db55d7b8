package router

import (
	"fmt"
	"slices"
	"testing"
)

func mustTable(t *testing.T, groups int) *Table {
	t.Helper()
	table, err := NewTable(groups)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestHashIsXXH64(t *testing.T) {
	if got := Hash("a"); got != 0xd24ec4f1a98c6e5b {
		t.Fatalf("Hash(a) = %x", got)
	}
}

func TestTableBoundsLoadAndKeepsHashesApart(t *testing.T) {
	for _, groups := range []int{1, 2, 7, 1000} {
		table := mustTable(t, groups)
		sizes := make([]int, groups)
		for slot := range uint64(Slots) {
			g, key := table.Locate(0xabc<<16 | slot)
			if want := 0xabc<<16 | uint64(sizes[g]); key != want {
				t.Fatalf("%d groups, slot %d: key %x, want %x", groups, slot, key, want)
			}
			sizes[g]++
		}
		if most := slices.Max(sizes); most > Slots*105/100/groups+1 || slices.Min(sizes) == 0 {
			t.Errorf("%d groups: sizes from %d to %d", groups, slices.Min(sizes), most)
		}
		back, err := DecodeTable(table.Encode())
		if err != nil || *back != *table {
			t.Errorf("%d groups: the table changed on its way through the store: %v", groups, err)
		}
	}
}

func TestBadTablesAreRefused(t *testing.T) {
	for _, groups := range []int{-1, 0, MaxGroups + 1} {
		if _, err := NewTable(groups); err == nil {
			t.Errorf("%d groups accepted", groups)
		}
	}
	good := mustTable(t, 7).Encode()
	for _, at := range []int{0, 1, 3, headerSize, len(good) - 1} {
		bad := slices.Clone(good)
		bad[at] ^= 1
		if _, err := DecodeTable(bad); err == nil {
			t.Errorf("a flipped bit in byte %d went unnoticed", at)
		}
		if _, err := DecodeTable(good[:at]); err == nil {
			t.Errorf("a cut at byte %d went unnoticed", at)
		}
	}
}

func addresses(n int) []string {
	nodes := make([]string, n)
	for i := range nodes {
		nodes[i] = fmt.Sprintf("node%d:7400", i)
	}
	return nodes
}

func TestPlaceMovesFewGroups(t *testing.T) {
	for _, n := range []int{1, 2, 3, 9, 29} {
		before, after := Place(1000, addresses(n)), Place(1000, addresses(n+1))
		moved, load := 0, map[string]int{}
		for g := range before {
			load[after[g]]++
			if before[g] != after[g] {
				moved++
			}
		}
		share := 1000 / (n + 1)
		t.Logf("%d to %d nodes: %d groups move, and an even share is %d", n, n+1, moved, share)
		if moved > share*3/2+50 {
			t.Errorf("%d to %d nodes: %d groups moved", n, n+1, moved)
		}
		for node, groups := range load {
			if groups > share*11/10+2 {
				t.Errorf("%s has %d groups", node, groups)
			}
		}
	}
}

func TestPlaceTakesAnyList(t *testing.T) {
	if a, b := Place(50, []string{"a", "b", "c"}), Place(50, []string{"c", "a", "b", "a"}); !slices.Equal(a, b) {
		t.Error("order or repeats changed the placement")
	}
	if got := Place(2, addresses(30)); got[0] == "" || got[1] == "" {
		t.Errorf("more nodes than groups: %q", got)
	}
	if got := Place(2, nil); !slices.Equal(got, []string{"", ""}) {
		t.Errorf("no nodes: %q", got)
	}
}

func TestGrowMovesOnlyWhatTheNewGroupsNeed(t *testing.T) {
	for _, sizes := range [][2]int{{1, 2}, {10, 10}, {10, 11}, {10, 1000}, {100, 200}, {1000, 1100}} {
		from, _ := NewTable(sizes[0])
		to, err := from.Grow(sizes[1])
		if err != nil {
			t.Fatal(err)
		}
		moved, load := 0, make([]int, sizes[1])
		for slot := range uint64(Slots) {
			was, _ := from.Locate(slot)
			now, _ := to.Locate(slot)
			if load[now]++; now != was {
				moved++
			}
			if now != was && now < sizes[0] {
				t.Fatalf("%v: slot %d went from group %d to the old group %d", sizes, slot, was, now)
			}
		}
		share := float64(Slots) / float64(sizes[1])
		need := share * float64(sizes[1]-sizes[0])
		t.Logf("%v: %d slots moved where %.0f must; the largest group has %.2f shares", sizes, moved, need, float64(slices.Max(load))/share)
		if float64(moved) > need*1.07 || float64(slices.Max(load)) > share*1.5 {
			t.Errorf("%v: too many slots moved, or too few", sizes)
		}
	}
	table, _ := NewTable(2)
	if _, err := table.Grow(1); err == nil {
		t.Error("a table shrank")
	}
}

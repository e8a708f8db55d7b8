package allocator

import (
	"math/bits"
	"runtime"
	"sync"

	"github.com/seqd/seqd/group"
	"github.com/seqd/seqd/router"
)

// A lock for each group would cost as much as answering a key, since a batch has few keys of any one. A
// lock for the node would keep it to one core. So groups share a few, and a batch takes each once a turn.
const minStripes, maxStripes = 16, 64

// A stripe is the groups whose index leaves one remainder. It has a cache line to itself.
type stripe struct {
	mu   sync.Mutex
	heat []uint32 // by the quotient
	_    [32]byte
}

// newStripes returns a power of two of them.
func newStripes(groups int) []stripe {
	n := min(max(1<<bits.Len(uint(2*runtime.GOMAXPROCS(0)-1)), minStripes), maxStripes)
	stripes := make([]stripe, n)
	for i := range stripes {
		stripes[i].heat = make([]uint32, (groups/n+16)&^15)
	}
	return stripes
}

// lock returns a group, and the lock that it has taken for it.
func (a *Allocator) lock(index int) (*ownedGroup, *sync.Mutex) {
	mu := &a.stripes[index%len(a.stripes)].mu
	mu.Lock()
	return &a.owned[index], mu
}

// lockAny locks one of a set of stripes, and waits only if all are taken. Batches that went through them
// in step would queue behind each other all the way.
func (a *Allocator) lockAny(set uint64) (index int) {
	for rest := set; rest != 0; rest &= rest - 1 {
		index = bits.TrailingZeros64(rest)
		if locked := a.stripes[index].mu.TryLock(); locked {
			return index
		}
	}
	a.stripes[index].mu.Lock()
	return index
}

// A sorter brings a batch's keys of each stripe together, and keeps their order.
type sorter struct {
	keys         []group.Key
	starts, ends [maxStripes]int32
}

// sort returns the set of stripes that occur.
func (s *sorter) sort(table *router.Table, hashes []uint64, stripes int) (set uint64) {
	mask := (stripes - 1) & (maxStripes - 1)
	s.keys = resize(s.keys, len(hashes))
	keys, ends := s.keys, &s.ends
	clear(ends[:stripes])
	for _, hash := range hashes {
		index, _ := table.Locate(hash)
		ends[index&mask]++
	}
	var start int32
	for i, n := range ends[:stripes] {
		if n > 0 {
			set |= 1 << i
		}
		s.starts[i], ends[i], start = start, start, start+n
	}
	for i, hash := range hashes {
		index, key := table.Locate(hash)
		keys[ends[index&mask]] = group.Key{Key: key, Group: int32(index), Position: int32(i)}
		ends[index&mask]++
	}
	return set
}

func (s *sorter) keysOf(stripe int) []group.Key { return s.keys[s.starts[stripe]:s.ends[stripe]] }

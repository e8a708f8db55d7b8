package group

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
	"unsafe"
)

func TestSizesThatTheAccountingAssumes(t *testing.T) {
	if b, tb := unsafe.Sizeof(bucket{}), unsafe.Sizeof(table{}); b != bucketBytes || tb != tableBytes {
		t.Fatalf("a bucket has %d bytes and a table %d", b, tb)
	}
}

// model is the group as a map.
type model struct {
	base, high, ceiling int64
	ids                 map[uint64]int64
	bound               map[uint64]bool
}

func (m *model) max(key uint64) (int64, bool) {
	if id, ok := m.ids[key]; ok {
		return id, !m.bound[key]
	}
	return m.base, m.base == 0
}

func (m *model) set(key uint64, id int64, bound bool) {
	m.ids[key], m.bound[key], m.high = id, bound, max(m.high, id)
}

func TestGroupAgreesWithAMap(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		base := []int64{0, 10_000, 1_800_000_000_000_000}[seed%3]
		g, m := New(base), &model{base, base, base, map[uint64]int64{}, map[uint64]bool{}}
		for step := range 10_000 {
			// Few tag bits at either end, so that halves of tags collide, and tag 0 occurs.
			key := r.Uint64N(20)<<58 | r.Uint64N(20)<<16 | r.Uint64N(3)*9
			last, exact := m.max(key)
			switch op := r.IntN(1000); {
			case op < 850:
				count := 1 + r.Int64N(1<<r.IntN(23))
				ids := []int64{0}
				var rest []Key
				if r.IntN(2) == 0 {
					rest = new(Warmer).NextEach([]*Group{g}, []Key{{Key: key}}, count, ids)
				}
				first, jumped, ok := ids[0], false, true
				if first == 0 || len(rest) > 0 {
					first, jumped, ok = g.Next(key, count)
				}
				if first != last+1 || ok != (last+count <= m.ceiling) || ok && jumped == exact {
					t.Fatalf("seed %d step %d: Next = %d %v %v after %d", seed, step, first, jumped, ok, last)
				}
				if ok {
					m.set(key, last+count, false)
				}
			case op < 950:
				id := last - 5 + r.Int64N(1<<r.IntN(48))
				if g.Advance(key, id) != (id <= m.ceiling) {
					t.Fatalf("seed %d step %d: Advance disagrees about the ceiling", seed, step)
				}
				if id > last && id <= m.ceiling {
					m.set(key, id, true)
				}
			case op < 995:
				m.ceiling += r.Int64N(1 << r.IntN(48))
				g.Raise(m.ceiling)
				g.Raise(m.ceiling - 1)
			case op < 999:
				var err error
				if g, err = Decode(g.Append(nil)); err != nil {
					t.Fatal(err)
				}
				g.Raise(m.ceiling)
			default:
				g.Evict()
				m.base = m.high
				clear(m.ids)
			}
			want, wantExact := m.max(key)
			keys, _ := g.Size()
			if id, exact := g.Max(key); id != want || exact != wantExact || g.High() != m.high || keys != int64(len(m.ids)) {
				t.Fatalf("seed %d step %d: Max = %d %v, want %d %v", seed, step, id, exact, want, wantExact)
			}
		}
	}
}

func TestCountersAreSmall(t *testing.T) {
	g, r := New(0), rand.New(rand.NewPCG(1, 1))
	g.Raise(10)
	for n := 1; n <= 200_000; n++ {
		g.Next(r.Uint64()<<16|r.Uint64N(65), 1)
		if keys, bytes := g.Size(); n >= 30_000 && bytes > 13*keys {
			t.Fatalf("%d keys take %d bytes", keys, bytes)
		}
	}
}

func TestMappedMemoryGoesWithItsCounters(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("counters are mapped only on Linux")
	}
	filled := func() *Group {
		g := New(0)
		g.Raise(10)
		for key := range uint64(100_000) {
			g.Next(key<<16|key%40, 1)
		}
		return g
	}
	awaitNone := func() {
		for deadline := time.Now().Add(time.Minute); Mapped() != 0; time.Sleep(time.Millisecond) {
			if runtime.GC(); time.Now().After(deadline) {
				t.Fatalf("%d bytes stay mapped", Mapped())
			}
		}
	}
	awaitNone()
	g := filled()
	if runtime.GC(); Mapped() < 900_000 {
		t.Fatalf("only %d bytes are mapped", Mapped())
	}
	for key := range uint64(100_000) {
		if id, _ := g.Max(key<<16 | key%40); id != 1 {
			t.Fatalf("key %d stands at %d", key, id)
		}
	}
	if g.Evict(); Mapped() != 0 {
		t.Fatalf("%d bytes are mapped after an eviction", Mapped())
	}
	filled()
	awaitNone()
}

func TestMaxOfAnUnusedKeyKeepsNothing(t *testing.T) {
	g := New(0)
	if id, exact := g.Max(12345); id != 0 || !exact {
		t.Fatalf("Max = %d %v", id, exact)
	}
	if keys, bytes := g.Size(); keys != 0 || bytes != 0 {
		t.Fatalf("%d keys, %d bytes", keys, bytes)
	}
}

func FuzzDecode(f *testing.F) {
	g := New(7)
	g.Raise(1 << 40)
	g.Next(1<<20|2, 3)
	g.Advance(5<<40, 1<<39)
	data := g.Append(nil)
	for n := range len(data) {
		if _, err := Decode(data[:n]); err == nil {
			f.Errorf("a cut at byte %d went unnoticed", n)
		}
	}
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if g, err := Decode(data); err == nil {
			if again, err := Decode(g.Append(nil)); err != nil || again.base != g.base {
				t.Fatalf("what was decoded does not survive encoding: %v", err)
			}
		}
	})
}

// The table is hand-written because a Go map needs over twice the memory; this compares the speed.
func BenchmarkCounters(b *testing.B) {
	keys, r := make([]uint64, 100_000), rand.New(rand.NewPCG(1, 1))
	for i := range keys {
		keys[i] = r.Uint64()<<16 | r.Uint64N(65)
	}
	b.Run("group", func(b *testing.B) {
		g := New(0)
		g.Raise(1 << 50)
		for i := 0; b.Loop(); i++ {
			g.Next(keys[i%len(keys)], 1)
		}
		n, bytes := g.Size()
		b.ReportMetric(float64(bytes)/float64(n), "B/key")
	})
	b.Run("map", func(b *testing.B) {
		m := map[uint64]int64{}
		for i := 0; b.Loop(); i++ {
			m[keys[i%len(keys)]]++
		}
	})
}

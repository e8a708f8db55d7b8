package group

import (
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"
)

const (
	blockBytes = 32
	pageBytes  = 4096
)

// A block is memory for buckets. Once it is larger than a page it is mapped from the system, where that
// can be done. On the Go heap each step of growth would leave garbage, and the collector's headroom and
// the holes between blocks would add a quarter.
type block struct {
	buckets []bucket
	// mapping is nil on the heap. When it is collected, its memory is unmapped.
	mapping *mapping
}

type mapping struct {
	data    *[]byte
	cleanup runtime.Cleanup
}

var mapped atomic.Int64

// Mapped returns about how much memory all groups have outside the Go heap, where the collector's limit
// does not count it.
func Mapped() int64 { return mapped.Load() }

func (b *block) bytes() int64 {
	if b.mapping == nil {
		return int64(cap(b.buckets)) * bucketBytes
	}
	// Pages that were never touched cost nothing.
	return int64(len(b.buckets)*bucketBytes+pageBytes-1) &^ (pageBytes - 1)
}

// extend adds buckets at the end, and may move the others.
func (b *block) extend(by int) {
	n := len(b.buckets) + by
	if n > cap(b.buckets) {
		b.move(n + n/8)
	}
	b.buckets = b.buckets[:n]
}

func (b *block) move(room int) {
	size := (room*bucketBytes + pageBytes - 1) &^ (pageBytes - 1)
	var old, data []byte
	if b.mapping != nil {
		old = *b.mapping.data
	}
	if room*bucketBytes > pageBytes {
		data = remap(old, size)
	}
	if data == nil {
		onHeap := append(slices.Grow([]bucket(nil), room), b.buckets...)
		b.free()
		*b = block{buckets: onHeap}
		return
	}
	mapped.Add(int64(len(data) - len(old)))
	buckets := unsafe.Slice((*bucket)(unsafe.Pointer(&data[0])), size/bucketBytes)[:len(b.buckets)]
	if b.mapping == nil {
		copy(buckets, b.buckets)
		b.mapping = &mapping{data: new([]byte)}
		b.mapping.cleanup = runtime.AddCleanup(b.mapping, release, b.mapping.data)
	}
	b.buckets, *b.mapping.data = buckets, data
}

func (b *block) free() {
	if b.mapping != nil {
		b.mapping.cleanup.Stop()
		release(b.mapping.data)
		runtime.KeepAlive(b.mapping) // or the cleanup might have been queued before it was stopped
	}
}

func release(data *[]byte) {
	mapped.Add(-int64(len(*data)))
	unmap(*data)
}

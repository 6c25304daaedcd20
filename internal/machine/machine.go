// Package machine holds what depends on how the system and the processor handle memory and files.
package machine

import "unsafe"

// LargeSlice returns a zeroed slice that suits random access.
func LargeSlice[T byte | uint32 | uint64 | float64](length int) []T {
	slice := make([]T, length)
	if size := length * int(unsafe.Sizeof(T(0))); size >= hugePage {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(slice))), size))
	}
	return slice
}

const hugePage = 2 << 20

// assumedCache is the answer of CacheSize where the system gives none.
const assumedCache = 2 << 30

// PrefetchBytes starts to load size bytes from the start of data into the cache, where the processor allows. data may
// be shorter.
func PrefetchBytes(data []byte, size int) { prefetch(unsafe.Pointer(unsafe.SliceData(data)), size) }

// Prefetcher gets scattered memory into the cache on any processor: ask for a few hundred lines at most, and flush before using them.
// The memory must be safe to read until then. It belongs to one goroutine.
type Prefetcher struct{ pending pending }

// Ask asks for a value.
func Ask[T byte | uint32 | uint64](p *Prefetcher, value *T) { p.pending.add(unsafe.Pointer(value), 1) }

// AskBytes asks for all of data.
func (p *Prefetcher) AskBytes(data []byte) {
	p.pending.add(unsafe.Pointer(unsafe.SliceData(data)), len(data))
}

// Flush makes sure that all that was asked for is on its way.
func (p *Prefetcher) Flush() { p.pending.flush() }

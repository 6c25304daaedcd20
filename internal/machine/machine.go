// Package machine holds what depends on how the system and the processor handle memory.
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

// Prefetch starts to load a value into the cache.
func Prefetch[T uint32 | uint64](value *T) { prefetch(unsafe.Pointer(value), 1) }

// PrefetchBytes does the same for size bytes from the start of data, which may be shorter.
func PrefetchBytes(data []byte, size int) {
	prefetch(unsafe.Pointer(unsafe.SliceData(data)), min(size, len(data)))
}

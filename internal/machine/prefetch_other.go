//go:build !(amd64 || arm64) || purego

package machine

import "unsafe"

// prefetch reads a byte of each cache line, since Go has no way to only ask for one. Nothing waits for the result,
// so the misses of calls that follow each other closely still overlap. The compiler would drop an inlined read.
//
//go:noinline
func prefetch(start unsafe.Pointer, size int) (sum byte) {
	const cacheLine = 64
	data := unsafe.Slice((*byte)(start), size)
	for at := 0; at < size+cacheLine-1 && size > 0; at += cacheLine {
		sum += data[min(at, size-1)]
	}
	return sum
}

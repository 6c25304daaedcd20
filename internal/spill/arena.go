package spill

import (
	"unsafe"

	"github.com/rowdrift/rowdrift/internal/machine"
)

// Arena gives out arrays that last until it is closed: from the heap up to a limit,
// and beyond it from mapped temporary files, whose pages the system can reclaim.
type Arena struct {
	limits Limits
	onHeap int64
	files  []*File
}

// NewArena returns an Arena that must be closed.
func NewArena(limits Limits) *Arena { return &Arena{limits: limits} }

// Reserve reports whether the heap has room for size bytes more, and if so counts them.
func (a *Arena) Reserve(size int64) bool {
	fits := a.onHeap+size <= a.limits.Memory
	if fits {
		a.onHeap += size
	}
	return fits
}

// Unreserve is for bytes on the heap to which nothing refers any more.
func (a *Arena) Unreserve(size int64) { a.onHeap -= size }

// OnHeap returns the bytes that are allocated or reserved on the heap.
func (a *Arena) OnHeap() int64 { return a.onHeap }

// Array allocates a zeroed slice, which is valid until the arena is closed.
func Array[T byte | uint32 | uint64 | float64](a *Arena, length int) ([]T, error) {
	size := length * int(unsafe.Sizeof(T(0)))
	if size == 0 || a.Reserve(int64(size)) {
		return machine.LargeSlice[T](length), nil
	}
	file := NewFile(a.limits.TempDir)
	a.files = append(a.files, file)
	if err := file.mapBlank(size); err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(file.mapped))), length), nil
}

// Close frees the arrays, which must not be used afterwards.
func (a *Arena) Close() {
	for _, file := range a.files {
		file.Close()
	}
	a.files = nil
	a.onHeap = 0
}

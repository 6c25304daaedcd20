//go:build (amd64 || arm64) && !purego

package machine

import "unsafe"

//go:noescape
func prefetch(start unsafe.Pointer, size int)

// pending is empty, since each request goes out at once.
type pending struct{}

func (*pending) add(start unsafe.Pointer, size int) { prefetch(start, size) }

func (*pending) flush() {}

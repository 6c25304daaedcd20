//go:build (amd64 || arm64) && !purego

package machine

import "unsafe"

//go:noescape
func prefetch(start unsafe.Pointer, size int)

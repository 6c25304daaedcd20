//go:build !purego

package json

// copyShortStrings is copyShortStringsPortable with SSE2, which every amd64 processor has.
//
//go:noescape
func copyShortStrings(r *denseReader, s *rowState, dst []byte) int

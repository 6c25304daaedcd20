//go:build !amd64 || purego

package json

func copyShortStrings(r *denseReader, s *rowState, dst []byte) int {
	return copyShortStringsPortable(r, s, dst)
}

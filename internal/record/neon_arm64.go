//go:build !purego

package record

// Every arm64 processor that Go runs on has NEON.
const hasNEON = true

// mark is markWords.
//
//go:noescape
func mark(window []byte, delimiter byte, steps *marks) (length int)

// classifyNEON is Classify on the whole 128-byte steps of data.
//
//go:noescape
func classifyNEON(data []byte) (quotes, nonASCII bool)

//go:build !arm64 || purego

package record

const hasNEON = false

func mark(window []byte, delimiter byte, steps *marks) (length int) {
	return markWords(window, delimiter, steps)
}

func classifyNEON([]byte) (quotes, nonASCII bool) { return false, false }

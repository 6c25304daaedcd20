//go:build !amd64 || purego

package record

const hasAVX2 = false

func splitAVX2([]byte, byte, []int32, int) (count, size, saw int) { return 0, 0, 0 }

func classifyAVX2([]byte) (quotes, nonASCII bool) { return false, false }

func suspectsAVX2(*byte, *int32, *byte, *int32, []Pair, *int32) int { return 0 }

func sameTextAVX2([]byte, []byte, byte) (size, delimiters int) { return -1, 0 }

func dropQuotesAVX2(*byte, []byte, *[256][8]byte) int { return 0 }

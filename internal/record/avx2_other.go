//go:build !amd64 || purego

package record

const hasAVX2 = false

func splitAVX2([]byte, byte, []int32, int) (count, size, saw int) { return 0, 0, 0 }

func classifyAVX2([]byte) (quotes, nonASCII bool) { return false, false }

func suspectsAVX2(*byte, *int32, *byte, *int32, []Pair, *int32) int { return 0 }

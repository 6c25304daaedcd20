//go:build !amd64 || purego

package record

const hasVector = false

func splitVector([]byte, byte, []int32) (count, size, saw int) { return 0, 0, 0 }

func classifyVector([]byte) (quotes, nonASCII bool) { return false, false }

func suspectsVector(*byte, *int32, *byte, *int32, []Pair, *int32) int { return 0 }

package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestCellsStartWithTheirLength(t *testing.T) {
	for size := range 120 {
		text := strings.Repeat("x", size)
		// A short cell is copied in another way if both buffers have room beyond it.
		for room := range 24 {
			dst := append(make([]byte, 0, 1+room), '-')
			cell := []byte(text + strings.Repeat("y", room))[: size : size+room]
			if got, want := string(AppendCell(dst, cell, false)), fmt.Sprintf("-%d:%s", size, text); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

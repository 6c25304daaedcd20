//go:build !purego

package record

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPCLMULQDQ && cpu.X86.HasPOPCNT

// splitAVX2 counts the cells of data's first record, and writes to ends where at least the wanted first ones end.
// It reads whole 64-byte steps, past len(data) but never past cap(data). It returns
// a count of 0 for a record that it declines: one with a stray or unclosed
// quote, with too many cells for ends, or too near cap(data).
//
//go:noescape
func splitAVX2(data []byte, delimiter byte, ends []int32, wanted int) (count, size, saw int)

// classifyAVX2 is Classify on the whole 128-byte steps of data.
//
//go:noescape
func classifyAVX2(data []byte) (quotes, nonASCII bool)

// suspectsAVX2 is Suspects on the cell ends of two records. It reads up to 32
// bytes from the start of each cell.
//
//go:noescape
func suspectsAVX2(a *byte, aEnds *int32, b *byte, bEnds *int32, pairs []Pair, out *int32) int

// sameTextAVX2 is sameText. It gives up within the last 32 bytes of either side.
//
//go:noescape
func sameTextAVX2(a, b []byte, delimiter byte) (size, delimiters int)

// dropQuotesAVX2 copies text without its quotes, and returns the size. It reads up to 32 bytes past text, and
// writes as far past the copy.
//
//go:noescape
func dropQuotesAVX2(dst *byte, text []byte, selections *[256][8]byte) int

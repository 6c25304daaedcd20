//go:build !purego

package record

import "golang.org/x/sys/cpu"

var hasVector = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPCLMULQDQ && cpu.X86.HasPOPCNT

// splitVector writes the end of each cell of data's first record to ends. It
// reads whole 64-byte steps, past len(data) but never past cap(data). It returns
// a count of 0 for a record that it declines: one with a stray or unclosed
// quote, with too many cells for ends, or too near cap(data).
//
//go:noescape
func splitVector(data []byte, delimiter byte, ends []int32) (count, size, saw int)

// classifyVector is Classify on the whole 128-byte steps of data.
//
//go:noescape
func classifyVector(data []byte) (quotes, nonASCII bool)

// suspectsVector is Suspects on the cell ends of two records. It reads up to 32
// bytes from the start of each cell.
//
//go:noescape
func suspectsVector(a *byte, aEnds *int32, b *byte, bEnds *int32, pairs []Pair, out *int32) int

package record

import "math/bits"

// A kernel marks the delimiters and the quotes of a line, and the code here makes cells of the marks. There is a
// kernel for NEON, and one that reads a word at a time. The AVX2 code does both jobs in one loop.

// step has a bit for each of vectorStep bytes, the first byte's lowest.
type step struct{ delimiters, quotes uint64 }

// marks covers the window that a kernel takes in one call.
type marks [windowSteps]step

const (
	windowSteps = 16
	windowSize  = windowSteps * vectorStep
)

// splitMarked is splitAVX2 for the processors whose kernel only marks. It also declines a record of several lines.
func splitMarked(data []byte, delimiter byte, ends []int32, wanted int, steps *marks) (count, size, saw int) {
	quotes := quoting{mayOpen: 1}
	for {
		window := data[size:min(size+windowSize, len(data))]
		if cap(window) < len(window)+vectorStep {
			return 0, 0, 0
		}
		length := mark(window, delimiter, steps)
		for at := 0; at < length; at += vectorStep {
			s := steps[uint(at)/vectorStep%windowSteps]
			inLine := ^uint64(0) >> (max(at+vectorStep-length, 0) & (vectorStep - 1))
			s.delimiters &= inLine
			s.quotes &= inLine
			if s.quotes|quotes.inside|quotes.justClosed != 0 {
				s.delimiters = quotes.pass(s, inLine)
			}
			quotes.mayOpen = s.delimiters >> (vectorStep - 1)
			if len(ends)-count <= vectorStep {
				return 0, 0, 0
			}
			if count < wanted {
				putPositions((*[vectorStep]int32)(ends[count:]), s.delimiters, int32(size+at))
			}
			count += bits.OnesCount64(s.delimiters)
		}
		size += length
		if length < windowSize {
			break
		}
	}
	if quotes.stray|quotes.inside != 0 {
		return 0, 0, 0
	}
	ends[count] = int32(size)
	return count + 1, size, quotes.saw
}

// putPositions writes where each set bit is, counted from start.
func putPositions(positions *[vectorStep]int32, set uint64, start int32) {
	for i := uint(0); set != 0; i++ {
		positions[i%vectorStep] = start + int32(bits.TrailingZeros64(set))
		set &= set - 1
	}
}

// quoting follows the quotes of a line from step to step.
type quoting struct {
	// inside is all ones within a quoted cell.
	inside uint64
	// mayOpen is 1 if the next step starts a cell, and justClosed if it follows a closing quote.
	mayOpen, justClosed uint64
	// stray is not 0 once a quote was out of place.
	stray uint64
	saw   int
}

// pass returns the step's delimiters that are outside quotes.
//
// It takes every other quote for an opening one. That is only right if quotes open at the start of a cell or right
// after a closing quote, and close before a delimiter, another quote or the end of the line.
func (q *quoting) pass(s step, inLine uint64) (delimiters uint64) {
	inside := q.inside ^ runningParity(s.quotes)
	delimiters = s.delimiters &^ inside
	opening := s.quotes & inside
	closing := s.quotes &^ inside
	afterClosing := closing<<1 | q.justClosed
	q.stray |= opening &^ (delimiters<<1 | q.mayOpen | afterClosing)
	q.stray |= afterClosing & inLine &^ (delimiters | opening)
	q.saw |= sawQuotedCell
	if afterClosing&opening != 0 {
		q.saw |= sawEscapedQuote
	}
	q.justClosed = closing >> (vectorStep - 1)
	q.inside = uint64(int64(inside) >> (vectorStep - 1))
	return delimiters
}

// runningParity sets each bit at or below which an odd number are set.
func runningParity(set uint64) uint64 {
	set ^= set << 1
	set ^= set << 2
	set ^= set << 4
	set ^= set << 8
	set ^= set << 16
	return set ^ set<<32
}

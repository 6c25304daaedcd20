package textfile

import (
	"runtime"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/record"
)

// lookAhead classifies a mapped file some blocks before they are cut.
//
// Blocks are cut one at a time, and a cut depends on whether the block has quotes. To find that out is also to
// touch its pages first, which takes as long as the rest of a quick comparison. So each block takes that work for
// a later one along to its worker.
type lookAhead struct {
	data []byte
	// classes has the latest stretches' results, each with its number above the flags.
	classes [keptStretches]atomic.Int64
	// assigned is the first stretch that no block was given.
	assigned int
}

const (
	stretchSize   = 64 << 10
	keptStretches = 512
)

// The flags of a stretch.
const (
	isClassified = 1 << iota
	hasQuotes
	hasNonASCII
	flagBits = iota
)

// classify is record.Classify for data[start:end], but may also report what stands near that.
func (l *lookAhead) classify(start, end int) (quotes, nonASCII bool) {
	var flags int64
	for stretch := start / stretchSize; stretch*stretchSize < end; stretch++ {
		flags |= l.classOf(stretch)
	}
	return flags&hasQuotes != 0, flags&hasNonASCII != 0
}

// classOf may be called from any goroutine.
func (l *lookAhead) classOf(stretch int) int64 {
	kept := &l.classes[stretch%keptStretches]
	class := kept.Load()
	if class&isClassified != 0 && class>>flagBits == int64(stretch) {
		return class
	}
	class = int64(stretch)<<flagBits | isClassified
	start := stretch * stretchSize
	quotes, nonASCII := record.Classify(l.data[start:min(start+stretchSize, len(l.data))])
	if quotes {
		class |= hasQuotes
	}
	if nonASCII {
		class |= hasNonASCII
	}
	kept.Store(class)
	return class
}

// assign returns the bytes that the worker of a block is to classify, given the block's end and its usual size.
func (l *lookAhead) assign(blockEnd, size int) (start, end int) {
	lead := min(runtime.GOMAXPROCS(0)*size, keptStretches/2*stretchSize)
	start = max(l.assigned*stretchSize, blockEnd)
	end = min(blockEnd+lead, len(l.data))
	if start >= end {
		return 0, 0
	}
	l.assigned = (end + stretchSize - 1) / stretchSize
	return start, end
}

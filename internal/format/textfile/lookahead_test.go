package textfile

import (
	"bytes"
	"testing"
)

// Stretches that share a place among the kept ones must not pass for each other.
func TestLookAheadMissesNothing(t *testing.T) {
	const size = (keptStretches+2)*stretchSize + 5
	data := bytes.Repeat([]byte{'a'}, size)
	data[stretchSize-1] = '"'
	data[(keptStretches+1)*stretchSize] = 0xc3
	data[size-1] = '"'
	ahead := &lookAhead{data: data}
	const blockSize = stretchSize * 3 / 2
	quoted := 0
	for start := 0; start < size; start += blockSize {
		end := min(start+blockSize, size)
		quotes, nonASCII := ahead.classify(start, end)
		if !quotes && bytes.IndexByte(data[start:end], '"') >= 0 || !nonASCII && bytes.IndexByte(data[start:end], 0xc3) >= 0 {
			t.Fatalf("from %d: got %t and %t", start, quotes, nonASCII)
		}
		if quotes {
			quoted++
		}
		ahead.classify(ahead.assign(end, blockSize))
	}
	if quoted > 3 {
		t.Errorf("%d blocks seem to have quotes", quoted)
	}
}

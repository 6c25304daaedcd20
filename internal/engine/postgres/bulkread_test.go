package postgres

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestBulkReaderLosesNothing(t *testing.T) {
	sent := make([]byte, largeResult+2*bulkBuffer+10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent) // it cannot fail
	broken := errors.New("the line broke")
	// The result ends before the buffer is filled, while it holds bytes, and with the failure.
	for _, resultSize := range []int{10, largeResult + 9000, len(sent)} {
		reader := &bulkReader{from: iotest.DataErrReader(io.MultiReader(bytes.NewReader(sent), iotest.ErrReader(broken)))}
		end := reader.begin()
		var got []byte
		var err error
		piece := make([]byte, 700)
		for err == nil {
			if len(got) >= resultSize {
				end()
			}
			var size int
			size, err = reader.Read(piece)
			got = append(got, piece[:size]...)
		}
		if !bytes.Equal(got, sent) || !errors.Is(err, broken) {
			t.Errorf("after a result of %d bytes: got %d of %d, and %v", resultSize, len(got), len(sent), err)
		}
	}
}

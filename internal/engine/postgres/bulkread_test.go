package postgres

import (
	"sync/atomic"
	"testing"
	"time"
)

// steadySocket has one message for each read, and as many as it holds after a pause.
type steadySocket struct{ holds, waiting int }

func (s *steadySocket) Read(into []byte) (int, error) {
	const message = 8 << 10
	size := min(max(s.waiting, message), len(into))
	s.waiting = 0
	return size, nil
}

func TestReaderPausesOnlyWhereThatGathersBytes(t *testing.T) {
	const total = 4 * unpausedBytes
	tests := []struct {
		name         string
		holds        int
		isLarge      bool
		fewest, most int
	}{
		{"a large socket", 120 << 10, true, 250, 260},
		{"a small socket", 8 << 10, true, 1, 4},
		{"a small result", 120 << 10, false, 0, 0},
	}
	for _, test := range tests {
		socket := &steadySocket{holds: test.holds}
		pauses := 0
		reader := &pausingReader{from: socket, mayPause: new(atomic.Bool), sleep: func(time.Duration) {
			pauses++
			socket.waiting = socket.holds
		}}
		reader.mayPause.Store(test.isLarge)
		buffer := make([]byte, bulkBuffer)
		for read := 0; read < total; {
			size, _ := reader.Read(buffer)
			read += size
		}
		if pauses < test.fewest || pauses > test.most {
			t.Errorf("%s: paused %d times", test.name, pauses)
		}
	}
}

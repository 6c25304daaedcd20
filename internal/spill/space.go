package spill

// Space is random-access storage that may outgrow memory. The first allocations are on the heap, and the rest in
// mapped files.
type Space struct {
	arena  *Arena
	chunks [][]byte
	err    error
}

// Address locates bytes in a Space by a chunk number, from 1, and an offset. Later allocations have higher
// addresses.
type Address uint64

const (
	offsetBits    = 40
	smallestChunk = 16 << 10
	largestChunk  = 4 << 20
)

// NewSpace returns a Space that must be closed.
func NewSpace(limits Limits) *Space { return &Space{arena: NewArena(limits)} }

// Close releases the disk space.
func (s *Space) Close() { s.arena.Close() }

// Err returns a failure to create a mapped file. Allocate then falls back on the heap, beyond the memory limit, so the
// caller must check Err regularly and stop.
func (s *Space) Err() error { return s.err }

// Allocate allocates size zeroed bytes and returns their address, which is never 0.
func (s *Space) Allocate(size int) Address {
	last := len(s.chunks) - 1
	if last < 0 || cap(s.chunks[last])-len(s.chunks[last]) < size {
		room := max(size, min(smallestChunk<<min(len(s.chunks), 16), largestChunk))
		chunk, err := Array[byte](s.arena, room)
		if err != nil {
			chunk = make([]byte, room)
			s.err = err
		}
		s.chunks = append(s.chunks, chunk[:0])
		last++
	}
	offset := len(s.chunks[last])
	s.chunks[last] = s.chunks[last][:offset+size]
	return Address(last+1)<<offsetBits | Address(offset)
}

// View returns bytes from within one allocation, to read or to write.
func (s *Space) View(at Address, size int) []byte {
	return s.chunks[at>>offsetBits-1][at&(1<<offsetBits-1):][:size:size]
}

// Write overwrites bytes within one allocation.
func (s *Space) Write(at Address, data []byte) { copy(s.View(at, len(data)), data) }

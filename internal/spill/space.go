package spill

// Space is storage that is read and rewritten at random. What is allotted first
// is on the heap, and the rest in mapped files.
type Space struct {
	arena  *Arena
	chunks [][]byte
	err    error
}

// Address is a place in a Space: a chunk's number, from 1, and an offset. Later ones are higher.
type Address uint64

const (
	offsetBits                  = 40
	smallestChunk, largestChunk = 16 << 10, 4 << 20
)

// NewSpace returns a Space that must be closed.
func NewSpace(limits Limits) *Space { return &Space{arena: NewArena(limits)} }

// Close releases the disk space.
func (s *Space) Close() { s.arena.Close() }

// Err returns the first failure to make a file. The heap stands in for it, so the user must stop soon.
func (s *Space) Err() error { return s.err }

// Allot returns the address of so many zeros. It is never 0.
func (s *Space) Allot(size int) Address {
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

// View returns bytes that were allotted together, to read or to write.
func (s *Space) View(at Address, size int) []byte {
	return s.chunks[at>>offsetBits-1][at&(1<<offsetBits-1):][:size:size]
}

// Write replaces bytes that were allotted together.
func (s *Space) Write(at Address, data []byte) { copy(s.View(at, len(data)), data) }

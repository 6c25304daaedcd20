package spill

import (
	"context"
	"fmt"
	"io"
	"slices"
)

// bufferChunk is the most that a Buffer holds in memory.
const bufferChunk = 1 << 20

// Buffer keeps bytes to be read back in order, all but the latest on disk.
type Buffer struct {
	file    *File
	spilled []Extent
	held    []byte
	limit   int
	// mostDecrypted bounds what Bytes takes of the heap for a file that is encrypted.
	mostDecrypted int64
}

// NewBuffer returns a Buffer that must be closed. The chunks that Each gives depend only on what was added, not on
// any memory limit.
func NewBuffer(dir string) *Buffer { return &Buffer{file: NewFile(dir), limit: bufferChunk} }

// NewBuffer returns a Buffer that keeps to a small share of the memory, and must be closed.
func (l Limits) NewBuffer() *Buffer {
	return &Buffer{file: l.newFile(), limit: int(min(l.Memory/64, bufferChunk)), mostDecrypted: l.Memory / 2}
}

// Len returns the number of bytes so far.
func (b *Buffer) Len() int64 { return b.file.size + int64(len(b.held)) }

// Add appends a copy of a piece.
func (b *Buffer) Add(piece []byte) error {
	if len(b.held)+len(piece) > b.limit {
		if err := b.spill(b.held); err != nil {
			return err
		}
		b.held = b.held[:0]
		if len(piece) > b.limit {
			return b.spill(piece)
		}
	}
	b.held = append(b.held, piece...)
	return nil
}

func (b *Buffer) spill(chunk []byte) error {
	if len(chunk) == 0 {
		return nil
	}
	extent, err := b.file.Append(chunk)
	b.spilled = append(b.spilled, extent)
	return err
}

// Reset empties the Buffer, and releases its disk space.
func (b *Buffer) Reset() {
	b.file.Close()
	b.spilled = nil
	b.held = b.held[:0]
}

// Shrink moves all but 32 KB to disk. It is for callers that keep many idle Buffers.
func (b *Buffer) Shrink() (err error) {
	const little = 32 << 10
	if len(b.held) > little {
		err = b.spill(b.held)
		b.held = nil
	}
	b.held = slices.Clone(b.held)
	return err
}

// Bytes returns the whole content, valid until Close. Add must not be called afterwards.
func (b *Buffer) Bytes() ([]byte, error) {
	if len(b.spilled) == 0 {
		return slices.Clip(b.held), nil
	}
	if err := b.spill(b.held); err != nil {
		return nil, err
	}
	b.held = nil
	if b.file.cipher == nil {
		return b.file.Map()
	}
	if b.Len() > b.mostDecrypted {
		return nil, fmt.Errorf("%d MB of it may have private values, which must stay in memory; raise --memory or, for a pipe or a compressed file, name a plain one", b.Len()>>20+1)
	}
	return b.file.Read(nil, Extent{Size: b.file.size})
}

// NextPart takes the content out in parts of whole pieces, each valid until Close, and then gives nothing. There
// is only one part unless the file is encrypted. Add must not be called afterwards.
func (b *Buffer) NextPart() (part []byte, err error) {
	switch {
	case b.file.cipher == nil:
		part, err = b.Bytes()
		b.spilled = nil
		b.held = nil
	case len(b.spilled) > 0:
		part, err = b.file.Read(nil, b.spilled[0])
		b.spilled = b.spilled[1:]
	default:
		part = b.held
		b.held = nil
	}
	return part, err
}

// Each gives the bytes back in chunks of whole pieces, each valid until visit returns.
func (b *Buffer) Each(ctx context.Context, visit func(chunk []byte) error) (err error) {
	var chunk []byte
	for _, extent := range b.spilled {
		if err := ctx.Err(); err != nil {
			return err
		}
		if chunk, err = b.file.Read(chunk[:0], extent); err != nil {
			return err
		}
		if err := visit(chunk); err != nil {
			return err
		}
	}
	return visit(b.held)
}

// CopyTo writes the bytes to out.
func (b *Buffer) CopyTo(ctx context.Context, out io.Writer) error {
	return b.Each(ctx, func(chunk []byte) error {
		_, err := out.Write(chunk)
		return err
	})
}

// Close releases the buffer's disk space.
func (b *Buffer) Close() { b.file.Close() }

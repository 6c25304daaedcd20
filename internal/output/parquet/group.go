package parquet

import (
	"io"

	"github.com/parquet-go/parquet-go/format"
)

// rowGroupBytes fits the smallest --memory. It is fixed, so that a change file does not depend on that limit.
const rowGroupBytes = 3 << 20

// fileWriter writes a file's chunks, and notes them for its footer. The library's
// writer cannot keep to a memory limit: it holds kilobytes for each column of each group.
type fileWriter struct {
	out     io.Writer
	written int64
	footer  *footer
	// group is the one that is being written.
	group rowGroup
}

func (w *fileWriter) Write(data []byte) (int, error) {
	written, err := w.out.Write(data)
	w.written += int64(written)
	return written, err
}

func (w *fileWriter) write(data []byte) error {
	_, err := w.Write(data)
	return err
}

var pageEncodings = []format.Encoding{format.Plain, format.RLE}

// writeChunk takes the columns in order. The last ends the group.
func (w *fileWriter) writeChunk(c *chunk) error {
	columns := w.footer.head.Schema[1:]
	column := &columns[len(w.group.Chunks)]
	w.group.Rows = c.values
	w.group.Uncompressed += c.uncompressed
	w.group.Chunks = append(w.group.Chunks, columnChunk{Metadata: chunkMetadata{
		Type: column.Type.V, Encodings: pageEncodings, Path: []string{column.Name}, Codec: format.Snappy, Values: c.values,
		Uncompressed: c.uncompressed, Compressed: int64(len(c.data)), Offset: w.written,
	}})
	if err := w.write(c.data); err != nil || len(w.group.Chunks) < len(columns) {
		return err
	}
	err := w.footer.add(&w.group)
	w.group = rowGroup{Chunks: w.group.Chunks[:0]}
	return err
}

// groupWriter writes rows in groups of one page for each column.
type groupWriter struct {
	fileWriter
	pages []page
	// size is the bytes in the pages.
	size       int
	scratch    arena
	compressor compressor
	chunk      chunk
}

// add takes a cell of the current row. The column's encoding was chosen to fit all its values.
func (w *groupWriter) add(column int, text []byte, null bool) {
	p := &w.pages[column]
	if null {
		p.present.add(false)
		return
	}
	w.scratch = w.scratch[:0]
	value, _ := p.encode(text, &w.scratch)
	before := len(p.values.bytes)
	p.addValue(value)
	w.size += len(p.values.bytes) - before
}

func (w *groupWriter) endRow() error {
	w.size += len(w.pages) / 8
	if w.size < rowGroupBytes {
		return nil
	}
	return w.flush()
}

func (w *groupWriter) flush() error {
	if w.pages[0].present.bits == 0 {
		return nil
	}
	for i := range w.pages {
		w.chunk.reset()
		if err := w.compressor.move(&w.pages[i], &w.chunk); err != nil {
			return err
		}
		if err := w.writeChunk(&w.chunk); err != nil {
			return err
		}
	}
	w.size = 0
	return nil
}

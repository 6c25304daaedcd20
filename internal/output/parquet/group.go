package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/s2"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// rowGroupBytes fits the smallest --memory. It is fixed, so that the file does not depend on that limit.
const rowGroupBytes = 3 << 20

// page is one column of a row group, in the plain encoding.
type page struct {
	name string
	encoding
	// present has a bit for each row, which is unset for NULL.
	present, values bitList
}

// bitList is bytes that may also be filled bit by bit, the least significant first.
type bitList struct {
	bytes []byte
	bits  int
}

func (l *bitList) add(bit bool) {
	if l.bits%8 == 0 {
		l.bytes = append(l.bytes, 0)
	}
	if bit {
		l.bytes[l.bits/8] |= 1 << (l.bits % 8)
	}
	l.bits++
}

// reset drops a buffer that was mostly unused. Otherwise every column would keep its largest page.
func (l *bitList) reset() {
	if cap(l.bytes) > 2*len(l.bytes) {
		l.bytes = nil
	}
	l.bytes = l.bytes[:0]
	l.bits = 0
}

// groupWriter writes rows in groups of one page for each column. The library's
// writer cannot keep to a memory limit: it holds kilobytes for each column of each group.
type groupWriter struct {
	out     io.Writer
	written int64
	footer  *footer
	pages   []page
	// size is the bytes in the pages.
	size              int
	scratch           arena
	plain, compressed []byte
}

// add takes a cell of the current row. The column's encoding was chosen to fit all its values.
func (w *groupWriter) add(column int, text []byte, null bool) {
	p := &w.pages[column]
	p.present.add(!null)
	if null {
		return
	}
	w.scratch = w.scratch[:0]
	value, _ := p.encode(text, &w.scratch)
	before := len(p.values.bytes)
	switch value.Kind() {
	case pq.Boolean:
		p.values.add(value.Boolean())
	case pq.ByteArray:
		p.values.bytes = binary.LittleEndian.AppendUint32(p.values.bytes, uint32(len(value.ByteArray())))
		p.values.bytes = value.AppendBytes(p.values.bytes)
	default:
		p.values.bytes = value.AppendBytes(p.values.bytes)
	}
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
	group := rowGroup{Rows: int64(w.pages[0].present.bits), Chunks: make([]columnChunk, len(w.pages))}
	if group.Rows == 0 {
		return nil
	}
	for i := range w.pages {
		metadata, err := w.writePage(&w.pages[i])
		if err != nil {
			return err
		}
		group.Chunks[i].Metadata = metadata
		group.Uncompressed += metadata.Uncompressed
	}
	w.size = 0
	return w.footer.add(&group)
}

var pageEncodings = []format.Encoding{format.Plain, format.RLE}

func (w *groupWriter) writePage(p *page) (chunkMetadata, error) {
	// The definition levels are one bit-packed run, after their length.
	w.plain = append(w.plain[:0], 0, 0, 0, 0)
	w.plain = binary.AppendUvarint(w.plain, uint64(len(p.present.bytes))<<1|1)
	w.plain = append(w.plain, p.present.bytes...)
	binary.LittleEndian.PutUint32(w.plain, uint32(len(w.plain)-4))
	w.plain = append(w.plain, p.values.bytes...)
	w.compressed = s2.EncodeSnappy(w.compressed[:cap(w.compressed)], w.plain)
	header, err := marshal(&pageHeader{
		Type: format.DataPage, Uncompressed: int32(len(w.plain)), Compressed: int32(len(w.compressed)), CRC: int32(crc32.ChecksumIEEE(w.compressed)),
		Data: dataPageHeader{Values: int32(p.present.bits), Encoding: format.Plain, Definitions: format.RLE, Repetitions: format.RLE},
	})
	if err != nil {
		return chunkMetadata{}, err
	}
	metadata := chunkMetadata{
		Type: *p.node.Type().PhysicalType(), Encodings: pageEncodings, Path: []string{p.name}, Codec: format.Snappy, Values: int64(p.present.bits),
		Uncompressed: int64(len(header) + len(w.plain)), Compressed: int64(len(header) + len(w.compressed)), Offset: w.written,
	}
	p.present.reset()
	p.values.reset()
	return metadata, w.write(header, w.compressed)
}

func (w *groupWriter) write(parts ...[]byte) error {
	for _, part := range parts {
		if _, err := w.out.Write(part); err != nil {
			return err
		}
		w.written += int64(len(part))
	}
	return nil
}

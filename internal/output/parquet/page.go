package parquet

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/s2"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
)

// page is some rows of one column, in the plain encoding.
type page struct {
	element stored.Element
	encode  encodeFunc
	// isText is set if a cell is its own encoding.
	isText, isUnsigned bool
	// isDecimal is set if a value of a fixed length is a decimal of 16 bytes.
	isDecimal bool
	// present has a bit for each row, which is unset for NULL.
	present, values bitList
}

func newPage(name string, e encoding) page {
	return page{element: describe(name, e.node), encode: e.encode}
}

func (p *page) isRequired() bool { return p.element.Repetition.V == format.Required }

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

// addValue takes a cell that is not NULL.
func (p *page) addValue(value pq.Value) {
	switch value.Kind() {
	case pq.Boolean:
		p.present.add(true)
		p.values.add(value.Boolean())
	case pq.ByteArray:
		p.addBytes(value.ByteArray())
	default:
		p.present.add(true)
		p.values.bytes = value.AppendBytes(p.values.bytes)
	}
}

func (p *page) addBytes(value []byte) {
	p.present.add(true)
	p.values.bytes = append(binary.LittleEndian.AppendUint32(p.values.bytes, uint32(len(value))), value...)
}

// chunk is the compressed pages of one column of a row group.
type chunk struct {
	data                 []byte
	values, uncompressed int64
}

func (c *chunk) reset() { *c = chunk{data: c.data[:0]} }

// compressor has the buffers for one page at a time.
type compressor struct{ plain, compressed []byte }

// move empties a page into a chunk.
func (c *compressor) move(p *page, into *chunk) error {
	c.plain = c.plain[:0]
	if !p.isRequired() {
		// The definition levels are one bit-packed run, after their length.
		c.plain = append(c.plain, 0, 0, 0, 0)
		c.plain = binary.AppendUvarint(c.plain, uint64(len(p.present.bytes))<<1|1)
		c.plain = append(c.plain, p.present.bytes...)
		binary.LittleEndian.PutUint32(c.plain, uint32(len(c.plain)-4))
	}
	c.plain = append(c.plain, p.values.bytes...)
	c.compressed = s2.EncodeSnappy(c.compressed[:cap(c.compressed)], c.plain)
	header, err := marshal(&pageHeader{
		Type: format.DataPage, Uncompressed: int32(len(c.plain)), Compressed: int32(len(c.compressed)), CRC: int32(crc32.ChecksumIEEE(c.compressed)),
		Data: dataPageHeader{Values: int32(p.present.bits), Encoding: format.Plain, Definitions: format.RLE, Repetitions: format.RLE},
	})
	into.data = append(append(into.data, header...), c.compressed...)
	into.values += int64(p.present.bits)
	into.uncompressed += int64(len(header) + len(c.plain))
	p.present.reset()
	p.values.reset()
	return err
}

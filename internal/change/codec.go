package change

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// The second byte of an encoded change says which parts follow.
const (
	hasBefore = 1 << iota
	hasAfter
	hasMeta
)

// The first byte of an encoded Meta has these flags, and the Filler above them.
const (
	hasTime = 1 << iota
	hasUnsent
	unsentMayBeNull
	oldValuesMatched

	fillerShift = iota
)

// Append appends the change in the form that a Decoder reads. The form does not record
// its own length. It is for memory and temporary files, and must not outlive the process.
func (c *Change) Append(dst []byte) []byte {
	flags := len(dst) + 1
	dst = append(dst, byte(c.Op), 0)
	if c.Meta != nil {
		dst[flags] |= hasMeta
		dst = c.Meta.append(dst)
	}
	if c.Before != nil {
		dst[flags] |= hasBefore
		dst = spill.AppendField(dst, c.Before)
	}
	if c.After != nil {
		dst[flags] |= hasAfter
		dst = spill.AppendField(dst, c.After)
	}
	for _, column := range c.Changed {
		dst = binary.AppendUvarint(dst, uint64(column))
	}
	return dst
}

func (m *Meta) append(dst []byte) []byte {
	flags := len(dst)
	dst = append(dst, byte(m.Filler)<<fillerShift)
	if m.UnsentMayBeNull {
		dst[flags] |= unsentMayBeNull
	}
	if m.OldValuesMatched {
		dst[flags] |= oldValuesMatched
	}
	dst = binary.AppendUvarint(dst, uint64(m.Line))
	dst = spill.AppendField(dst, m.Position)
	if !m.At.IsZero() {
		dst[flags] |= hasTime
		dst = binary.LittleEndian.AppendUint64(dst, uint64(m.At.Unix()))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(m.At.Nanosecond()))
	}
	if len(m.UnsentBefore) > 0 || len(m.UnsentAfter) > 0 {
		dst[flags] |= hasUnsent
		dst = appendBits(dst, m.UnsentBefore)
		dst = appendBits(dst, m.UnsentAfter)
	}
	return dst
}

func appendBits(dst []byte, bits []bool) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(bits)))
	start := len(dst)
	dst = append(dst, make([]byte, (len(bits)+7)/8)...)
	for i, isSet := range bits {
		if isSet {
			dst[start+i>>3] |= 1 << (i & 7)
		}
	}
	return dst
}

// Decoder decodes changes into memory that it reuses. The zero value is ready to use.
type Decoder struct {
	change Change
	meta   Meta
}

// Decode takes exactly what one call of Append wrote. The result borrows data, and is
// valid until the next call. Its commit time is in UTC.
func (d *Decoder) Decode(data []byte) *Change {
	c := &d.change
	c.Op = table.Op(data[0])
	flags := data[1]
	data = data[2:]
	c.Meta = nil
	if flags&hasMeta != 0 {
		c.Meta = &d.meta
		data = d.meta.cut(data)
	}
	c.Before = nil
	if flags&hasBefore != 0 {
		c.Before, data = spill.Field(data)
	}
	c.After = nil
	if flags&hasAfter != 0 {
		c.After, data = spill.Field(data)
	}
	c.Changed = c.Changed[:0]
	for len(data) > 0 {
		column, size := binary.Uvarint(data)
		c.Changed = append(c.Changed, int32(column))
		data = data[size:]
	}
	return c
}

// cut decodes the Meta at the start of data, and returns the rest.
func (m *Meta) cut(data []byte) []byte {
	flags := data[0]
	m.Filler = Filler(flags >> fillerShift)
	m.UnsentMayBeNull = flags&unsentMayBeNull != 0
	m.OldValuesMatched = flags&oldValuesMatched != 0
	line, size := binary.Uvarint(data[1:])
	m.Line = int64(line)
	m.Position, data = spill.Field(data[1+size:])
	m.At = time.Time{}
	if flags&hasTime != 0 {
		seconds := binary.LittleEndian.Uint64(data)
		nanoseconds := binary.LittleEndian.Uint32(data[8:])
		m.At = time.Unix(int64(seconds), int64(nanoseconds)).UTC()
		data = data[12:]
	}
	m.UnsentBefore = m.UnsentBefore[:0]
	m.UnsentAfter = m.UnsentAfter[:0]
	if flags&hasUnsent != 0 {
		m.UnsentBefore, data = cutBits(m.UnsentBefore, data)
		m.UnsentAfter, data = cutBits(m.UnsentAfter, data)
	}
	return data
}

// bitsOfByte lets a mask be unpacked a byte at a time.
var bitsOfByte = func() (all [256][8]bool) {
	for b := range all {
		for i := range all[b] {
			all[b][i] = b>>i&1 != 0
		}
	}
	return all
}()

func cutBits(buffer []bool, data []byte) (bits []bool, rest []byte) {
	count, size := binary.Uvarint(data)
	packed := data[size:][:(count+7)/8]
	bits = slices.Grow(buffer, 8*len(packed))[:8*len(packed)]
	for i, b := range packed {
		*(*[8]bool)(bits[8*i:]) = bitsOfByte[b]
	}
	return bits[:count], data[size+len(packed):]
}

package envelope

import (
	"encoding/binary"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// entry is a decoded record that waits until all the columns are known. It is not a change.Change
// yet: before and after are lists of cells in any order, whose values may still be encoded.
type entry struct {
	op                   table.Op
	filler               change.Filler
	line                 int64
	at                   time.Time
	position, fault, raw []byte
	before, after        []byte
	// log, isClock and isSnapshot are as in feed.Stamp. The first ordered bytes of position count in that log.
	log                 uint32
	ordered             int
	isClock, isSnapshot bool
	// legacyAt and legacyPosition are for feed.Event's Legacy.
	legacyAt       time.Time
	legacyPosition []byte
	// hasUnavailable is set if after has a placeholder. It is not encoded.
	hasUnavailable bool
}

// A cell is its column, a table.Kind or one of these, and its text.
const (
	// encodedCell waits for its column's encoding to be known.
	encodedCell table.Kind = 253
	nullCell    table.Kind = 254
	unsentCell  table.Kind = 255
)

func appendCell(dst []byte, column int, kind table.Kind, text []byte) []byte {
	return spill.AppendField(append(binary.AppendUvarint(dst, uint64(column)), byte(kind)), text)
}

// reset empties an entry, and keeps its memory.
func (c *entry) reset(line int64) {
	*c = entry{
		line: line, position: c.position[:0], legacyPosition: c.legacyPosition[:0],
		fault: c.fault[:0], raw: c.raw[:0], before: c.before[:0], after: c.after[:0],
	}
}

func (c *entry) append(dst []byte) []byte {
	var flags byte
	if c.isClock {
		flags |= 1
	}
	if c.isSnapshot {
		flags |= 2
	}
	dst = append(dst, byte(c.op), byte(c.filler), flags)
	for _, number := range [...]int64{
		c.line, int64(c.log), int64(c.ordered), c.at.Unix(), int64(c.at.Nanosecond()), c.legacyAt.Unix(), int64(c.legacyAt.Nanosecond()),
	} {
		dst = binary.AppendVarint(dst, number)
	}
	for _, field := range c.fields() {
		dst = spill.AppendField(dst, *field)
	}
	return dst
}

func (c *entry) fields() [6]*[]byte {
	return [...]*[]byte{&c.position, &c.legacyPosition, &c.fault, &c.raw, &c.before, &c.after}
}

// cut reads what append has written, and returns the rest.
func (c *entry) cut(data []byte) []byte {
	c.op = table.Op(data[0])
	c.filler = change.Filler(data[1])
	c.isClock = data[2]&1 != 0
	c.isSnapshot = data[2]&2 != 0
	data = data[3:]
	next := func() int64 {
		number, size := binary.Varint(data)
		data = data[size:]
		return number
	}
	c.line = next()
	c.log = uint32(next())
	c.ordered = int(next())
	c.at = time.Unix(next(), next()).UTC()
	c.legacyAt = time.Unix(next(), next()).UTC()
	for _, field := range c.fields() {
		*field, data = spill.Field(data)
	}
	return data
}

// stamp builds the stamp's position in buffer.
func (c *entry) stamp(buffer []byte) feed.Stamp {
	stamp := feed.Stamp{Log: c.log, Position: buffer[:0], IsClock: c.isClock, IsSnapshot: c.isSnapshot}
	if c.log != 0 {
		stamp.Position = feed.AppendOrder(stamp.Position, c.position[:c.ordered])
	}
	if !c.at.IsZero() {
		stamp.Micros = c.at.UnixMicro()
	}
	return stamp
}

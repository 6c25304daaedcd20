package binlog

import "errors"

// ErrMalformed is returned for an event that is truncated, inconsistent, or fails its checksum.
var ErrMalformed = errors.New("an event is malformed")

// cursor reads through a byte slice. A read past the end returns nothing and sets short,
// so a caller can make several reads and check for an error once.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) fail() {
	c.data = nil
	c.short = true
}

func (c *cursor) take(size int) []byte {
	if size < 0 || size > len(c.data) {
		c.fail()
		return nil
	}
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}

// number reads a little-endian integer of size bytes.
func (c *cursor) number(size int) int { return int(LittleEndian(c.take(size))) }

// packed reads a length-encoded integer of MySQL's protocol.
func (c *cursor) packed() int {
	switch first := c.number(1); first {
	case 0xfc:
		return c.number(2)
	case 0xfd:
		return c.number(3)
	case 0xfe:
		return c.number(8)
	default:
		return first
	}
}

func (c *cursor) err() error {
	if c.short {
		return ErrMalformed
	}
	return nil
}

// LittleEndian decodes an unsigned integer of up to 8 bytes.
func LittleEndian(data []byte) (number uint64) {
	for i, b := range data {
		number |= uint64(b) << (8 * i)
	}
	return number
}

// BigEndian decodes an unsigned integer of up to 8 bytes.
func BigEndian(data []byte) (number uint64) {
	for _, b := range data {
		number = number<<8 | uint64(b)
	}
	return number
}

// Signed decodes a little-endian integer of up to 8 bytes, in two's complement.
func Signed(data []byte) int64 {
	spare := uint(64-8*len(data)) & 63
	return int64(LittleEndian(data)<<spare) >> spare
}

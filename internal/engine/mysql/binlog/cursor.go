// Package binlog takes apart the binary log of MySQL and MariaDB, without allocating for a row.
package binlog

import "errors"

// ErrMalformed is the answer to bytes that no server should have written.
var ErrMalformed = errors.New("an event is malformed")

// cursor is what is left of some bytes. Past their end it gives nothing, and is short.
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

// number reads so many bytes, the least significant first.
func (c *cursor) number(size int) int { return int(Little(c.take(size))) }

// packed reads a number that states its own size.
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

// Little reads up to 8 bytes, the least significant first.
func Little(data []byte) (number uint64) {
	for i, b := range data {
		number |= uint64(b) << (8 * i)
	}
	return number
}

// Big reads up to 8 bytes, the most significant first.
func Big(data []byte) (number uint64) {
	for _, b := range data {
		number = number<<8 | uint64(b)
	}
	return number
}

// Signed is Little in two's complement.
func Signed(data []byte) int64 {
	spare := uint(64-8*len(data)) & 63
	return int64(Little(data)<<spare) >> spare
}

package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// message reads through a replication message. A read past the end returns zeros and sets
// short, so a caller can make several reads and check for an error once.
type message struct {
	data  []byte
	short bool
}

var zeros [8]byte

func (m *message) fail() {
	m.data = nil
	m.short = true
}

func (m *message) take(size int) []byte {
	if size < 0 || size > len(m.data) {
		m.fail()
		return zeros[:]
	}
	taken := m.data[:size]
	m.data = m.data[size:]
	return taken
}

func (m *message) byte() byte     { return m.take(1)[0] }
func (m *message) uint16() int    { return int(binary.BigEndian.Uint16(m.take(2))) }
func (m *message) uint32() uint32 { return binary.BigEndian.Uint32(m.take(4)) }
func (m *message) uint64() uint64 { return binary.BigEndian.Uint64(m.take(8)) }

// name reads a string that ends with a zero byte.
func (m *message) name() string {
	name := m.take(bytes.IndexByte(m.data, 0))
	m.take(1)
	return string(name)
}

var errMalformed = errors.New("the server sent a malformed log message; check what lies between it and rowdrift")

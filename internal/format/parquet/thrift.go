package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// decodeThrift reads the struct at the start of data and returns its size. The
// strings in it borrow data.
func decodeThrift[T footer | pageHeader](data []byte, into *T) (size int, ok bool) {
	// The decoder trusts the lengths and the nesting that it meets, so they are checked first.
	in := input{data: data}
	in.skipThrift(thrift.STRUCT, 0)
	if in.failed {
		return 0, false
	}
	size = len(data) - len(in.data)
	return size, thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(data[:size])).Decode(into) == nil
}

// input reads bytes that may be damaged. After a failure it yields nothing more.
type input struct {
	data   []byte
	failed bool
}

func (in *input) fail() {
	in.data = nil
	in.failed = true
}

func (in *input) take(size uint64) []byte {
	if size > uint64(len(in.data)) {
		in.fail()
		return nil
	}
	taken := in.data[:size]
	in.data = in.data[size:]
	return taken
}

// little reads an unsigned integer of size bytes, the least significant first.
func (in *input) little(size int) (n uint64) {
	for i, b := range in.take(uint64(size)) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (in *input) uvarint() uint64 {
	n, size := binary.Uvarint(in.data)
	if size <= 0 {
		in.fail()
		return 0
	}
	in.data = in.data[size:]
	return n
}

func (in *input) varint() int64 {
	n := in.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// skipThrift passes a value in Thrift's compact protocol.
func (in *input) skipThrift(kind thrift.Type, depth int) {
	const maxDepth = 32
	if depth > maxDepth {
		in.fail()
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		in.take(1)
	case thrift.I16, thrift.I32, thrift.I64:
		in.uvarint()
	case thrift.DOUBLE:
		in.take(8)
	case thrift.BINARY:
		in.take(in.uvarint())
	case thrift.LIST, thrift.SET:
		header := in.little(1)
		count := header >> 4
		if count == 15 {
			count = in.uvarint()
		}
		for ; count > 0 && !in.failed; count-- {
			in.skipThrift(thrift.Type(header&15), depth+1)
		}
	case thrift.STRUCT:
		for header := in.little(1); header != 0; header = in.little(1) {
			if header>>4 == 0 {
				in.uvarint()
			}
			// A field's header holds a boolean itself.
			if field := thrift.Type(header & 15); field != thrift.TRUE && field != thrift.FALSE {
				in.skipThrift(field, depth+1)
			}
		}
	default:
		in.fail()
	}
}

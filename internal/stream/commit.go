package stream

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/value"
)

// AppendAt appends the time in ISO 8601, or nothing if it is not known. The Commit may be nil.
func (c *Commit) AppendAt(dst []byte) []byte {
	if c == nil || c.At.IsZero() {
		return dst
	}
	return value.AppendInstant(dst, c.At)
}

// AppendPosition appends nothing if there is none. The Commit may be nil.
func (c *Commit) AppendPosition(dst []byte) []byte {
	if c == nil {
		return dst
	}
	return append(dst, c.Position...)
}

// Label names the commit for a reader, on one line. The Commit may be nil.
func (c *Commit) Label() string {
	label := string(c.AppendAt(nil))
	if c == nil || c.Position == "" {
		return label
	}
	return strings.TrimSpace(label + " position " + display.Text(c.Position))
}

func (c *Commit) append(dst []byte) []byte {
	if c == nil {
		return append(dst, 0)
	}
	dst = append(binary.AppendUvarint(dst, uint64(len(c.Position))+1), c.Position...)
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(dst, uint64(c.At.Unix())), uint32(c.At.Nanosecond()))
}

func cutCommit(data []byte) (*Commit, []byte) {
	tag, start := binary.Uvarint(data)
	data = data[start:]
	if tag == 0 {
		return nil, data
	}
	position := data[:tag-1]
	data = data[tag-1:]
	at := time.Unix(int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint32(data[8:])))
	return &Commit{At: at.UTC(), Position: string(position)}, data[12:]
}

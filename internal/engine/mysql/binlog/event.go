package binlog

import (
	"bytes"
	"compress/zlib"
	"errors"
	"hash/crc32"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
)

// Kind is what an event is for.
type Kind byte

// Begin starts a transaction, or a statement that stands alone. Header starts a file.
// Unknown may have changed any table, and Other has changed none.
const (
	Unknown Kind = iota
	Other
	Header
	Rotate
	Begin
	Statement
	Table
	Insert
	Update
	Delete
	PartialUpdate
	Prepare
)

// The codes that need more than their kind.
const (
	codeLoad            = 18
	codePayload         = 40
	codeMySQLBegin      = 33
	codeAnonymousBegin  = 34
	codeMariaDBBegin    = 162
	codeZippedStatement = 165
)

var kinds = [256]Kind{
	15: Header, 4: Rotate, 19: Table, 38: Prepare,
	codeMySQLBegin: Begin, codeAnonymousBegin: Begin, 42: Begin, codeMariaDBBegin: Begin,
	2: Statement, codeLoad: Statement, codeZippedStatement: Statement,
	23: Insert, 30: Insert, 166: Insert, 169: Insert,
	24: Update, 31: Update, 167: Update, 170: Update, 39: PartialUpdate,
	25: Delete, 32: Delete, 168: Delete, 171: Delete,
	3: Other, 5: Other, 9: Other, 11: Other, 13: Other, 14: Other, 16: Other, 17: Other, 27: Other, 28: Other, 29: Other,
	35: Other, 36: Other, 37: Other, codePayload: Other, 41: Other, 160: Other, 161: Other, 163: Other, 164: Other,
}

const headerSize = 19

// Event borrows its bytes.
type Event struct {
	Kind Kind
	// Seconds is when it happened, in Unix time. End is the offset after it in its file, or 0.
	Seconds, End uint32
	code         byte
	flags        int
	body         []byte
}

// Splitter checks events, and unpacks those that hold others. It must be closed.
type Splitter struct {
	hasChecksums bool
	unzip        *zstd.Decoder
	event        Event
	inner        bytes.Buffer
}

// Close frees the decompressor.
func (s *Splitter) Close() {
	if s.unzip != nil {
		s.unzip.Close()
	}
}

// Split passes on an event, after any that it holds.
func (s *Splitter) Split(raw []byte, visit func(*Event) error) error {
	const checksumSize = 4
	if len(raw) < headerSize {
		return ErrMalformed
	}
	end := len(raw) - checksumSize
	if kinds[raw[4]] == Header {
		s.hasChecksums = raw[end-1] == 1
	} else if s.hasChecksums {
		if end < headerSize || crc32.ChecksumIEEE(raw[:end]) != uint32(Little(raw[end:])) {
			return ErrMalformed
		}
		raw = raw[:end]
	}
	if raw[4] == codePayload {
		if err := s.unpack(raw[headerSize:], visit); err != nil {
			return err
		}
	}
	s.event = parse(raw)
	return visit(&s.event)
}

func parse(raw []byte) Event {
	const ignorable = 0x80
	e := Event{Kind: kinds[raw[4]], code: raw[4], Seconds: uint32(Little(raw[:4])), End: uint32(Little(raw[13:17])), flags: int(Little(raw[17:19])), body: raw[headerSize:]}
	if e.Kind == Unknown && e.flags&ignorable != 0 {
		e.Kind = Other
	}
	return e
}

// unpack streams a transaction that MySQL compressed, which can be far larger than memory.
func (s *Splitter) unpack(body []byte, visit func(*Event) error) (err error) {
	const fieldMethod, methodZstd = 2, 0
	c := cursor{data: body}
	zipped := true
	for field := c.packed(); field != 0; field = c.packed() {
		setting := cursor{data: c.take(c.packed())}
		if field == fieldMethod {
			zipped = setting.packed() == methodZstd
		}
	}
	var events io.Reader = bytes.NewReader(c.data)
	if zipped && s.unzip == nil {
		s.unzip, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	}
	if zipped && err == nil {
		err = s.unzip.Reset(events)
		events = s.unzip
	}
	for err == nil && !c.short {
		s.inner.Reset()
		if read, err := io.CopyN(&s.inner, events, headerSize); read == 0 && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			break
		}
		if _, err = io.CopyN(&s.inner, events, int64(Little(s.inner.Bytes()[9:13]))-headerSize); err == nil {
			s.event = parse(s.inner.Bytes())
			s.event.End = 0
			if err := visit(&s.event); err != nil {
				return err
			}
		}
	}
	return ErrMalformed
}

// inflate undoes MariaDB's compression.
func inflate(c *cursor) {
	size := Big(c.take(c.number(1) & 7))
	var plain []byte
	reader, err := zlib.NewReader(bytes.NewReader(c.data))
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(reader, int64(size)))
	}
	c.data = plain
	if err != nil || uint64(len(plain)) != size {
		c.fail()
	}
}

// Rotation returns where the events after a Rotate are.
func (e *Event) Rotation() (file string, offset uint32, err error) {
	c := cursor{data: e.body}
	offset = uint32(c.number(8))
	return string(c.data), offset, c.err()
}

// Commit returns when the transaction of a Begin committed. Only MySQL logs more than seconds.
func (e *Event) Commit() time.Time {
	const start, size = 42, 7
	if (e.code == codeMySQLBegin || e.code == codeAnonymousBegin) && len(e.body) >= start+size {
		return time.UnixMicro(int64(Little(e.body[start:start+size]) &^ (1 << 55))).UTC()
	}
	return time.Unix(int64(e.Seconds), 0).UTC()
}

// IsPrepared reports whether a Begin of MariaDB is that of an XA transaction, whose fate comes later.
func (e *Event) IsPrepared() bool {
	const flags, prepared = 12, 64
	return e.code == codeMariaDBBegin && len(e.body) > flags && e.body[flags]&prepared != 0
}

// Commits reports whether a Prepare is a commit as well.
func (e *Event) Commits() bool { return len(e.body) == 0 || e.body[0] != 0 }

// UsesTemporary reports whether a Statement may name a table that only its session has.
func (e *Event) UsesTemporary() bool { return e.flags&4 != 0 }

// Statement returns the SQL of a Statement, and its session's database.
func (e *Event) Statement() (sql, database []byte, err error) {
	c := cursor{data: e.body}
	c.take(8)
	nameSize := c.number(1)
	c.take(2)
	settingsSize := c.number(2)
	if e.code == codeLoad {
		c.take(13)
	}
	c.take(settingsSize)
	database = c.take(nameSize)
	c.take(1)
	if e.code == codeZippedStatement {
		inflate(&c)
	}
	return c.data, database, c.err()
}

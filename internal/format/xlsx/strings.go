package xlsx

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// sharedStrings is the table of texts to which cells refer by number.
type sharedStrings struct {
	spools [2]*spill.Buffer
	// starts holds eight bytes for each text, and for the end of the last.
	texts, starts []byte
}

func newSharedStrings(limits spill.Limits) *sharedStrings {
	return &sharedStrings{spools: [2]*spill.Buffer{limits.NewBuffer(), limits.NewBuffer()}}
}

func (t *sharedStrings) read(ctx context.Context, w *workbook) (err error) {
	if w.parts[w.stringsPart] == nil {
		return nil
	}
	texts := t.spools[0]
	starts := t.spools[1]
	var text []byte
	var start [8]byte
	mark := func() error { return starts.Add(binary.LittleEndian.AppendUint64(start[:0], uint64(texts.Len()))) }
	err = w.scan(ctx, w.stringsPart, func(s *scanner) {
		if s.is("si") {
			text = appendRichText(text[:0], s)
			if err := errors.Join(mark(), texts.Add(text)); err != nil {
				s.fail(err)
			}
		}
	})
	if err == nil {
		err = mark()
	}
	if err == nil {
		t.texts, err = texts.Bytes()
	}
	if err == nil {
		t.starts, err = starts.Bytes()
	}
	return err
}

func (t *sharedStrings) at(i int) ([]byte, bool) {
	if i < 0 || i >= len(t.starts)/8-1 {
		return nil, false
	}
	return t.texts[binary.LittleEndian.Uint64(t.starts[8*i:]):binary.LittleEndian.Uint64(t.starts[8*i+8:])], true
}

func (t *sharedStrings) close() {
	t.spools[0].Close()
	t.spools[1].Close()
}

// appendRichText consumes the string that just opened. It joins the runs, and
// leaves out the phonetic guides.
func appendRichText(dst []byte, s *scanner) []byte {
	for depth := s.depth; s.child(depth); {
		switch {
		case s.is("t"):
			dst = appendUnescaped(dst, s, s.content())
		case s.is("r"):
			dst = appendRichText(dst, s)
		}
		if len(dst) > largestText {
			s.fail(errLargeText)
		}
	}
	return dst
}

const escapeSize = len("_x000D_")

// appendUnescaped undoes the escapes of characters that XML cannot hold, such as _x000D_.
func appendUnescaped(dst []byte, s *scanner, text []byte) []byte {
	for {
		at := bytes.Index(text, []byte("_x"))
		if at < 0 {
			return append(dst, text...)
		}
		dst = append(dst, text[:at]...)
		text = text[at:]
		r := escaped(text)
		size := escapeSize
		if r < 0 {
			r = '_'
			size = 1
		} else if first := r; utf16.IsSurrogate(first) {
			r = utf16.DecodeRune(first, escaped(text[size:]))
			size = 2 * size
			if r == utf8.RuneError {
				s.fail(fmt.Errorf("a text holds _x%04X_, which is half of a surrogate pair and no character; repair the cell", first))
				return dst
			}
		}
		dst = utf8.AppendRune(dst, r)
		text = text[size:]
	}
}

// escaped returns the code unit of the escape that starts text, or -1.
func escaped(text []byte) rune {
	if len(text) < escapeSize || string(text[:2]) != "_x" || text[escapeSize-1] != '_' {
		return -1
	}
	unit, err := strconv.ParseUint(string(text[2:escapeSize-1]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}

package xlsx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"
)

// scanner walks XML without building a tree or allocating for each tag. Names
// lose their namespace prefix. After a failure it yields nothing more.
type scanner struct {
	ctx    context.Context
	source io.Reader
	buffer []byte
	// unread is the end of buffer.
	unread []byte
	err    error

	// name and attributes are those of the last tag, and valid until the next.
	name, attributes []byte
	// open holds the names of the open elements, each after a space.
	open  []byte
	depth int
	// closing is set after a tag that closes itself.
	closing bool
	// text gathers character data while keep is set.
	text []byte
	keep bool
}

const (
	largestText = 16 << 20
	maxDepth    = 256
)

var (
	errXML       = damaged("its XML is malformed")
	errLargeText = fmt.Errorf("a cell or a tag is longer than the limit of %d MB; split it, or save the sheet as CSV", largestText>>20)
)

func (s *scanner) fail(err error) {
	s.unread = nil
	if s.err == nil {
		s.err = err
	}
}

// more extends unread, and reports whether it could.
func (s *scanner) more() bool {
	const step = 64 << 10
	if len(s.unread) > largestText {
		s.fail(errLargeText)
	}
	if err := s.ctx.Err(); err != nil {
		s.fail(err)
	}
	if s.err != nil || s.source == nil {
		return false
	}
	kept := len(s.unread)
	s.buffer = slices.Grow(append(s.buffer[:0], s.unread...), max(step, kept))
	s.unread = s.buffer
	for len(s.unread) < cap(s.unread) && s.source != nil {
		n, err := s.source.Read(s.unread[len(s.unread):cap(s.unread)])
		s.unread = s.unread[:len(s.unread)+n]
		if err == io.EOF {
			s.source = nil
		} else if err != nil {
			s.fail(damaged(err.Error()))
			return false
		}
	}
	return len(s.unread) > kept
}

// until consumes up to and including end, and returns what came before it.
func (s *scanner) until(end string) (before []byte, found bool) {
	for {
		if at := bytes.Index(s.unread, []byte(end)); at >= 0 {
			before = s.unread[:at]
			s.unread = s.unread[at+len(end):]
			return before, true
		}
		if !s.more() {
			return nil, false
		}
	}
}

func (s *scanner) take(prefix string) (found bool) {
	for len(s.unread) < len(prefix) && s.more() {
	}
	s.unread, found = bytes.CutPrefix(s.unread, []byte(prefix))
	return found
}

// next moves past one tag, and reports whether that opens an element.
func (s *scanner) next() (opens bool) {
	if s.closing {
		s.closing = false
		s.depth--
		return false
	}
	for s.err == nil {
		text, found := s.until("<")
		if s.keep {
			s.gather(text, true)
		}
		switch {
		case !found || len(s.unread) == 0 && !s.more():
			found = false
		case s.unread[0] != '!' && s.unread[0] != '?':
			return s.readTag()
		case s.take("?"):
			_, found = s.until("?>")
		case s.take("!--"):
			_, found = s.until("-->")
		case s.take("![CDATA["):
			text, found = s.until("]]>")
			if s.keep {
				s.gather(text, false)
			}
		default:
			found = false
		}
		if !found {
			s.fail(errXML)
		}
	}
	return false
}

func (s *scanner) readTag() (opens bool) {
	end := tagEnd(s.unread)
	for end < 0 && s.more() {
		end = tagEnd(s.unread)
	}
	if end <= 0 {
		s.fail(errXML)
		return false
	}
	tag := s.unread[:end]
	s.unread = s.unread[end+1:]
	if tag[0] == '/' {
		last := bytes.LastIndexByte(s.open, ' ')
		if last < 0 || !bytes.Equal(s.open[last+1:], bytes.TrimSpace(tag[1:])) {
			s.fail(errXML)
			return false
		}
		s.open = s.open[:last]
		s.depth--
		return false
	}
	s.closing = tag[end-1] == '/'
	if s.closing {
		tag = tag[:end-1]
	}
	size := 0
	for size < len(tag) && tag[size] > ' ' {
		size++
	}
	s.name = localName(tag[:size])
	s.attributes = tag[size:]
	if !s.closing {
		s.open = append(append(s.open, ' '), tag[:size]...)
	}
	s.depth++
	if s.depth > maxDepth || len(s.open) > largestText {
		s.fail(errXML)
	}
	return s.err == nil
}

// tagEnd returns the index of the first '>' outside quotes, or -1.
func tagEnd(data []byte) int {
	var quote byte
	for i, b := range data {
		switch {
		case quote != 0:
			if b == quote {
				quote = 0
			}
		case b == '"' || b == '\'':
			quote = b
		case b == '>':
			return i
		}
	}
	return -1
}

func localName(name []byte) []byte { return name[bytes.LastIndexByte(name, ':')+1:] }

// child moves to the next child of the element at a depth, past whatever is left
// of the one before. It returns false once the element has closed.
func (s *scanner) child(depth int) bool {
	for s.err == nil && s.depth >= depth {
		if s.next() && s.depth == depth+1 {
			return true
		}
	}
	return false
}

func (s *scanner) is(name string) bool { return string(s.name) == name }

// attribute returns an attribute of the last tag as it is written, or nil.
func (s *scanner) attribute(name string) []byte {
	for rest := s.attributes; ; {
		equals := bytes.IndexByte(rest, '=')
		if equals < 0 {
			return nil
		}
		key := bytes.TrimSpace(rest[:equals])
		quoted := bytes.TrimSpace(rest[equals+1:])
		size := -1
		if len(quoted) > 0 && (quoted[0] == '"' || quoted[0] == '\'') {
			size = bytes.IndexByte(quoted[1:], quoted[0])
		}
		if size < 0 {
			s.fail(errXML)
			return nil
		}
		if string(localName(key)) == name && !bytes.HasPrefix(key, []byte("xmlns")) {
			return quoted[1 : 1+size]
		}
		rest = quoted[size+2:]
	}
}

// word returns an attribute of the last tag as text.
func (s *scanner) word(name string) string {
	s.text = s.text[:0]
	s.gather(s.attribute(name), true)
	return string(s.text)
}

// content consumes the element that just opened and returns its text, valid until the next call.
func (s *scanner) content() []byte {
	s.text = s.text[:0]
	s.keep = true
	for depth := s.depth; s.child(depth); {
	}
	s.keep = false
	if !utf8.Valid(s.text) {
		s.fail(damaged("it holds text that is not valid UTF-8"))
	}
	return s.text
}

// gather adds to s.text, with every line end as LF, as XML prescribes.
func (s *scanner) gather(text []byte, entities bool) {
	for at := 0; at < len(text); at++ {
		b := text[at]
		switch {
		case b == '&' && entities:
			name, _, found := bytes.Cut(text[at+1:], []byte(";"))
			r, known := entity(name)
			if !found || !known {
				s.fail(errXML)
				return
			}
			s.text = utf8.AppendRune(s.text, r)
			at = at + len(name) + 1
		case b != '\r':
			s.text = append(s.text, b)
		case at+1 == len(text) || text[at+1] != '\n':
			s.text = append(s.text, '\n')
		}
	}
	if len(s.text) > largestText {
		s.fail(errLargeText)
	}
}

func entity(name []byte) (rune, bool) {
	if i := slices.Index([]string{"amp", "lt", "gt", "quot", "apos"}, string(name)); i >= 0 {
		return rune(`&<>"'`[i]), true
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, found := bytes.CutPrefix(digits, []byte("x")); found {
		digits = hex
		base = 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	return rune(code), numeric && err == nil && utf8.ValidRune(rune(code))
}

// scan calls visit for each child of the root element, and reads on to the end,
// where a zip entry's checksum is verified.
func scan(ctx context.Context, source io.Reader, visit func(*scanner)) error {
	s := &scanner{ctx: ctx, source: source}
	if s.take("\xff\xfe") || s.take("\xfe\xff") {
		return errors.New("the workbook's XML is in UTF-16, which cannot be read; open it in a spreadsheet and save it again")
	}
	s.next()
	for s.child(1) {
		visit(s)
	}
	if _, found := s.until("<"); found && !s.take("!--") && !s.take("?") {
		s.fail(errXML)
	}
	s.unread = nil
	for s.more() {
		s.unread = nil
	}
	return s.err
}

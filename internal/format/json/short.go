package json

import (
	"encoding/binary"

	"github.com/rowdrift/rowdrift/table"
)

const (
	// windowSize holds a lead of up to 31 bytes, a quote and a short string.
	windowSize = 32 + shortString
	// shortCell is the room for a tag and a short string, whose closing quote becomes a comma.
	shortCell = 1 + shortString
	// textTag is what source.AppendMixed puts before text.
	textTag = 'a' + byte(table.Text)
)

// lead is the text from one value up to the next, as in `, "name": `, and the column that it names.
type lead struct {
	text   []byte
	column int
	// words has the text and a quote, if they fit, and masks has their bits. Otherwise nothing matches them.
	words, masks [4]uint64
}

func newLead(text []byte, column int) lead {
	l := lead{text: text, column: column, words: [4]uint64{1}}
	var padded [32]byte
	if len(text) == 0 || len(text) >= len(padded) {
		return l
	}
	padded[copy(padded[:], text)] = '"'
	for i := range l.words {
		l.words[i] = binary.LittleEndian.Uint64(padded[8*i:])
		l.masks[i] = 1<<(8*max(len(text)+1-8*i, 0)) - 1
	}
	return l
}

// copyShortStringsPortable reads members for as long as each is the next column, has the same lead as before, and is
// a short plain string. It appends their cells within the capacity of dst, and returns its new length.
func copyShortStringsPortable(r *denseReader, s *rowState, dst []byte) int {
	word := binary.LittleEndian.Uint64
	out := len(dst)
	for s.previous < len(r.cells) && s.at+windowSize <= len(r.data) && out+shortCell <= cap(dst) {
		l := &r.leads[s.previous]
		c := &r.cells[s.previous]
		window := (*[windowSize]byte)(r.data[s.at:])
		differences := (word(window[0:])&l.masks[0] ^ l.words[0]) | (word(window[8:])&l.masks[1] ^ l.words[1]) |
			(word(window[16:])&l.masks[2] ^ l.words[2]) | (word(window[24:])&l.masks[3] ^ l.words[3])
		if differences != 0 || l.column != s.previous || c.row == r.row {
			break
		}
		text := (*[shortString]byte)(window[len(l.text)+1:])
		size := firstMarked(markSpecial(word(text[0:])), markSpecial(word(text[8:])))
		if size == shortString || text[size] != '"' {
			break
		}
		cell := (*[shortCell]byte)(dst[out : out+shortCell])
		cell[0] = textTag
		*(*[shortString]byte)(cell[1:]) = *text
		cell[1+size] = ','
		*c = denseCell{r.row, out, out + 1 + size, c.shortStrings + 1}
		out += size + 2
		s.at += len(l.text) + size + 2
		s.previous++
	}
	return out
}

package textfile

import (
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// ebcdic is one of the library's EBCDIC code pages, in which NEL ends a line as LF does.
type ebcdic struct {
	base encoding.Encoding
	// The byte that base decodes as theirs[i] is decoded as ours[i] instead.
	theirs, ours []rune
}

// codePage500, which the library lacks, differs from code page 037 in seven places.
var codePage500 = &ebcdic{base: charmap.CodePage037, theirs: []rune("¢|!¬^[]"), ours: []rune("[!]^¢¬|")}

func (e *ebcdic) NewDecoder() *encoding.Decoder {
	const nextLine = '\u0085'
	corrected := translate(slices.Concat(e.theirs, []rune{nextLine}), slices.Concat(e.ours, []rune{'\n'}))
	return &encoding.Decoder{Transformer: transform.Chain(e.base.NewDecoder(), corrected)}
}

func (e *ebcdic) NewEncoder() *encoding.Encoder {
	return &encoding.Encoder{Transformer: transform.Chain(translate(e.ours, e.theirs), e.base.NewEncoder())}
}

func translate(from, to []rune) transform.Transformer {
	return runes.Map(func(r rune) rune {
		if i := slices.Index(from, r); i >= 0 {
			return to[i]
		}
		return r
	})
}

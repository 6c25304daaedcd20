package oracle

import (
	"bytes"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sijms/go-ora/v2/converters"
)

const (
	// Oracle numbers its character sets of one byte below this.
	firstMultibyte = 800
	// cesu8Charset is the character set named UTF8, which is CESU-8.
	cesu8Charset = 871
)

// correctedConverter returns a converter for a character set that the driver's own would garble, and else nil.
func correctedConverter(characterSet int) converters.IStringConverter {
	own := converters.NewStringConverter(characterSet)
	if characterSet == cesu8Charset {
		return cesu8{own}
	}
	if own == nil || characterSet >= firstMultibyte {
		return nil
	}
	corrected := &strictSingleByte{IStringConverter: own}
	for b := range corrected.unassigned {
		character := own.Decode([]byte{byte(b)})
		owner := own.Encode(character)
		corrected.unassigned[b] = !bytes.Equal(owner, []byte{byte(b)}) && own.Decode(owner) == character
	}
	if !slices.Contains(corrected.unassigned[:], true) {
		return nil
	}
	return corrected
}

// strictSingleByte decodes a byte that is not in the character set, such as an accent in US7ASCII, as invalid
// UTF-8, which stops the read. The driver decodes all such bytes as the same character, so that different
// values would be equal.
type strictSingleByte struct {
	converters.IStringConverter
	unassigned [256]bool
}

func (s *strictSingleByte) Clone() converters.IStringConverter { return s }

func (s *strictSingleByte) Decode(data []byte) string {
	if slices.ContainsFunc(data, func(b byte) bool { return s.unassigned[b] }) {
		return "\xff"
	}
	return s.IStringConverter.Decode(data)
}

// cesu8 encodes a character beyond U+FFFF as two surrogates of three bytes each. The driver mistakes that
// character set for plain UTF-8.
type cesu8 struct{ converters.IStringConverter }

func (p cesu8) Clone() converters.IStringConverter { return p }

func (cesu8) Encode(text string) []byte {
	data := make([]byte, 0, len(text))
	for _, r := range text {
		if utf16.RuneLen(r) < 2 {
			data = utf8.AppendRune(data, r)
			continue
		}
		high, low := utf16.EncodeRune(r)
		for _, half := range [...]rune{high, low} {
			data = append(data, 0xed, 0x80|byte(half>>6&0x3f), 0x80|byte(half&0x3f))
		}
	}
	return data
}

// Decode leaves a lone surrogate as it is, which is invalid text.
func (cesu8) Decode(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	text := make([]byte, 0, len(data))
	for len(data) > 0 {
		if r := utf16.DecodeRune(surrogate(data), surrogate(data[min(3, len(data)):])); r != utf8.RuneError {
			text = utf8.AppendRune(text, r)
			data = data[6:]
		} else {
			text = append(text, data[0])
			data = data[1:]
		}
	}
	return string(text)
}

// surrogate decodes the first three bytes if they may be a surrogate, and otherwise returns 0.
func surrogate(data []byte) rune {
	if len(data) < 3 || data[0] != 0xed || utf8.RuneStart(data[1]) || utf8.RuneStart(data[2]) {
		return 0
	}
	return 0xd000 | rune(data[1]&0x3f)<<6 | rune(data[2]&0x3f)
}

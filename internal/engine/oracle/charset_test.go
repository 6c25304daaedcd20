package oracle

import (
	"testing"
	"unicode/utf8"
)

func TestBytesThatAreNoCharactersAreInvalid(t *testing.T) {
	const ascii, latin1, greek, unicode = 1, 31, 37, 873
	for _, c := range []struct {
		characterSet     int
		valid, is, wrong string
	}{{ascii, "why?", "why?", "caf\xe9"}, {greek, "a\xe1?", "aα?", "a\xd2"}} {
		converter := correctedConverter(c.characterSet).Clone()
		if got := converter.Decode([]byte(c.valid)); got != c.is {
			t.Errorf("%d: got %q", c.characterSet, got)
		}
		if got := converter.Decode([]byte(c.wrong)); utf8.ValidString(got) {
			t.Errorf("%d: %q is read as %q", c.characterSet, c.wrong, got)
		}
	}
	if correctedConverter(latin1) != nil || correctedConverter(unicode) != nil {
		t.Error("a character set that the driver gets right is corrected")
	}
}

func TestOraclesUTF8HasSurrogatePairs(t *testing.T) {
	const text, stored = "é😀힣", "é\xed\xa0\xbd\xed\xb8\x80힣"
	converter := correctedConverter(cesu8Charset).Clone()
	if got := string(converter.Encode(text)); got != stored {
		t.Errorf("sent %q", got)
	}
	for data, want := range map[string]string{stored: text, text: text, "a\xed\xa0\xbd": "a\xed\xa0\xbd", "\xed": "\xed"} {
		if got := converter.Decode([]byte(data)); got != want {
			t.Errorf("%q is read as %q", data, got)
		}
	}
}

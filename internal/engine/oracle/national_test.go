package oracle

import (
	"testing"
	"unicode/utf8"
)

// The driver looks a LOB's converter up by its number, and falls back on the database's.
func TestADatabaseInUTF8KeepsAConverterForLOBs(t *testing.T) {
	const latin1 = 31
	for _, test := range []struct{ database, national, want int }{
		{utf8Charset, utf16Charset, utf16Charset}, {utf8Charset, cesu8Charset, utf16Charset}, {cesu8Charset, cesu8Charset, utf16Charset}, {latin1, cesu8Charset, cesu8Charset},
	} {
		if got := charsetsFor(test.database, test.national).national.Clone().GetLangID(); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
	if charsetsFor(utf8Charset, utf16Charset) != usualCharsets {
		t.Error("the usual character sets need a second login")
	}
}

func TestHalfOfASurrogatePairIsInvalid(t *testing.T) {
	converter := usualCharsets.national.Clone()
	const text = "é😀\ufffd"
	if got := converter.Decode(converter.Encode(text)); got != text {
		t.Errorf("got %q", got)
	}
	for _, data := range []string{"\xd8\x3d", "\xd8\x3d\x00a", "\xde\x00\xd8\x3d", "\x00"} {
		if got := converter.Decode([]byte(data)); utf8.ValidString(got) {
			t.Errorf("%q is read as %q", data, got)
		}
	}
}

package oracle

import (
	"testing"
	"unicode/utf8"
)

// The driver looks a LOB's converter up by its number, and falls back on the database's.
func TestADatabaseInUTF8KeepsAConverterForLOBs(t *testing.T) {
	const latin1 = 31
	for _, test := range []struct{ database, national, want int }{
		{plainUTF8, bigUTF16, bigUTF16}, {plainUTF8, pairedUTF8, bigUTF16}, {pairedUTF8, pairedUTF8, bigUTF16}, {latin1, pairedUTF8, pairedUTF8},
	} {
		if got := charsetsFor(test.database, test.national).national.Clone().GetLangID(); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
	if charsetsFor(plainUTF8, bigUTF16) != usualCharsets {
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

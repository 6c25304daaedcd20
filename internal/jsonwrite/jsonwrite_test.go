package jsonwrite_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/jsonwrite"
	"github.com/rowdrift/rowdrift/table"
)

var values = []struct {
	kind       table.Kind
	text, want string
}{
	{table.Text, "é<\"\\\n\r\t\b\f\x00", `"é<\"\\\n\r\t\u0008\u000c\u0000"`},
	{table.Text, "7", `"7"`},
	{table.Boolean, "true", `true`},
	{table.Boolean, "yes", `"yes"`},
	{table.Integer, "-9007199254740992", `-9007199254740992`},
	{table.Integer, "9007199254740993", `"9007199254740993"`},
	{table.Integer, "007", `"007"`},
	{table.Decimal, "1.50", `"1.50"`},
	{table.Float, "1e+21", `1e+21`},
	{table.Float, "-Infinity", `"-Infinity"`},
	{table.Float, "1 2", `"1 2"`},
	{table.JSON, " {\"a\": [1.0, \"\\u00e9 \\ud83d\"],\n\"a\": 1E2} ", `{"a":[1.0,"\u00e9 \ud83d"],"a":1E2}`},
	{table.JSON, "null", `"null"`},
	{table.JSON, "[1] [2]", `"[1] [2]"`},
	{table.JSON, "[1,", `"[1,"`},
}

func TestOnlyExactValuesAreWrittenWithoutQuotes(t *testing.T) {
	for _, test := range values {
		got := jsonwrite.AppendValue([]byte("x"), test.kind, []byte(test.text))
		if string(got) != "x"+test.want {
			t.Errorf("%v %q: got %s, want x%s", test.kind, test.text, got, test.want)
		}
	}
}

// Any value comes out as a string of its text, or as that text without white space.
func FuzzAppendValue(f *testing.F) {
	for _, test := range values {
		f.Add(byte(test.kind), []byte(test.text))
	}
	f.Fuzz(func(t *testing.T, kind byte, text []byte) {
		if !utf8.Valid(text) {
			return
		}
		got := jsonwrite.AppendValue(nil, table.Kind(kind), text)
		if got[0] == '"' {
			var read string
			if err := json.Unmarshal(got, &read); err != nil || read != string(text) {
				t.Errorf("%q was written as %s: %v", text, got, err)
			}
			return
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, text); err != nil || !bytes.Equal(got, compact.Bytes()) {
			t.Errorf("%q was written as %s: %v", text, got, err)
		}
	})
}

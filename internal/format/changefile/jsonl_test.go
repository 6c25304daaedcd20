package changefile_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/format/changefile"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
)

func flatten(t *testing.T, lines ...string) (*changefile.Flattener, string, error) {
	t.Helper()
	file := formattest.Pipe(t, []byte(strings.Join(lines, "\n")), false)
	t.Cleanup(func() { _ = file.Close() })
	flattener := changefile.Flatten(t.Context(), file)
	flat, err := io.ReadAll(flattener)
	return flattener, string(flat), err
}

func TestDataColumnsNeverClashWithAddedFields(t *testing.T) {
	for name, want := range map[string]string{"op": "op", "_id": "_id", "_op": "__op", "__op": "___op", "_AT": "__AT", "_changed": "__changed"} {
		escaped := changefile.Escape(name)
		back, isData := changefile.Unescape(escaped)
		if escaped != want || back != name || !isData {
			t.Errorf("%s becomes %s, and then %s; data: %t", name, escaped, back, isData)
		}
	}
	for _, field := range []string{changefile.OpField, changefile.AtField, changefile.PositionField} {
		if _, isData := changefile.Unescape(field); isData {
			t.Errorf("%s is taken for data", field)
		}
	}
}

func TestFlattenKeepsOrderAndDigits(t *testing.T) {
	flattener, got, err := flatten(t,
		`{"op":"D","key":{"id":1}}`,
		``,
		`{"op":"U","position":"0/1","key":{"id":2},"before":{"id":2,"_op":1.10},"after":{"id":2,"_op":12345678901234567890}}`,
		`{"op":"I","at":"2026-01-05T00:00:00Z","after":{"_op":null,"id":3}}`)
	want := `{"_op":"D","id":1}
{"_op":"O","_position":"0/1","id":2,"__op":1.10}
{"_op":"U","_position":"0/1","id":2,"__op":12345678901234567890}
{"_op":"I","_at":"2026-01-05T00:00:00Z","__op":null,"id":3}
`
	if err != nil || got != want {
		t.Errorf("got %v and\n%swant\n%s", err, got, want)
	}
	if !slices.Equal(flattener.Key, []string{"id"}) || !slices.Equal(flattener.After, []string{"id", "_op"}) {
		t.Errorf("got the key %q and the columns %q", flattener.Key, flattener.After)
	}
}

func TestFlattenNamesTheLineThatIsNoWholeChange(t *testing.T) {
	for line, want := range map[string]string{
		`{"op":"U","after":{"id":2}}`: "other columns",
		`{"op":"U","key":{"id":2}}`:   "no after",
		`{"op":"D"}`:                  "neither before nor key",
		`{"op":"X"}`:                  `the op is "X"`,
		`{"op":"I","after":[2]}`:      "must be objects",
		`{"op":"I","after":{"id":2,`:  "not a change",
		`[]`:                          "unexpected array",
	} {
		flattener, _, err := flatten(t, `{"op":"I","after":{"id":1,"v":"a"}}`, "", line)
		if err == nil || !strings.Contains(err.Error(), want) || flattener.Line != 3 {
			t.Errorf("%s: got %v on line %d; want %q", line, err, flattener.Line, want)
		}
	}
}

package json_test

import (
	standard "encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/format/json"
)

const schema = `{"type":"struct"}`

// walk returns an object's cells as "a=1 b=x", with "?" for one that cannot be read.
func walk(walker *json.Walker, object string) (string, error) {
	members, err := walker.Members(nil, []byte(object))
	var cells []string
	for _, member := range members {
		_, text, null, err := walker.Cell(member.Value)
		switch {
		case err != nil:
			text = []byte("?")
		case null:
			text = []byte("NULL")
		}
		cells = append(cells, fmt.Sprintf("%s=%s", member.Name, text))
	}
	return strings.Join(cells, " "), err
}

var objects = []struct{ object, want, wantErr string }{
	{` { "\u0061" : "x\"" , "b":{ "c" : 1e2 }, "d":null, "a":false } `, `a=x" b={"c":1e2} d=NULL a=false`, ""},
	{`{"schema": ` + schema + ` ,"payload":{"id":7}}`, "schema=" + schema + ` payload={"id":7}`, ""},
	{`{"schema":` + schema + `"id":7}`, "schema=" + schema, `expected "," or "}"`},
	{`{"id":7,"note":"ab`, "id=7 note=?", "stops in the middle"},
	{`{"id":7,"note":"ab\"`, "id=7 note=?", "stops in the middle"},
	{`{"id":7,"price":1.,"n":1}`, "id=7 price=?", "expected a value"},
	{`{"id":7,"ok":tru`, "id=7 ok=?", "stops in the middle"},
	{`{"id":7,"doc":{"a":1,"a":2}}`, "id=7 doc=?", `field "a" appears twice`},
	{`{"id":7,"doc":` + nest(1001) + "}", "id=7 doc=?", "nested deeper"},
	{"{\"id\":7,\"note\":\"\xff\"}", "id=7 note=?", "not valid UTF-8"},
	{`{"id":7} {}`, "id=7", "text follows the end"},
	{`[7]`, "", "expected an object"},
}

func TestWalkerReadsUpToAnError(t *testing.T) {
	for _, walker := range []*json.Walker{{}, {Checked: []byte(schema)}} {
		for _, test := range objects {
			got, err := walk(walker, test.object)
			if got != test.want || (err == nil) != (test.wantErr == "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
				t.Errorf("%.60s: got %q, %v; want %q, %s", test.object, got, err, test.want, test.wantErr)
			}
		}
	}
}

// A Walker accepts only JSON, and skipping a checked value changes nothing.
func FuzzWalker(f *testing.F) {
	for _, test := range objects {
		f.Add(test.object)
	}
	f.Fuzz(func(t *testing.T, object string) {
		want, wantErr := walk(&json.Walker{}, object)
		if wantErr == nil && !standard.Valid([]byte(object)) {
			t.Errorf("%q is not JSON, but was read", object)
		}
		got, err := walk(&json.Walker{Checked: []byte(schema)}, object)
		if got != want || (err == nil) != (wantErr == nil) {
			t.Errorf("%q gives %q, %v, but with a checked value %q, %v", object, want, wantErr, got, err)
		}
	})
}

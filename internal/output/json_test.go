package output_test

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/output/outputtest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

func TestJSONValues(t *testing.T) {
	for _, c := range []struct {
		kind                  table.Kind
		text, jsonl, debezium string
	}{
		{table.Text, "7", `"7"`, `"7"`},
		{table.Boolean, "true", `true`, `true`},
		{table.Integer, "-9007199254740992", `-9007199254740992`, `-9007199254740992`},
		{table.Integer, "9007199254740993", `"9007199254740993"`, `9007199254740993`},
		{table.Integer, "9223372036854775808", `"9223372036854775808"`, `"9223372036854775808"`},
		{table.Decimal, "40.00", `"40.00"`, `"40.00"`},
		{table.Float, "1e+21", `1e+21`, `1e+21`},
		{table.Float, "NaN", `"NaN"`, `"NaN"`},
		{table.Float, "-Infinity", `"-Infinity"`, `"-Infinity"`},
		{table.Date, "0000-00-00", `"0000-00-00"`, `"0000-00-00"`},
		{table.Binary, `\x00ff`, `"\\x00ff"`, `"AP8="`},
		{table.JSON, "{\"a b\":\n [1.10, \"\\\" \"]}", `{"a b":[1.10,"\" "]}`, `"{\"a b\":\n [1.10, \"\\\" \"]}"`},
		{table.JSON, "null", `"null"`, `"null"`},
		{table.JSON, `"a"`, `"\"a\""`, `"\"a\""`},
		{table.JSON, `{},"op":"D"`, `"{},\"op\":\"D\""`, `"{},\"op\":\"D\""`},
		{table.JSON, outputtest.Null, `null`, `null`},
	} {
		plain := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column("v", c.kind)).Add(table.Insert, "1", c.text)
		tagged := plain
		if c.text != outputtest.Null {
			tagged = outputtest.New(outputtest.Column("id", table.Integer), source.Column{Name: "v", Mixed: true}).Add(table.Insert, "1", outputtest.Mixed(c.kind, c.text))
		}
		for _, f := range []*outputtest.Fixture{plain, tagged} {
			outputtest.Expect(t, "jsonl", string(f.As(t, "jsonl")), `{"op":"I","key":{"id":1},"before":null,"after":{"id":1,"v":`+c.jsonl+`},"changed":[]}`+"\n")
			outputtest.Expect(t, "debezium", string(f.Write(t, output.Options{Format: "debezium", Table: "s.x"})), `{"before":null,"after":{"id":1,"v":`+c.debezium+
				`},"source":{"connector":"rowdrift","schema":"s","table":"x","ts_ms":null},"op":"c","ts_ms":null}`+"\n")
		}
	}
}

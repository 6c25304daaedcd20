package envelope_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/feed/envelope"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// Whatever a column's schema and values, each record gives one event unless the run stops. That has a
// fault or a whole row, in which a value that is not empty has not become so, and an array is still JSON.
func FuzzValues(f *testing.F) {
	f.Add(``, `253402300799000000`, `1760000000000000`, "postgresql", byte(table.Timestamp))
	f.Add(``, `"deadbeef"`, `"3q0="`, "", byte(table.Binary))
	f.Add(``, `{"scale":2,"value":"MDk="}`, `"1234"`, "mysql", byte(table.Decimal))
	f.Add(`"type":"array","items":{"name":"Decimal","parameters":{"scale":"2"}}`, `["MDk=",null]`, `[]`, "", byte(table.JSON))
	f.Add(`"name":"io.debezium.data.Bits","parameters":{"length":"12"}`, `"BQE="`, `""`, "mysql", byte(table.Text))
	f.Add(`"name":"io.debezium.data.geometry.Point"`, `{"x":1,"y":2,"wkb":"AQEAACDmEAAA","srid":4326}`, `{}`, "mysql", byte(table.Binary))
	f.Fuzz(func(t *testing.T, schema, first, second, connector string, kind byte) {
		if !json.Valid([]byte(first)) || !json.Valid([]byte(second)) || !json.Valid([]byte("{"+schema+"}")) {
			return
		}
		name, _ := json.Marshal(connector)
		records := func(_ context.Context, visit func([]byte, int64) error) error {
			for i, sent := range []string{first, second} {
				text := `{"op":"c","after":{"v":` + sent + `},"source":{"connector":` + string(name) + `}}`
				if schema != "" {
					text = `{"schema":{"fields":[{"field":"after","fields":[{` + schema + `,"field":"v"}]}]},"payload":` + text + "}"
				}
				if err := visit([]byte(text), int64(i+1)); err != nil {
					return err
				}
			}
			return nil
		}
		base := source.Column{Name: "v", Kind: table.Kind(kind) % (table.Binary + 1), Size: 32, Scale: 6}
		options := feed.Options{Format: feed.Debezium, BaseColumns: []source.Column{base}, Limits: spill.Divide(16<<20, 1, ""), Notify: func(string) {}}
		events, err := envelope.Open(t.Context(), source.Info{}, records, options)
		if err != nil {
			return
		}
		defer events.Close() //nolint:errcheck // it was only read
		row := record.New(&events.Info().Layout)
		count := 0
		err = events.Read(t.Context(), func(e *feed.Event) error {
			sent := strings.TrimSpace([]string{first, second}[count])
			count++
			if e.Fault != nil || !e.HasAfter(0) || sent == "null" || sent == `""` {
				return nil
			}
			row.Load(e.After)
			text, _ := row.Cell(0)
			column := events.Info().Columns[0]
			if column.Mixed {
				column.Kind, text = source.CutMixed(text)
			}
			if len(text) == 0 || column.Kind == table.JSON && sent[0] == '[' && !json.Valid(text) {
				t.Errorf("%s became %q", sent, text)
			}
			return nil
		})
		if err != nil || count != 2 {
			t.Errorf("%d events: %v", count, err)
		}
	})
}

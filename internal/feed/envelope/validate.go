package envelope

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

func (d *decoder) findUntyped(count int) []bool {
	untyped := make([]bool, count)
	for i, col := range d.columns {
		isTyped := col.hasSchema || col.isText || col.possible != 0
		untyped[i] = d.Format == feed.Debezium && !isTyped
	}
	return untyped
}

// reportUntyped warns if the target is about to be created from a feed without a schema.
// Nothing then shows which numbers are times.
func (d *decoder) reportUntyped() {
	hasSchema := func(col *column) bool { return col.hasSchema }
	if len(d.BaseColumns) > 0 || len(d.columns) == 0 || d.connector == "" || d.connector == rowdrift || slices.ContainsFunc(d.columns, hasSchema) {
		return
	}
	d.Notify(d.info.Name + ": neither it nor the target gives types, so any date, time, decimal or bytes stay as the connector encodes them; create the table first, or " + withSchema)
}

// MayBeEncoded reports whether Validate can fail for a column.
func (f *Feed) MayBeEncoded(column int) bool { return f.untyped[column] }

// Validate refuses a count in place of a date or a time, and base64 in place of a number or of bytes.
func (f *Feed) Validate(column int, stored, sent []byte) error {
	// A JSON boolean is never encoded, although "true" is valid base64 and SQLite stores it as a number.
	if !f.untyped[column] || len(sent) == 0 || f.info.Columns[column].Kind == table.Boolean {
		return nil
	}
	name := f.info.Columns[column].Name
	asType := func(kind table.Kind) string { return "--type " + display.ShellWord(name+"="+kind.String()) }
	kind := kindOfTime(stored)
	_, isCount := integer(sent)
	switch {
	case kind != table.Text && isCount:
	case isBytes(stored) && !isBytes(sent):
		kind = table.Binary
	case len(sent)%4 == 0 && !isCount && isBase64(sent) && isNumber(stored) && !isNumber(sent):
		return fmt.Errorf("column %q has %.60s in place of %.60s, so it seems to be a decimal in base64; %s, or with decimal.handling.mode=string, or pass %s if it is none",
			name, sent, stored, withSchema, asType(table.Text))
	default:
		return nil
	}
	return fmt.Errorf("column %q has %.60s in place of %.60s, so it seems to be encoded; pass %s, or %s", name, sent, stored, asType(kind), withSchema)
}

func isNumber(text []byte) bool {
	_, err := strconv.ParseFloat(string(text), 64)
	return err == nil
}

func isBase64(text []byte) bool {
	_, err := base64.StdEncoding.AppendDecode(nil, text)
	return err == nil
}

func isBytes(text []byte) bool {
	if !bytes.HasPrefix(text, []byte(`\x`)) {
		return false
	}
	_, err := value.Read(nil, table.Binary, text, value.Style{})
	return err == nil
}

// kindOfTime returns Text for what is no date or time in the order of ISO 8601.
func kindOfTime(text []byte) table.Kind {
	kind := table.Timestamp
	switch {
	case len(text) < len(time.TimeOnly):
		return table.Text
	case text[2] == ':':
		kind = table.Time
	case text[4] != '-':
		return table.Text
	case len(text) == len(time.DateOnly):
		kind = table.Date
	}
	if _, err := value.Parse(nil, kind, text, value.Style{}); err != nil {
		return table.Text
	}
	return kind
}

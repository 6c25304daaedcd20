package envelope

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// encoding is how Debezium formats a column's values, by the latest schema.
type encoding struct {
	// hasSchema is set once a schema has described the column.
	hasSchema bool
	// unit is what a time counts, if it is a number.
	unit time.Duration
	// hasScale is set for a decimal whose schema gives a scale that can be used.
	hasScale    bool
	hasGeometry bool
	// bits is the length of a BIT(n).
	bits int
	// item is set for an array whose items are encoded.
	item *column
}

// connectSchema is Kafka Connect's description of a value.
type connectSchema struct {
	Type, Name, Field string
	Parameters        map[string]string
	Fields            []connectSchema
	Items             *connectSchema
}

type logicalType struct {
	kind table.Kind
	unit time.Duration
}

// logicalTypes go by the last part of their names. Connect's own dates and times are as Debezium's of the same name.
var logicalTypes = map[string]logicalType{
	"Date": {table.Date, 24 * time.Hour}, "IsoDate": {kind: table.Date},
	"Time": {table.Time, time.Millisecond}, "MicroTime": {table.Time, time.Microsecond}, "NanoTime": {table.Time, time.Nanosecond},
	"Timestamp": {table.Timestamp, time.Millisecond}, "MicroTimestamp": {table.Timestamp, time.Microsecond}, "NanoTimestamp": {table.Timestamp, time.Nanosecond},
	"IsoTime": {kind: table.Time}, "IsoTimestamp": {kind: table.Timestamp}, "ZonedTimestamp": {kind: table.Instant},
	"MicroDuration": {table.Interval, time.Microsecond}, "NanoDuration": {table.Interval, time.Nanosecond}, "Interval": {kind: table.Interval},
	"Decimal": {kind: table.Decimal}, "VariableScaleDecimal": {kind: table.Decimal},
	"Json": {kind: table.JSON}, "Uuid": {kind: table.UUID},
}

var physicalTypes = map[string]source.Column{
	"boolean": {Kind: table.Boolean}, "bytes": {Kind: table.Binary},
	"int8": {Kind: table.Integer, Size: 16}, "int16": {Kind: table.Integer, Size: 16}, "int32": {Kind: table.Integer, Size: 32}, "int64": {Kind: table.Integer, Size: 64},
	"float": {Kind: table.Float, Size: 32}, "float32": {Kind: table.Float, Size: 32}, "double": {Kind: table.Float, Size: 64}, "float64": {Kind: table.Float, Size: 64},
	"array": {Kind: table.JSON}, "map": {Kind: table.JSON}, "struct": {Kind: table.JSON},
}

// readSchema describes the columns anew if the schema is not that of the record before.
func (d *decoder) readSchema(text []byte, isFlat bool) error {
	if isTombstone(text) || bytes.Equal(text, d.walker.Checked) {
		return nil
	}
	var schema connectSchema
	if err := json.Unmarshal(text, &schema); err != nil || text[0] != '{' {
		return errors.New("the schema is not one of Kafka Connect; export the records with its JsonConverter")
	}
	var fields []connectSchema
	for _, field := range schema.Fields {
		if isFlat && !d.isControl(field.Field) {
			fields = append(fields, field)
		} else if !isFlat && (field.Field == "before" || field.Field == "after") {
			fields = append(fields, field.Fields...)
		}
	}
	for i := range fields {
		index, err := d.columnOf([]byte(fields[i].Field))
		if err != nil {
			return err
		}
		d.columns[index].setType(&fields[i])
	}
	d.hasWholeRow = d.hasWholeRow || len(fields) > 0
	d.walker.Checked = bytes.Clone(text)
	return nil
}

func (c *column) setType(field *connectSchema) {
	name := c.Name
	c.Column = physicalTypes[field.Type]
	c.encoding = encoding{hasSchema: true}
	if logical, known := logicalTypes[field.Name[strings.LastIndexByte(field.Name, '.')+1:]]; known {
		c.Column = source.Column{Kind: logical.kind}
		c.unit = logical.unit
	}
	c.Name = name
	c.hasGeometry = strings.HasPrefix(field.Name, "io.debezium.data.geometry.")
	if field.Name == "io.debezium.data.Bits" {
		c.Kind = table.Text
		c.bits, _ = strconv.Atoi(field.Parameters["length"])
		if c.bits <= 0 {
			c.bits = math.MaxInt32
		}
	}
	if field.Items != nil {
		item := &column{}
		item.setType(field.Items)
		if item.unit != 0 || item.item != nil || item.bits > 0 || item.Kind == table.Decimal || item.Kind == table.Binary {
			c.item = item
		}
	}
	switch c.Kind {
	case table.Decimal:
		scale, err := strconv.Atoi(field.Parameters["scale"])
		c.hasScale = err == nil && scale <= maxScale && scale >= -maxScale
		if c.hasScale {
			c.Scale = scale
		}
	case table.Time, table.Timestamp, table.Instant:
		c.Scale = 6
		if c.unit == time.Nanosecond {
			c.Scale = 9
		}
	default:
	}
}

package parquet

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Definition is what a footer says of a file, apart from its rows.
type Definition struct {
	// Name is that of the schema's root.
	Name     string
	Fields   []Column
	Metadata []KeyValue
}

// Column is a field of the schema's root, and the way in which it is stored.
type Column struct {
	source.Column
	Element Element
	// IsNested is set for a list, a struct or a map.
	IsNested bool
}

// Element is a part of a schema, as it is written. Unlike the library's, it can have the id 0.
type Element struct {
	Type       thrift.Null[format.Type]                `thrift:"1,optional"`
	Length     thrift.Null[int32]                      `thrift:"2,optional"`
	Repetition thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
	Name       string                                  `thrift:"4,required"`
	Children   thrift.Null[int32]                      `thrift:"5,optional"`
	Converted  thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
	Scale      thrift.Null[int32]                      `thrift:"7,optional"`
	Precision  thrift.Null[int32]                      `thrift:"8,optional"`
	ID         thrift.Null[int32]                      `thrift:"9,optional"`
	Logical    format.LogicalType                      `thrift:"10,optional"`
}

// KeyValue is an entry of a file's metadata.
type KeyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

// untypedKey names the metadata in which a mirror lists the strings that stand in for types which Parquet lacks.
const untypedKey = "rowdrift.untyped"

type untypedList struct {
	Version int      `json:"version"`
	Columns []string `json:"columns"`
}

const untypedVersion = 1

// UntypedEntry returns the metadata that has some string columns read as untyped text.
func UntypedEntry(columns []string) KeyValue {
	encoded, _ := json.Marshal(untypedList{Version: untypedVersion, Columns: columns}) //nolint:errchkjson // it has only strings
	return KeyValue{Key: untypedKey, Value: string(encoded)}
}

// untypedColumns ignores a list that it does not understand. Its columns are then text, which no other type equals.
func (f *footer) untypedColumns() []string {
	var list untypedList
	at := slices.IndexFunc(f.Metadata, func(entry KeyValue) bool { return entry.Key == untypedKey })
	if at < 0 || json.Unmarshal([]byte(f.Metadata[at].Value), &list) != nil || list.Version != untypedVersion {
		return nil
	}
	return list.Columns
}

// Definition is set only for a file that is a table by itself. It lacks the columns of Info.Unread.
func (t *Table) Definition() Definition { return t.definition }

// define copies all that it takes, since the footer borrows from the file.
func (t *Table) define(f *footer) {
	isUntyped := map[string]bool{}
	for _, name := range f.untypedColumns() {
		isUntyped[name] = true
	}
	t.definition.Name = strings.Clone(f.Schema[0].Name)
	rest := f.Schema[1:]
	for i, n := range t.schema.columns {
		column := &t.info.Columns[i]
		if column.Kind == table.Text && isUntyped[column.Name] {
			column.Untyped = true
		}
		t.definition.Fields = append(t.definition.Fields, Column{Column: *column, Element: rest[0].asWritten(column), IsNested: !n.isFlat()})
		size, _ := measureColumn(rest)
		rest = rest[size:]
	}
	for _, entry := range f.Metadata {
		t.definition.Metadata = append(t.definition.Metadata, KeyValue{Key: strings.Clone(entry.Key), Value: strings.Clone(entry.Value)})
	}
}

func (e element) asWritten(column *source.Column) Element {
	written := Element{Name: column.Name, Type: e.Type, Repetition: thrift.New(e.Repetition), Converted: e.Converted, ID: e.ID}
	if e.Type.V == format.FixedLenByteArray {
		written.Length.Set(e.Length)
	}
	if column.Kind == table.Decimal {
		written.Precision.Set(int32(column.Size))
		written.Scale.Set(int32(column.Scale))
	}
	if e.Logical != nil {
		written.Logical = *e.Logical
	}
	switch logical := written.Logical.Value.(type) {
	case *format.GeometryType:
		logical.CRS = strings.Clone(logical.CRS)
	case *format.GeographyType:
		logical.CRS = strings.Clone(logical.CRS)
	}
	return written
}

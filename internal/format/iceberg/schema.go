package iceberg

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// schema is a table's columns, and how to find them in its files.
type schema struct {
	fields []parquet.Field
	// unread names the columns that cannot be read and that the run leaves out.
	unread []string
	// aliases has the names of each field in files without ids. It is nil unless the table has a name mapping.
	aliases map[int32][]string
}

// dataType is the name of a primitive type, or an object for a nested one. A schema is a struct.
type dataType struct {
	Name     string        `json:"type"`
	SchemaID int           `json:"schema-id"`
	Fields   []structField `json:"fields"`
	Element  *dataType     `json:"element"`
	Key      *dataType     `json:"key"`
	Value    *dataType     `json:"value"`
}

func (t *dataType) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &t.Name)
	}
	type fields dataType
	return json.UnmarshalDecode(decoder, (*fields)(t))
}

type structField struct {
	ID   *int32    `json:"id"`
	Name string    `json:"name"`
	Type *dataType `json:"type"`
	// Default is the value in the files that were written before the field was added.
	Default *jsontext.Value `json:"initial-default"`
}

// mappedField is an entry of a name mapping.
type mappedField struct {
	ID     *int32        `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

var errColumn = errors.New("which is not implemented; leave the column out with --ignore")

func readSchema(root *dataType, nameMapping string, choice source.Choice) (*schema, error) {
	s := &schema{}
	if nameMapping != "" {
		if err := s.readMapping([]byte(nameMapping)); err != nil {
			return nil, err
		}
	}
	if err := checkFields(root.Fields); err != nil {
		return nil, err
	}
	for _, f := range root.Fields {
		field, err := s.readColumn(f)
		switch {
		case errors.Is(err, errColumn) && choice.LeavesOut(f.Name, nil):
			s.unread = append(s.unread, f.Name)
		case err != nil:
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		default:
			s.fields = append(s.fields, field)
		}
	}
	if len(s.fields) == 0 {
		return nil, errors.New("it has no column that can be read; export the table as Parquet")
	}
	return s, nil
}

func (s *schema) readMapping(text []byte) error {
	if err := CheckLimits(text); err != nil {
		return err
	}
	var pending []mappedField
	if err := json.Unmarshal(text, &pending); err != nil {
		return damaged("its name mapping cannot be read (%w)", err)
	}
	// A field never moves to another struct, so its id is enough to find its names.
	s.aliases = map[int32][]string{}
	for len(pending) > 0 {
		f := pending[0]
		pending = append(pending[1:], f.Fields...)
		if f.ID != nil {
			s.aliases[*f.ID] = f.Names
		}
	}
	return nil
}

func checkFields(fields []structField) error {
	names := map[string]bool{}
	ids := map[int32]bool{}
	for _, f := range fields {
		if f.Name == "" || f.ID == nil || names[f.Name] || ids[*f.ID] {
			return damaged("the field %q of its schema lacks a name or an id of its own", f.Name)
		}
		names[f.Name] = true
		ids[*f.ID] = true
	}
	return nil
}

func (s *schema) columns() (columns []source.Column) {
	for _, f := range s.fields {
		columns = append(columns, f.Column)
	}
	return columns
}

func (s *schema) readColumn(f structField) (parquet.Field, error) {
	field, err := s.readField(f)
	if err == nil && f.Default != nil {
		field.Default, err = defaultCell(field.Column, *f.Default)
	}
	return field, err
}

func (s *schema) readField(f structField) (parquet.Field, error) {
	field, err := s.readType(f.Type)
	if err != nil {
		return parquet.Field{}, err
	}
	field.Name = f.Name
	field.ID = *f.ID
	field.Aliases = s.aliases[field.ID]
	return *field, nil
}

func (s *schema) readType(t *dataType) (_ *parquet.Field, err error) {
	if t == nil {
		return nil, damaged("its schema has a field without a type")
	}
	field := &parquet.Field{Column: source.Column{Kind: table.JSON}}
	switch t.Name {
	case "struct":
		field.Members, err = s.readMembers(t.Fields)
	case "list":
		field.Element, err = s.readType(t.Element)
	case "map":
		if field.Key, err = s.readType(t.Key); err == nil {
			field.Element, err = s.readType(t.Value)
		}
	default:
		field.Column, err = primitive(t.Name)
	}
	return field, err
}

func (s *schema) readMembers(fields []structField) (members []parquet.Field, err error) {
	if len(fields) == 0 {
		return nil, fmt.Errorf("it has a struct without fields, %w", errColumn)
	}
	if err := checkFields(fields); err != nil {
		return nil, err
	}
	for _, f := range fields {
		if f.Default != nil {
			return nil, fmt.Errorf("its nested field %q has an initial-default, %w", f.Name, errColumn)
		}
		member, err := s.readField(f)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}

func primitive(name string) (source.Column, error) {
	const mostDigits = 38
	column, found := map[string]source.Column{
		"string": {Kind: table.Text}, "binary": {Kind: table.Binary}, "boolean": {Kind: table.Boolean}, "uuid": {Kind: table.UUID},
		"int": {Kind: table.Integer, Size: 32}, "long": {Kind: table.Integer, Size: 64},
		"float": {Kind: table.Float, Size: 32}, "double": {Kind: table.Float, Size: 64},
		"date": {Kind: table.Date}, "time": {Kind: table.Time, Scale: 6},
		"timestamp": {Kind: table.Timestamp, Scale: 6}, "timestamptz": {Kind: table.Instant, Scale: 6},
		"timestamp_ns": {Kind: table.Timestamp, Scale: 9}, "timestamptz_ns": {Kind: table.Instant, Scale: 9},
		"unknown": {Untyped: true},
	}[name]
	if found {
		return column, nil
	}
	if strings.HasPrefix(name, "fixed[") {
		return source.Column{Kind: table.Binary}, nil
	}
	column.Kind = table.Decimal
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &column.Size, &column.Scale)
	if err != nil || column.Scale < 0 || max(column.Size, column.Scale) > mostDigits {
		return column, fmt.Errorf("it has the type %q, %w", name, errColumn)
	}
	return column, nil
}

// column returns the position of the column with an id, or -1.
func (s *schema) column(id int32) int {
	return slices.IndexFunc(s.fields, func(f parquet.Field) bool { return f.ID == id })
}

// view returns how to read a file. A column whose id the file lacks has the file's partition value, or else is found
// by the name mapping, or else has its default.
func (s *schema) view(file *dataFile) *parquet.View {
	view := &parquet.View{Fields: slices.Clone(s.fields), ByID: true, UsesAliases: s.aliases != nil}
	for _, p := range file.partition {
		view.Fields[p.column].Default = []byte(p.cell)
		view.Fields[p.column].Aliases = nil
	}
	if file.deleted.Bitmap != nil {
		view.Deleted = file.deleted.Among
	}
	return view
}

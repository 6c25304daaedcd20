package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// schema is a table's columns, and how to find them in its files.
type schema struct {
	fields     []parquet.Field
	partitions []parquet.Field
	mapping    string
	// unread names the columns of an unknown type that the run leaves out.
	unread []string
	// blank names the fields that are read as NULL.
	blank []string
}

// The values of delta.columnMapping.mode.
const (
	noMapping   = "none"
	nameMapping = "name"
	idMapping   = "id"
)

// dataType is the name of a primitive type, or an object for a nested one.
type dataType struct {
	Name    string        `json:"type"`
	Fields  []structField `json:"fields"`
	Element *dataType     `json:"elementType"`
	Key     *dataType     `json:"keyType"`
	Value   *dataType     `json:"valueType"`
}

func (t *dataType) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &t.Name)
	}
	type fields dataType
	return json.Unmarshal(text, (*fields)(t))
}

type structField struct {
	Name     string   `json:"name"`
	Type     dataType `json:"type"`
	Metadata struct {
		ID           *int32 `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	} `json:"metadata"`
}

const (
	maxSchemaSize = 16 << 20
	// maxSchemaDepth is in levels of JSON, of which a struct takes three. Decoding reads each level's text anew.
	maxSchemaDepth = 300
)

// depthOf returns how deeply JSON is nested, up to any fault in it.
func depthOf(text string) (depth int) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return depth
		}
		depth = max(depth, decoder.StackDepth())
	}
}

var errType = errors.New("which is not implemented; leave the column out with --ignore")

func readSchema(s *snapshot, choice source.Choice) (*schema, error) {
	m := s.metadata
	if provider := m.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return nil, notImplemented("data files in the format " + provider)
	}
	result := &schema{mapping: noMapping}
	if mode := m.Configuration["delta.columnMapping.mode"]; mode != "" && s.protocol.mapsColumns() {
		result.mapping = strings.ToLower(mode)
	}
	if !slices.Contains([]string{noMapping, nameMapping, idMapping}, result.mapping) {
		return nil, notImplemented("the column mapping mode " + result.mapping)
	}
	if len(m.Schema) > maxSchemaSize || depthOf(m.Schema) > maxSchemaDepth {
		return nil, fmt.Errorf("its schema exceeds the limit of %d MB or %d levels of JSON; export the columns that you need as Parquet", maxSchemaSize>>20, maxSchemaDepth)
	}
	var root dataType
	if err := json.Unmarshal([]byte(m.Schema), &root); err != nil {
		return nil, damaged("its schema cannot be read (%w)", err)
	}
	if err := checkNames(root.Fields); err != nil {
		return nil, err
	}
	for _, f := range root.Fields {
		field, err := result.readField(f)
		switch {
		case errors.Is(err, errType) && choice.LeavesOut(f.Name, nil):
			result.unread = append(result.unread, f.Name)
		case err != nil:
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		default:
			result.fields = append(result.fields, field)
		}
	}
	if len(result.fields) == 0 {
		return nil, errors.New("none of its columns can be read; export the table as Parquet")
	}
	return result, result.findPartitions(m.PartitionColumns)
}

func checkNames(fields []structField) error {
	seen := map[string]bool{}
	for _, f := range fields {
		if seen[f.Name] || f.Name == "" {
			return damaged("its schema has a field without a name, or the field %q twice", f.Name)
		}
		seen[f.Name] = true
	}
	if len(fields) == 0 {
		return damaged("its schema, or a struct in it, has no fields")
	}
	return nil
}

func (s *schema) findPartitions(names []string) error {
	all := source.Names(s.columns())
	for _, name := range names {
		at := source.FindName(name, all)
		switch {
		case at >= 0:
			s.partitions = append(s.partitions, s.fields[at])
		case source.FindName(name, s.unread) < 0:
			return damaged("its schema lacks the partition column %q", name)
		}
	}
	return nil
}

func (s *schema) columns() (columns []source.Column) {
	for _, f := range s.fields {
		columns = append(columns, f.Column)
	}
	return columns
}

func (s *schema) readField(f structField) (parquet.Field, error) {
	field, err := s.readType(&f.Type)
	if err != nil {
		return parquet.Field{}, err
	}
	field.Name = f.Name
	field.StoredName = f.Name
	if s.mapping == noMapping {
		return *field, nil
	}
	if f.Metadata.PhysicalName == "" || f.Metadata.ID == nil {
		return parquet.Field{}, damaged("its columns are mapped, and %q lacks its physical name or its id", f.Name)
	}
	field.StoredName = f.Metadata.PhysicalName
	field.ID = *f.Metadata.ID
	return *field, nil
}

func (s *schema) readType(t *dataType) (_ *parquet.Field, err error) {
	if t == nil {
		return nil, damaged("its schema has an array or a map without a type")
	}
	field := &parquet.Field{Column: source.Column{Kind: table.JSON}}
	switch t.Name {
	case "struct":
		for _, f := range t.Fields {
			member, err := s.readField(f)
			if err != nil {
				return nil, err
			}
			field.Members = append(field.Members, member)
		}
		err = checkNames(t.Fields)
	case "array":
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

func primitive(name string) (source.Column, error) {
	const mostDigits = 38
	column, found := map[string]source.Column{
		"string": {Kind: table.Text}, "binary": {Kind: table.Binary}, "boolean": {Kind: table.Boolean},
		"byte": {Kind: table.Integer, Size: 8}, "short": {Kind: table.Integer, Size: 16},
		"integer": {Kind: table.Integer, Size: 32}, "long": {Kind: table.Integer, Size: 64},
		"float": {Kind: table.Float, Size: 32}, "double": {Kind: table.Float, Size: 64},
		"date": {Kind: table.Date}, "timestamp": {Kind: table.Instant, Scale: 6}, "timestamp_ntz": {Kind: table.Timestamp, Scale: 6},
		"void": {Untyped: true},
	}[name]
	if found {
		return column, nil
	}
	column.Kind = table.Decimal
	_, err := fmt.Sscanf(name, "decimal(%d,%d)", &column.Size, &column.Scale)
	if err != nil || column.Scale < 0 || column.Scale > column.Size || column.Size > mostDigits {
		return column, fmt.Errorf("it has the type %q, %w", name, errType)
	}
	return column, nil
}

// constants returns the cells that a file's rows have in the partition columns.
func (s *schema) constants(file *File) (map[string][]byte, error) {
	cells := map[string][]byte{}
	for _, name := range s.blank {
		cells[name] = nil
	}
	stored := slices.Collect(maps.Keys(file.PartitionValues))
	for _, f := range s.partitions {
		cells[f.Name] = nil
		at := source.FindName(f.StoredName, stored)
		if at < 0 || file.PartitionValues[stored[at]] == "" {
			continue
		}
		text := file.PartitionValues[stored[at]]
		standard, err := partitionValue(f.Column, text)
		if err != nil {
			return nil, damaged("its log gives %q as the partition value of %q, which is no %s", text, f.Name, f.Kind)
		}
		cells[f.Name] = record.AppendCell(nil, standard, false)
	}
	return cells, nil
}

// partitionValue returns the standard form of a value. A timestamp without a zone is in UTC.
func partitionValue(column source.Column, text string) ([]byte, error) {
	switch column.Kind {
	case table.Text:
		return []byte(text), nil
	case table.Binary:
		return value.AppendBinary(nil, []byte(text)), nil
	case table.Float:
		number, err := strconv.ParseFloat(text, column.Size)
		return value.AppendFloat(nil, number, column.Size), err
	case table.Decimal:
		return decimalValue(text, int32(column.Scale))
	case table.Instant:
		instant, err := value.ParseTime([]byte(text))
		return value.AppendInstant(nil, instant.In(time.UTC)), err
	}
	return value.Parse(nil, column.Kind, []byte(text), value.Style{Dates: value.YearFirst, Decimal: value.DecimalPoint})
}

func decimalValue(text string, scale int32) ([]byte, error) {
	const largestExponent = 100
	number, err := decimal.NewFromString(text)
	if err != nil || max(number.Exponent(), -number.Exponent()) > largestExponent || !number.Truncate(scale).Equal(number) {
		return nil, value.ErrUnreadable
	}
	return []byte(number.StringFixed(scale)), nil
}

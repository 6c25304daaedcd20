package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/table"
)

// otherSchemas are the keys under which programs keep a schema of their own, which they read in place of the file's.
var otherSchemas = []string{
	"org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema", "iceberg.schema", "parquet.proto.descriptor", "thrift.descriptor",
}

// Redefine returns a file's definition for other rows, and with some more fields. Its metadata is kept, except for
// what it says of the old rows. It fails if that would lose something, or leave the metadata contradicting the columns.
func Redefine(old stored.Definition, added []stored.Column) (stored.Definition, error) {
	next := stored.Definition{Name: old.Name, Fields: slices.Concat(old.Fields, added)}
	for _, entry := range old.Metadata {
		var err error
		switch {
		case entry.Key == arrowKey:
			entry.Value, err = reviseArrow(entry.Value, added)
		case len(added) > 0 && slices.Contains(otherSchemas, entry.Key):
			err = fmt.Errorf("lists its columns, and would hide the new one, %q; add that with the program that wrote the file, or delete the file", added[0].Name)
		default:
			entry.Value, err = reviseEntry(entry)
		}
		if err != nil {
			return next, fmt.Errorf("its metadata %q %w", entry.Key, err)
		}
		next.Metadata = append(next.Metadata, entry)
	}
	noteUntyped(&next)
	return next, nil
}

func noteUntyped(definition *stored.Definition) {
	var names []string
	for i := range definition.Fields {
		field := &definition.Fields[i]
		if field.Untyped && field.Kind == table.Text && !holdsOnlyNulls(field) {
			names = append(names, field.Name)
		}
	}
	if len(names) == 0 {
		return
	}
	entry := stored.UntypedEntry(names)
	definition.Metadata = slices.DeleteFunc(definition.Metadata, func(other stored.KeyValue) bool { return other.Key == entry.Key })
	definition.Metadata = append(definition.Metadata, entry)
}

var errUnreadable = errors.New("cannot be read, so it may not fit other rows; write the file without it, or delete the file")

// object keeps the values that are not looked at exactly as they are.
type object map[string]json.RawMessage

// reviseEntry returns the very same value if nothing in it is about the rows.
func reviseEntry(entry stored.KeyValue) (string, error) {
	var revise func(object) (isChanged bool, err error)
	switch entry.Key {
	case "pandas":
		revise = revisePandas
	case "geo":
		revise = reviseGeo
	default:
		return entry.Value, nil
	}
	var document object
	if json.Unmarshal([]byte(entry.Value), &document) != nil {
		return "", errUnreadable
	}
	isChanged, err := revise(document)
	if err != nil || !isChanged {
		return entry.Value, err
	}
	revised, err := json.Marshal(document)
	return string(revised), err
}

// revisePandas removes an index that only counts the rows, which pandas then makes anew. Any other range is data.
func revisePandas(document object) (isChanged bool, _ error) {
	var indexes []json.RawMessage
	if json.Unmarshal(document["index_columns"], &indexes) != nil {
		return false, errUnreadable
	}
	for _, index := range indexes {
		var described struct {
			Kind        string
			Name        json.RawMessage
			Start, Step int64
		}
		// An index that is a column is given by its name.
		if json.Unmarshal(index, &described) != nil || described.Kind != "range" {
			continue
		}
		isNamed := len(described.Name) > 0 && string(described.Name) != "null"
		if isNamed || described.Start != 0 || described.Step != 1 || len(indexes) > 1 {
			return false, errors.New("holds the index as a range and not as a column, so other rows would get its labels; write the file with index=True, or delete it")
		}
		document["index_columns"] = json.RawMessage("[]")
		isChanged = true
	}
	return isChanged, nil
}

// reviseGeo withdraws what GeoParquet's metadata promises of the geometries. Their encoding and CRS stay.
func reviseGeo(document object) (isChanged bool, err error) {
	const anyTypes = "[]"
	var columns map[string]object
	if json.Unmarshal(document["columns"], &columns) != nil {
		return false, errUnreadable
	}
	for _, column := range columns {
		before := len(column)
		delete(column, "bbox")
		delete(column, "orientation")
		isChanged = isChanged || len(column) < before
		if types, isStated := column["geometry_types"]; isStated && string(types) != anyTypes {
			column["geometry_types"] = json.RawMessage(anyTypes)
			isChanged = true
		}
	}
	document["columns"], err = json.Marshal(columns)
	return isChanged, err
}

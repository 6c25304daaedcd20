package delta

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Column is one that can be written.
type Column struct {
	source.Column
	// Type is its name in the schema.
	Type    string
	NotNull bool
}

// NewColumn takes a primitive type.
func NewColumn(name, typeName string) (Column, error) {
	column, err := primitive(typeName)
	column.Name = name
	return Column{Column: column, Type: typeName}, err
}

// writtenField is a field of a schema, as far as a writer has to understand it.
type writtenField struct {
	Name     string                     `json:"name"`
	Type     json.RawMessage            `json:"type"`
	Nullable *bool                      `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

type writtenSchema struct {
	Type   string         `json:"type"`
	Fields []writtenField `json:"fields"`
}

// From this version the protocol lists what a writer must do. Before it, each version adds some features.
const writerFeaturesVersion = 7

var featuresOfVersion = [writerFeaturesVersion][]string{
	2: {"appendOnly", "invariants"}, 3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"}, 5: {columnMapping}, 6: {"identityColumns"},
}

// otherWriterFeatures ask nothing of a writer that replaces whole files, and keeps each field's metadata.
var otherWriterFeatures = []string{timestampNtz, "deletionVectors", "vacuumProtocolCheck", "typeWidening", "allowColumnDefaults"}

// featuresOfKey has the start of a key, among the table's properties or a field's metadata, that puts a feature to use.
var featuresOfKey = map[string]string{
	"delta.invariants": "invariants", "delta.constraints.": "checkConstraints", "delta.generationExpression": "generatedColumns",
	"delta.identity.": "identityColumns", "CURRENT_DEFAULT": "allowColumnDefaults", "__CHAR_VARCHAR_TYPE_STRING": "CHAR and VARCHAR",
}

func cannotWrite(what string) error {
	return fmt.Errorf("writing to it needs %s, which is not implemented; name a new table", what)
}

// describe follows a replay.
func (h *Head) describe() (err error) {
	s := &h.replayer.snapshot
	if err := s.protocol.checkWriter(); err != nil {
		return err
	}
	var stored writtenSchema
	if len(s.metadata.Schema) <= maxSchemaSize && json.Unmarshal([]byte(s.metadata.Schema), &stored) != nil {
		return damaged("its schema cannot be read")
	}
	if h.columns, err = writableColumns(stored.Fields); err != nil {
		return err
	}
	if h.schema, err = readSchema(s, source.Choice{}); err != nil {
		return err
	}
	switch {
	case h.schema.mapping != noMapping:
		return cannotWrite("the Delta feature " + columnMapping)
	case h.isEnabled("delta.enableChangeDataFeed"):
		return cannotWrite("the Delta feature changeDataFeed")
	}
	return checkKeys(slices.Sorted(maps.Keys(s.metadata.Configuration)))
}

func (h *Head) isEnabled(property string) bool {
	return strings.EqualFold(h.Property(property), "true")
}

func (p *protocol) checkWriter() error {
	if p.WriterVersion < 1 || p.WriterVersion > writerFeaturesVersion {
		return cannotWrite(fmt.Sprintf("version %d of Delta's writer protocol", p.WriterVersion))
	}
	// Where these are in use, other checks refuse the table.
	known := slices.Concat(slices.Concat(featuresOfVersion[:]...), otherWriterFeatures)
	unknown := slices.DeleteFunc(slices.Clone(p.WriterFeatures), func(feature string) bool { return slices.Contains(known, feature) })
	if len(unknown) > 0 {
		return cannotWrite("the Delta feature " + strings.Join(unknown, " and "))
	}
	return nil
}

func checkKeys(keys []string) error {
	for _, key := range keys {
		for start, feature := range featuresOfKey {
			if strings.HasPrefix(key, start) {
				return cannotWrite("the Delta feature " + feature)
			}
		}
	}
	return nil
}

func writableColumns(fields []writtenField) (columns []Column, _ error) {
	for _, f := range fields {
		if err := checkKeys(slices.Sorted(maps.Keys(f.Metadata))); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		typeName := "struct, array or map"
		// A nested type is no string.
		_ = json.Unmarshal(f.Type, &typeName)
		column, err := NewColumn(f.Name, typeName)
		if err != nil || column.Untyped {
			return nil, fmt.Errorf("column %q: %w", f.Name, cannotWrite("the type "+typeName))
		}
		column.NotNull = f.Nullable != nil && !*f.Nullable
		columns = append(columns, column)
	}
	return columns, nil
}

// withColumns returns the protocol that some new columns need, or nil if this one will do.
func (p *protocol) withColumns(columns []Column) *protocol {
	isZoneless := func(column Column) bool { return column.Kind == table.Timestamp }
	if !slices.ContainsFunc(columns, isZoneless) || slices.Contains(p.ReaderFeatures, timestampNtz) {
		return nil
	}
	next := *p
	if p.WriterVersion < writerFeaturesVersion {
		next.WriterFeatures = slices.Concat(featuresOfVersion[:p.WriterVersion+1]...)
	}
	// This feature is in both lists, or in neither.
	if p.ReaderVersion == mappingVersion && slices.Contains(next.WriterFeatures, columnMapping) {
		next.ReaderFeatures = []string{columnMapping}
	} else if !slices.Contains(p.ReaderFeatures, columnMapping) {
		next.WriterFeatures = slices.DeleteFunc(slices.Clone(next.WriterFeatures), func(feature string) bool { return feature == columnMapping })
	}
	next.ReaderVersion = featuresVersion
	next.WriterVersion = writerFeaturesVersion
	next.ReaderFeatures = append(slices.Clip(next.ReaderFeatures), timestampNtz)
	next.WriterFeatures = append(slices.Clip(next.WriterFeatures), timestampNtz)
	return &next
}

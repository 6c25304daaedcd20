package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/rowdrift/rowdrift/internal/record"
)

// avroField is a field to decode from an Avro file. It is found by its id, since writers name some differently.
type avroField struct {
	id int64
	// name is that of its tag in the Go struct.
	name       string
	isRequired bool
	// members are the fields to decode of a record.
	members []avroField
	// picks, if set, is for the record of a partition. It has the positions of the fields to decode, each of which
	// is named by pickedName.
	picks []int
}

func pickedName(position int) string { return fmt.Sprint("p", position) }

// readAvro visits some fields of each record in a file. The others, such as the columns' statistics, are passed over.
func readAvro[Record any](ctx context.Context, name string, file io.Reader, fields []avroField, visit func(*Record) error) error {
	options := []avro.SchemaOpt{avro.WithLaxNames(nil)}
	reader, err := ocf.NewReader(file,
		ocf.WithSchemaOpts(options...), ocf.WithMaxBlockBytes(record.MaxSize), ocf.WithMaxDecompressedBlockBytes(record.MaxSize),
		ocf.WithReaderSchemaFunc(func(r *ocf.Reader) (*avro.Schema, error) {
			root := r.Schema().Root().ExpandReferences()
			if err := checkCost(root, false, new(maxAvroNodes)); err != nil {
				return nil, err
			}
			if err := project(root, fields); err != nil {
				return nil, err
			}
			return root.Schema(options...)
		}))
	if err != nil {
		return damaged("%s cannot be read (%w)", name, err)
	}
	defer func() { _ = reader.Close() }()
	for ctx.Err() == nil {
		var decoded Record
		err := reader.Decode(&decoded)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged("%s cannot be read (%w)", name, err)
		}
		if err := visit(&decoded); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// maxAvroNodes is far more than the 100 or so of a manifest's schema.
const maxAvroNodes = 5000

var (
	avroTypes    = []string{"null", "boolean", "int", "long", "float", "double", "string", "bytes", "fixed", "enum", "record", "array", "map", "union"}
	errAvroShape = errors.New("its schema is larger or more nested than that of any manifest")
)

// checkCost refuses a schema under which a few bytes stand for endless work: one whose references did not expand, since
// they recur or multiply, or one that repeats values of no bytes. It takes the node and those below from nodesLeft.
func checkCost(node *avro.SchemaNode, isRepeated bool, nodesLeft *int) error {
	*nodesLeft--
	isEmpty := node.Type == "null" || node.Type == "record" && len(node.Fields) == 0 || node.Type == "fixed" && node.Size == 0
	if *nodesLeft < 0 || isRepeated && isEmpty || !slices.Contains(avroTypes, node.Type) {
		return errAvroShape
	}
	var err error
	for i := range node.Fields {
		err = cmp.Or(err, checkCost(&node.Fields[i].Type, isRepeated, nodesLeft))
	}
	for i := range node.Branches {
		// Choosing a branch takes a byte.
		if node.Branches[i].Type != "null" {
			err = cmp.Or(err, checkCost(&node.Branches[i], isRepeated, nodesLeft))
		}
	}
	if item := cmp.Or(node.Items, node.Values); item != nil {
		err = cmp.Or(err, checkCost(item, true, nodesLeft))
	}
	return err
}

// project leaves only some fields in the schema of a record, under their new names.
func project(node *avro.SchemaNode, wanted []avroField) error {
	var kept []avro.SchemaField
	for _, w := range wanted {
		at := slices.IndexFunc(node.Fields, func(f avro.SchemaField) bool { return f.Props["field-id"] == any(w.id) })
		if at < 0 && w.isRequired {
			return fmt.Errorf("it lacks the field %s", w.name)
		}
		if at < 0 {
			continue
		}
		field := renamed(node.Fields[at], w.name)
		var err error
		switch {
		case w.members != nil:
			err = project(&field.Type, w.members)
		case w.picks != nil:
			err = pick(&field.Type, w.picks)
		}
		if err != nil {
			return err
		}
		kept = append(kept, field)
	}
	node.Fields = kept
	return nil
}

// pick leaves the fields at some positions, which must be primitive, and takes away their logical types.
func pick(node *avro.SchemaNode, positions []int) error {
	var kept []avro.SchemaField
	for _, position := range positions {
		if position >= len(node.Fields) {
			return errors.New("its partition has fewer fields than its spec")
		}
		field := renamed(node.Fields[position], pickedName(position))
		if err := makePlain(&field.Type); err != nil {
			return err
		}
		kept = append(kept, field)
	}
	node.Fields = kept
	return nil
}

func makePlain(node *avro.SchemaNode) error {
	if len(node.Fields) > 0 || node.Items != nil || node.Values != nil {
		return errors.New("a field of its partition is nested")
	}
	*node = avro.SchemaNode{Type: node.Type, Name: node.Name, Namespace: node.Namespace, Size: node.Size, Branches: slices.Clone(node.Branches)}
	for i := range node.Branches {
		if err := makePlain(&node.Branches[i]); err != nil {
			return err
		}
	}
	return nil
}

func renamed(field avro.SchemaField, name string) avro.SchemaField {
	result := avro.SchemaField{Name: name, Type: field.Type}
	if field.Name != name {
		result.Aliases = []string{field.Name}
	}
	return result
}

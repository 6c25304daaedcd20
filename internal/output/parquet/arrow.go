package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	flatbuffers "github.com/google/flatbuffers/go"

	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/table"
)

// arrowKey names the metadata in which Arrow's writers keep what Parquet cannot say, such as time zones, categories
// and durations. It is a Message of Arrow's IPC format. Its readers need it to have each of the file's columns, and
// take the rest of the metadata from it, and not from the file.
const arrowKey = "ARROW:schema"

// The slots of the tables in Arrow's Message.fbs and Schema.fbs, and their numbers.
const (
	messageVersion, messageHeaderType, messageHeader, messageSlots = 0, 1, 2, 5
	schemaEndianness, schemaFields, schemaMetadata, schemaSlots    = 0, 1, 2, 4

	fieldName, fieldNullable, fieldTypeTag, fieldType         = 0, 1, 2, 3
	fieldDictionary, fieldChildren, fieldMetadata, fieldSlots = 4, 5, 6, 7
	dictionaryIndexType, dictionaryIsOrdered, intBits         = 1, 2, 0

	headerIsSchema = 1
)

// continuation precedes the length of a message, except in the oldest files.
const continuation = "\xff\xff\xff\xff"

// arrowSchema is as much of one as has to be understood to extend it.
type arrowSchema struct {
	message             []byte
	version, endianness int16
	// fields are positions in the message.
	fields   []flatbuffers.UOffsetT
	metadata []stored.KeyValue
	// isWidened is set if the message has been given wider indexes for some categories.
	isWidened bool
	// ordered is the quoted name of the first field whose categories have an order.
	ordered string
}

// reviseArrow is reviseEntry for an Arrow schema, to which it also adds some fields.
func reviseArrow(encoded string, added []stored.Column) (string, error) {
	schema, isValid := readArrow(encoded)
	if !isValid {
		return "", errUnreadable
	}
	if schema.ordered != "" {
		return "", fmt.Errorf("gives the categories of column %s an order, which writing the file anew would lose; write it as text, or delete the file", schema.ordered)
	}
	isChanged := len(added) > 0 || schema.isWidened
	for i, entry := range schema.metadata {
		revised, err := reviseEntry(entry)
		if err != nil {
			return "", fmt.Errorf("has an entry %q, which %w", entry.Key, err)
		}
		isChanged = isChanged || revised != entry.Value
		schema.metadata[i].Value = revised
	}
	if !isChanged {
		return encoded, nil
	}
	message := schema.extend(added)
	message = append(message, make([]byte, -len(message)&7)...)
	framed := binary.LittleEndian.AppendUint32([]byte(continuation), uint32(len(message)))
	return base64.StdEncoding.EncodeToString(append(framed, message...)), nil
}

func readArrow(encoded string) (schema arrowSchema, isValid bool) {
	// The library follows offsets without a check of its own, so a damaged message is a slice out of range.
	defer func() { _ = recover() }()
	framed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return schema, false
	}
	schema.message = slices.Clip(bytes.TrimPrefix(framed, []byte(continuation)))[4:]
	message := flatbuffers.Table{Bytes: schema.message, Pos: flatbuffers.GetUOffsetT(schema.message)}
	header, isSet := tableIn(&message, messageHeader)
	if !isSet || message.GetByteSlot(slotAt(messageHeaderType), 0) != headerIsSchema {
		return schema, false
	}
	schema.version = message.GetInt16Slot(slotAt(messageVersion), 0)
	schema.endianness = header.GetInt16Slot(slotAt(schemaEndianness), 0)
	schema.fields = tablesIn(&header, schemaFields)
	// Entries that share their text could otherwise take any amount of memory.
	budget := len(schema.message)
	for _, position := range tablesIn(&header, schemaMetadata) {
		pair := flatbuffers.Table{Bytes: schema.message, Pos: position}
		entry := stored.KeyValue{Key: stringIn(&pair, 0), Value: stringIn(&pair, 1)}
		budget -= len(entry.Key) + len(entry.Value)
		if budget < 0 {
			return schema, false
		}
		schema.metadata = append(schema.metadata, entry)
	}
	for _, position := range schema.fields {
		schema.widenCategories(&flatbuffers.Table{Bytes: schema.message, Pos: position})
	}
	return schema, true
}

// widenCategories makes room for any number of them. Pandas gives a few an index of 8 bits, and Arrow then refuses a
// file that has come to have more than 128.
func (s *arrowSchema) widenCategories(field *flatbuffers.Table) {
	const enough = 32
	dictionary, isSet := tableIn(field, fieldDictionary)
	if !isSet {
		return
	}
	if dictionary.GetBoolSlot(slotAt(dictionaryIsOrdered), false) && s.ordered == "" {
		s.ordered = strconv.Quote(stringIn(field, fieldName))
	}
	index, isSet := tableIn(&dictionary, dictionaryIndexType)
	if isSet && index.GetInt32Slot(slotAt(intBits), enough) < enough {
		s.isWidened = index.MutateInt32Slot(slotAt(intBits), enough)
	}
}

func tableIn(t *flatbuffers.Table, slot int) (inner flatbuffers.Table, isSet bool) {
	offset := flatbuffers.UOffsetT(t.Offset(slotAt(slot)))
	if offset != 0 {
		t.Union(&inner, offset)
	}
	return inner, offset != 0
}

// slotAt returns where a vtable has a slot.
func slotAt(slot int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + slot) * flatbuffers.SizeVOffsetT)
}

// tablesIn returns the positions of the tables in a vector.
func tablesIn(t *flatbuffers.Table, slot int) (positions []flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(t.Offset(slotAt(slot)))
	if offset == 0 {
		return nil
	}
	for i := range t.VectorLen(offset) {
		positions = append(positions, t.Indirect(t.Vector(offset)+flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT)))
	}
	return positions
}

func stringIn(t *flatbuffers.Table, slot int) string {
	offset := flatbuffers.UOffsetT(t.Offset(slotAt(slot)))
	if offset == 0 {
		return ""
	}
	return string(t.ByteVector(t.Pos + offset))
}

// extend builds a message that ends with the old one, whole. Its list of fields points into that, so the old
// fields stay as they are, whatever their types.
func (s *arrowSchema) extend(added []stored.Column) []byte {
	b := flatbuffers.NewBuilder(2 * len(s.message))
	b.Prep(flatbuffers.SizeInt64, len(s.message))
	for _, octet := range slices.Backward(s.message) {
		b.PlaceByte(octet)
	}
	// A builder counts its offsets from the end.
	var fields []flatbuffers.UOffsetT
	for _, position := range s.fields {
		fields = append(fields, b.Offset()-position)
	}
	for i := range added {
		fields = append(fields, buildField(b, &added[i]))
	}
	allFields := buildVector(b, fields)
	metadata := buildMetadata(b, s.metadata)
	b.StartObject(schemaSlots)
	b.PrependInt16Slot(schemaEndianness, s.endianness, 0)
	b.PrependUOffsetTSlot(schemaFields, allFields, 0)
	b.PrependUOffsetTSlot(schemaMetadata, metadata, 0)
	schema := b.EndObject()
	b.StartObject(messageSlots)
	b.PrependInt16Slot(messageVersion, s.version, 0)
	b.PrependByteSlot(messageHeaderType, headerIsSchema, 0)
	b.PrependUOffsetTSlot(messageHeader, schema, 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}

func buildVector(b *flatbuffers.Builder, tables []flatbuffers.UOffsetT) flatbuffers.UOffsetT {
	b.StartVector(flatbuffers.SizeUOffsetT, len(tables), flatbuffers.SizeUOffsetT)
	for _, offset := range slices.Backward(tables) {
		b.PrependUOffsetT(offset)
	}
	return b.EndVector(len(tables))
}

func buildMetadata(b *flatbuffers.Builder, entries []stored.KeyValue) flatbuffers.UOffsetT {
	var pairs []flatbuffers.UOffsetT
	for _, entry := range entries {
		key := b.CreateString(entry.Key)
		value := b.CreateString(entry.Value)
		b.StartObject(2)
		b.PrependUOffsetTSlot(0, key, 0)
		b.PrependUOffsetTSlot(1, value, 0)
		pairs = append(pairs, b.EndObject())
	}
	return buildVector(b, pairs)
}

// buildField takes one of FieldFor.
func buildField(b *flatbuffers.Builder, field *stored.Column) flatbuffers.UOffsetT {
	var extension []stored.KeyValue
	if field.Kind == table.UUID || field.Kind == table.JSON {
		extension = []stored.KeyValue{{Key: "ARROW:extension:name", Value: "arrow." + field.Kind.String()}, {Key: "ARROW:extension:metadata"}}
	}
	name := b.CreateString(field.Name)
	tag, details := buildType(b, field)
	children := buildVector(b, nil)
	metadata := buildMetadata(b, extension)
	b.StartObject(fieldSlots)
	b.PrependUOffsetTSlot(fieldName, name, 0)
	b.PrependBoolSlot(fieldNullable, true, false)
	b.PrependByteSlot(fieldTypeTag, tag, 0)
	b.PrependUOffsetTSlot(fieldType, details, 0)
	b.PrependUOffsetTSlot(fieldChildren, children, 0)
	b.PrependUOffsetTSlot(fieldMetadata, metadata, 0)
	return b.EndObject()
}

// The members of Arrow's union Type.
const (
	arrowInt byte = iota + 2
	arrowFloat
	arrowBinary
	arrowText
	arrowBool
	arrowDecimal
	arrowDate
	arrowTime
	arrowTimestamp
	arrowFixedBinary byte = 15
)

func buildType(b *flatbuffers.Builder, field *stored.Column) (tag byte, details flatbuffers.UOffsetT) {
	// No slot has this default, so each value is written.
	const always = -1
	const mostSlots = 2
	// Arrow numbers its units from the second, and its floats from that of 16 bits.
	unit := int16((field.Scale + 2) / 3)
	var zone flatbuffers.UOffsetT
	if field.Kind == table.Instant {
		zone = b.CreateString("UTC")
	}
	b.StartObject(mostSlots)
	switch field.Kind {
	case table.Boolean:
		tag = arrowBool
	case table.Integer:
		tag = arrowInt
		b.PrependInt32Slot(0, int32(field.Size), always)
		b.PrependBoolSlot(1, !field.Unsigned, false)
	case table.Float:
		tag = arrowFloat
		b.PrependInt16Slot(0, int16(field.Size/32), always)
	case table.Decimal:
		tag = arrowDecimal
		b.PrependInt32Slot(0, int32(field.Size), always)
		b.PrependInt32Slot(1, int32(field.Scale), always)
	case table.Date:
		const days = 0
		tag = arrowDate
		b.PrependInt16Slot(0, days, always)
	case table.Time:
		const bits, microseconds = 64, 2
		tag = arrowTime
		b.PrependInt16Slot(0, max(unit, microseconds), always)
		b.PrependInt32Slot(1, bits, always)
	case table.Timestamp, table.Instant:
		const milliseconds = 1
		tag = arrowTimestamp
		b.PrependInt16Slot(0, max(unit, milliseconds), always)
		b.PrependUOffsetTSlot(1, zone, 0)
	case table.UUID:
		tag = arrowFixedBinary
		b.PrependInt32Slot(0, field.Element.Length.V, always)
	case table.Binary:
		tag = arrowBinary
	default:
		tag = arrowText
	}
	return tag, b.EndObject()
}

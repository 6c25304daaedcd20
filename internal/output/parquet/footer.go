package parquet

import (
	"context"
	"encoding/binary"
	"io"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/spill"
)

const magic = "PAR1"

// These replace the library's structures, which always write statistics.
type (
	pageHeader struct {
		Type         format.PageType `thrift:"1,required"`
		Uncompressed int32           `thrift:"2,required"`
		Compressed   int32           `thrift:"3,required"`
		CRC          int32           `thrift:"4,required"`
		Data         dataPageHeader  `thrift:"5,required"`
	}
	dataPageHeader struct {
		Values      int32           `thrift:"1,required"`
		Encoding    format.Encoding `thrift:"2,required"`
		Definitions format.Encoding `thrift:"3,required"`
		Repetitions format.Encoding `thrift:"4,required"`
	}
	rowGroup struct {
		Chunks       []columnChunk `thrift:"1,required"`
		Uncompressed int64         `thrift:"2,required"`
		Rows         int64         `thrift:"3,required"`
	}
	columnChunk struct {
		Unused   int64         `thrift:"2,required"`
		Metadata chunkMetadata `thrift:"3,required"`
	}
	chunkMetadata struct {
		Type         format.Type             `thrift:"1,required"`
		Encodings    []format.Encoding       `thrift:"2,required"`
		Path         []string                `thrift:"3,required"`
		Codec        format.CompressionCodec `thrift:"4,required"`
		Values       int64                   `thrift:"5,required"`
		Uncompressed int64                   `thrift:"6,required"`
		Compressed   int64                   `thrift:"7,required"`
		Offset       int64                   `thrift:"9,required"`
	}
	// footerHead and footerTail are the footer's fields before and after the fourth, its row groups.
	footerHead struct {
		Version int32            `thrift:"1,required"`
		Schema  []stored.Element `thrift:"2,required"`
		Rows    int64            `thrift:"3,required"`
	}
	// The compact protocol numbers each field from the one before, so these are the fifth and the sixth.
	footerTail struct {
		Metadata  []stored.KeyValue `thrift:"1,required"`
		CreatedBy string            `thrift:"2,required"`
	}
)

func marshal[T pageHeader | rowGroup | footerHead | footerTail](v *T) ([]byte, error) {
	return thrift.Marshal(new(thrift.CompactProtocol), v)
}

// footer keeps the row groups' descriptions encoded and on disk, since they grow with the file.
type footer struct {
	head   footerHead
	groups *spill.Buffer
	count  uint64
}

func newFooter(name string, pages []page, tempDir string) *footer {
	schema := []stored.Element{{Name: name, Children: thrift.New(int32(len(pages)))}}
	for i := range pages {
		schema = append(schema, pages[i].element)
	}
	return &footer{head: footerHead{Version: 1, Schema: schema}, groups: spill.NewBuffer(tempDir)}
}

func describe(name string, node pq.Node) stored.Element {
	of := node.Type()
	element := stored.Element{Name: name, Type: thrift.New(*of.PhysicalType()), Repetition: thrift.New(format.Optional)}
	if *of.PhysicalType() == format.FixedLenByteArray {
		element.Length.Set(int32(of.Length()))
	}
	if converted := of.ConvertedType(); converted != nil {
		element.Converted.Set(*converted)
	}
	if logical := of.LogicalType(); logical != nil {
		element.Logical = *logical
		if decimal, ok := logical.Value.(*format.DecimalType); ok {
			element.Scale.Set(decimal.Scale)
			element.Precision.Set(decimal.Precision)
		}
	}
	return element
}

func (f *footer) add(group *rowGroup) error {
	encoded, err := marshal(group)
	if err != nil {
		return err
	}
	f.head.Rows += group.Rows
	f.count++
	return f.groups.Add(encoded)
}

func (f *footer) write(ctx context.Context, out io.Writer, metadata ...stored.KeyValue) error {
	head, err := marshal(&f.head)
	if err != nil {
		return err
	}
	tail, err := marshal(&footerTail{Metadata: metadata, CreatedBy: "rowdrift version 1"})
	if err != nil {
		return err
	}
	// The head's stop byte is replaced by the header of the next field: a list of structs with a varint length.
	head = append(head[:len(head)-1], 0x10|byte(thrift.LIST), 0xf0|byte(thrift.STRUCT))
	head = binary.AppendUvarint(head, f.count)
	size := int64(len(head)+len(tail)) + f.groups.Len()
	if _, err := out.Write(head); err != nil {
		return err
	}
	if err := f.groups.CopyTo(ctx, out); err != nil {
		return err
	}
	_, err = out.Write(append(binary.LittleEndian.AppendUint32(tail, uint32(size)), magic...))
	return err
}

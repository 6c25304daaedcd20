package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// footer and its parts leave out the statistics, which would take ten times the memory.
type footer struct {
	Schema   []element  `thrift:"2,required"`
	Groups   []group    `thrift:"4,required"`
	Metadata []KeyValue `thrift:"5,optional"`
}

type element struct {
	Type       thrift.Null[format.Type]              `thrift:"1,optional"`
	Length     int32                                 `thrift:"2,optional"`
	Repetition format.FieldRepetitionType            `thrift:"3,optional"`
	Name       string                                `thrift:"4,required"`
	Children   int32                                 `thrift:"5,optional"`
	Converted  thrift.Null[deprecated.ConvertedType] `thrift:"6,optional"`
	Scale      int32                                 `thrift:"7,optional"`
	Precision  int32                                 `thrift:"8,optional"`
	ID         thrift.Null[int32]                    `thrift:"9,optional"`
	Logical    *format.LogicalType                   `thrift:"10,optional"`
}

type group struct {
	Chunks []chunk `thrift:"1,required"`
	Rows   int64   `thrift:"3,required"`
}

type chunk struct {
	Path       string        `thrift:"1,optional"`
	Metadata   chunkMetadata `thrift:"3,optional"`
	Encryption *struct{}     `thrift:"8,optional"`
}

type chunkMetadata struct {
	Type       format.Type             `thrift:"1,required"`
	Codec      format.CompressionCodec `thrift:"4,required"`
	Values     int64                   `thrift:"5,required"`
	Size       int64                   `thrift:"7,required"`
	Pages      int64                   `thrift:"9,required"`
	Dictionary int64                   `thrift:"11,optional"`
}

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	largestFooter  = 256 << 20
	// trailerSize is for the size of the footer and the magic, which follow it.
	trailerSize = 4 + len(magic)
)

var errEncrypted = errors.New("the file is encrypted; write a copy without encryption")

// Recognise reports whether a file starts as Parquet does, and as text hardly can.
func Recognise(head []byte) bool {
	return len(head) > len(magic) && (string(head[:4]) == magic || string(head[:4]) == encryptedMagic) &&
		bytes.IndexByte(head[4:], 0) >= 0
}

func damaged(what string) error {
	return fmt.Errorf("the file is damaged: %s; get a fresh copy of it", what)
}

// start returns the offset of the chunk's first page.
func (at chunkMetadata) start() int64 {
	if at.Dictionary > 0 && (at.Dictionary < at.Pages || at.Pages == 0) {
		return at.Dictionary
	}
	return at.Pages
}

// readFooter takes a whole file.
func readFooter(data []byte) (*footer, error) {
	size, err := measureFooter(data, data, int64(len(data)))
	if err != nil {
		return nil, err
	}
	return decodeFooter(data, size)
}

// measureFooter takes the first and the last bytes of a file.
func measureFooter(head, tail []byte, fileSize int64) (int, error) {
	switch {
	case fileSize == 0:
		return 0, errors.New("the file is empty, without even a schema; check that it was written")
	case bytes.HasPrefix(head, []byte(encryptedMagic)):
		return 0, errEncrypted
	case !bytes.HasPrefix(head, []byte(magic)):
		return 0, errors.New("the file is not Parquet; name its format, as in ?format=csv")
	case len(tail) < len(magic)+trailerSize || !bytes.HasSuffix(tail, []byte(magic)):
		return 0, errors.New("the file lacks the footer that ends Parquet; check that it was not cut short and is not still being written")
	}
	size := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerSize:]))
	if size+int64(trailerSize) > fileSize {
		return 0, damaged("its footer is larger than the file")
	}
	if size > largestFooter {
		return 0, fmt.Errorf("the footer is larger than the limit of %d MB; write the file with larger row groups", largestFooter>>20)
	}
	return int(size), nil
}

// decodeFooter takes the last bytes of a file, which must hold the footer.
func decodeFooter(tail []byte, size int) (*footer, error) {
	end := len(tail) - trailerSize
	var f footer
	if _, ok := decodeThrift(tail[end-size:end], &f); !ok {
		return nil, damaged("its footer cannot be decoded")
	}
	for _, g := range f.Groups {
		if slices.ContainsFunc(g.Chunks, func(c chunk) bool { return c.Encryption != nil }) {
			return nil, errEncrypted
		}
		if slices.ContainsFunc(g.Chunks, func(c chunk) bool { return c.Path != "" }) {
			return nil, errors.New("the file only points at the rows of other files; name one of those")
		}
	}
	return &f, nil
}

package delta

import (
	"bytes"
	"context"
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/value"
)

// vectorID identifies a deletion vector. It is zero for a file that has none.
type vectorID struct {
	Storage string `json:"storageType"`
	// Where is a path, a UUID that stands for one, or the vector itself.
	Where  string `json:"pathOrInlineDv"`
	Offset int64  `json:"offset"`
}

// deletionVector says where to find the rows of a file that are deleted.
type deletionVector struct {
	vectorID
	Size int64 `json:"sizeInBytes"`
	Rows int64 `json:"cardinality"`
}

const largestVector = 1 << 30

func (l *log) readVector(ctx context.Context, v deletionVector) (folder.DeletedRows, error) {
	data, err := l.vectorBytes(ctx, v)
	if err != nil {
		return folder.DeletedRows{}, err
	}
	rows, err := parseVector(data)
	if err == nil && rows.GetCardinality() != uint64(v.Rows) {
		err = errVector
	}
	return rows, err
}

var errVector = damaged("a deletion vector does not hold what the log says")

func (l *log) vectorBytes(ctx context.Context, v deletionVector) ([]byte, error) {
	const encodedUUID = 20
	if v.Size < 0 || v.Size > largestVector || v.Offset < 0 {
		return nil, errVector
	}
	switch v.Storage {
	case "i":
		data, err := decodeZ85(v.Where)
		if err != nil || int64(len(data)) < v.Size {
			return nil, errVector
		}
		return data[:v.Size], nil
	case "p":
		return l.storedVector(ctx, v.Where, v)
	case "u":
		prefix := max(len(v.Where)-encodedUUID, 0)
		id, err := decodeZ85(v.Where[prefix:])
		if err != nil || len(id) != 16 {
			return nil, errVector
		}
		name := fmt.Sprintf("./%s/deletion_vector_%s.bin", url.PathEscape(v.Where[:prefix]), value.AppendUUID(nil, [16]byte(id)))
		return l.storedVector(ctx, name, v)
	}
	return nil, notImplemented(fmt.Sprintf("a deletion vector of the storage type %q", v.Storage))
}

// storedVector reads a vector from a file. That starts with the version of its format, and has each vector between
// its size and its checksum.
func (l *log) storedVector(ctx context.Context, encoded string, v deletionVector) ([]byte, error) {
	object, err := l.find(ctx, l.root, encoded)
	if err != nil {
		return nil, err
	}
	offset := max(v.Offset, 1)
	if offset > object.Size-v.Size-8 {
		return nil, damaged("%s is too short for its deletion vector", l.store.URL(object.Name))
	}
	reader, err := l.store.Open(ctx, object)
	if err != nil {
		return nil, l.cannotOpen(object.Name, err)
	}
	defer func() { _ = reader.Close() }()
	stored := make([]byte, 1+4+v.Size+4)
	wanted := io.MultiReader(io.NewSectionReader(reader, 0, 1), io.NewSectionReader(reader, offset, v.Size+8))
	if _, err := io.ReadFull(wanted, stored); err != nil {
		return nil, l.cannotOpen(object.Name, err)
	}
	if stored[0] != 1 {
		return nil, notImplemented(fmt.Sprintf("version %d of the files of deletion vectors", stored[0]))
	}
	data := stored[5 : 5+v.Size]
	if int64(binary.BigEndian.Uint32(stored[1:])) != v.Size || binary.BigEndian.Uint32(stored[5+v.Size:]) != crc32.ChecksumIEEE(data) {
		return nil, damaged("a deletion vector in %s fails its checksum", l.store.URL(object.Name))
	}
	return data, nil
}

// parseVector reads a magic number, a count of bitmaps, and each bitmap after the upper 32 bits of its rows.
func parseVector(data []byte) (folder.DeletedRows, error) {
	const (
		portableMagic = 1681511377
		head          = 4 + 8
	)
	rows := folder.DeletedRows{Bitmap: roaring.New()}
	if len(data) < head {
		return rows, errVector
	}
	if magic := binary.LittleEndian.Uint32(data); magic != portableMagic {
		return rows, notImplemented(fmt.Sprintf("a deletion vector in the format %d", magic))
	}
	bitmaps := binary.LittleEndian.Uint64(data[4:])
	switch {
	case bitmaps == 0:
		return rows, nil
	case len(data) < head+4:
		return rows, errVector
	case bitmaps > 1 || binary.LittleEndian.Uint32(data[head:]) != 0:
		return rows, notImplemented("a deletion vector for a file of over 4 billion rows")
	}
	if _, err := rows.ReadFrom(bytes.NewReader(data[head+4:])); err != nil {
		return rows, errVector
	}
	if rows.Validate() != nil {
		return rows, errVector
	}
	return rows, nil
}

// decodeZ85 reads ZeroMQ's Base85, which is Adobe's with another alphabet.
func decodeZ85(text string) ([]byte, error) {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	adobe := []byte(text)
	for i, b := range adobe {
		digit := strings.IndexByte(alphabet, b)
		if digit < 0 {
			return nil, errVector
		}
		adobe[i] = '!' + byte(digit)
	}
	return io.ReadAll(ascii85.NewDecoder(bytes.NewReader(adobe)))
}

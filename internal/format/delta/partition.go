package delta

import (
	"fmt"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// NullInFolder stands for NULL in the name of a partition's folder. Some readers take it so in the log too.
const NullInFolder = "__HIVE_DEFAULT_PARTITION__"

// PartitionCell is the value that a file's rows have in a partition column, in its standard form. It is empty for NULL.
type PartitionCell struct {
	Column source.Column
	Text   string
}

// PartitionOf returns a file's cells, in the order of PartitionColumns.
func (h *Head) PartitionOf(file *File) (cells []PartitionCell, _ error) {
	constants, err := h.schema.constants(file)
	if err != nil {
		return nil, err
	}
	layout := source.TypedLayout(1)
	row := record.New(&layout)
	for _, f := range h.schema.partitions {
		row.Load(constants[f.Name])
		text, _ := row.Cell(0)
		cells = append(cells, PartitionCell{f.Column, string(text)})
	}
	return cells, nil
}

// stored is the reverse of partitionValue. An instant is in UTC, and loses its Z, with which delta-rs 0.18 would read it as NULL.
func (c PartitionCell) stored() string {
	switch c.Column.Kind {
	case table.Timestamp, table.Instant:
		return strings.Replace(strings.TrimSuffix(c.Text, "Z"), "T", " ", 1)
	case table.Decimal:
		// It fails only for NULL, which stays empty.
		withScale, _ := decimalValue(c.Text, int32(c.Column.Scale))
		return string(withScale)
	}
	return c.Text
}

// NewPath returns a path from the table's folder that no file has.
func NewPath(partition []PartitionCell) string {
	var parts []string
	for _, cell := range partition {
		text := NullInFolder
		if cell.Text != "" {
			text = escapeInFolder(cell.stored())
		}
		parts = append(parts, escapeInFolder(cell.Column.Name)+"="+text)
	}
	return path.Join(append(parts, "part-"+uuid.NewString()+".snappy.parquet")...)
}

// escapeInFolder gives text a form that every file system takes. It may cut it, since readers go by the log.
func escapeInFolder(text string) string {
	const longest = 100
	var escaped []byte
	for i := 0; i < len(text) && len(escaped) < longest; i++ {
		c := text[i]
		// Windows drops a point from the end of a name.
		isPlain := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.' && i+1 < len(text) && len(escaped)+1 < longest
		if isPlain {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	return string(escaped)
}

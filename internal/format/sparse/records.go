package sparse

import (
	"encoding/binary"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Records is a run of rows that are records already, of the columns that the table had so far. Unless it gains
// more, they are read back without being copied.
type Records struct {
	// Data is for the caller to append records to, whose cells are those of Mixed columns.
	Data  []byte
	kinds []kindCounts
}

// sizePrefix is the bytes before each run of records in the spool, which hold its size.
const sizePrefix = 8

// Reset empties the run, whose records will have that many cells.
func (r *Records) Reset(width int) {
	r.Data = append(r.Data[:0], make([]byte, sizePrefix)...)
	r.kinds = append(r.kinds[:0], make([]kindCounts, width)...)
}

// Count must be told of all cells that are not NULL.
func (r *Records) Count(column int, kind table.Kind, cells int64) { r.kinds[column][kind] += cells }

// TakesRecords reports whether the rows so far are enough for the sample, which AddRecords must wait for.
func (t *Table) TakesRecords() bool { return t.spool.Len() >= 2*source.SampleSize }

// AddRecords is Add for a table of which Seal will drop no column.
func (t *Table) AddRecords(records *Records) error {
	if len(records.Data) == sizePrefix {
		return nil
	}
	for column := range records.kinds {
		t.count(column, &records.kinds[column])
	}
	width := len(records.kinds)
	if len(t.runs) == 0 || t.runs[len(t.runs)-1].width != width {
		t.runs = append(t.runs, run{width: width})
	}
	binary.LittleEndian.PutUint64(records.Data, uint64(len(records.Data)))
	err := t.spool.Add(records.Data)
	t.runs[len(t.runs)-1].end = t.spool.Len()
	return err
}

// nextRecords fills a block with what one call of AddRecords has added.
func (t *Table) nextRecords(block *source.Block, width int) {
	size := binary.LittleEndian.Uint64(t.rows)
	records := t.rows[sizePrefix:size:size]
	t.rows = t.rows[size:]
	t.read.Add(int64(size))
	if width == t.info.Layout.Columns {
		*block = source.Block{Data: records, Stable: t.isMapped, Buffer: block.Buffer}
		return
	}
	*block = source.Block{Buffer: block.Spare(len(records)), Finish: func(block *source.Block) (int, error) {
		block.Buffer = appendWidened(block.Buffer, records, width, t.info.Layout.Columns)
		block.Data = block.Buffer
		return 0, nil
	}}
}

// appendWidened adds NULLs to the end of each record.
func appendWidened(dst, records []byte, from, to int) []byte {
	var rows record.Scanner
	rows.Reset(records)
	for row := record.New(new(source.TypedLayout(from))); rows.Next(row); {
		dst = append(dst, row.Raw...)
		for range to - from {
			dst = append(dst, ',')
		}
		dst = append(dst, '\n')
	}
	return dst
}

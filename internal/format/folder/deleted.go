package folder

import (
	"math"

	"github.com/RoaringBitmap/roaring/v2"
)

// DeletedRows holds the numbers of the rows that a table has deleted from one of its files. They count from 0.
type DeletedRows struct{ *roaring.Bitmap }

// Among returns those of count rows that are deleted, counted from first.
func (d DeletedRows) Among(first int64, count int) (deleted []int) {
	if first > math.MaxUint32 {
		return nil
	}
	rows := d.Iterator()
	rows.AdvanceIfNeeded(uint32(first))
	for rows.HasNext() && int64(rows.PeekNext()) < first+int64(count) {
		deleted = append(deleted, int(int64(rows.Next())-first))
	}
	return deleted
}

// Position returns the number in the file of a row that is counted without the deleted ones.
func (d DeletedRows) Position(row int64) int64 {
	for rows := d.Iterator(); rows.HasNext() && int64(rows.Next()) <= row; {
		row++
	}
	return row
}

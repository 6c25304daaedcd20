package record

// Batch holds consecutive rows of a block, each split as far as a Record that expects the same cells. A loop over
// its rows makes fewer calls than one over Scanner.Next. Like a Record, it borrows the block.
type Batch struct {
	Rows []Row

	data []byte
	// ends has stride entries for each row, as Record.ends begins.
	ends   []int32
	stride int
	// scratch splits the rows that need more than a kernel.
	scratch *Record
}

// Row locates a row in its block, as a Scanner does.
type Row struct {
	Offset, Line int32
	size, saw    int32
}

// NewBatch returns a Batch for up to so many rows of one table. It expects all cells.
func NewBatch(layout *Layout, rows int) *Batch {
	b := &Batch{Rows: make([]Row, 0, rows), scratch: New(layout)}
	b.Expect(layout.Columns)
	return b
}

// Expect says how many leading cells will be read by Field. It empties the Batch.
func (b *Batch) Expect(cells int) {
	b.Rows = b.Rows[:0]
	b.scratch.Expect(cells)
	b.stride = 1 + cells
}

// NextBatch fills b with the next rows, as far as it has room, and reports whether there were any.
func (s *Scanner) NextBatch(b *Batch) bool {
	r := b.scratch
	stride := b.stride
	if size := cap(b.Rows)*stride + r.layout.Columns + endsSlack; len(b.ends) < size {
		b.ends = make([]int32, size)
	}
	b.data = s.data
	rows := b.Rows[:0]
	for len(rows) < cap(rows) && s.next < len(s.data) && s.err == nil {
		ends := b.ends[len(rows)*stride:]
		data := s.data[s.next:]
		var count, size, saw int
		if hasAVX2 {
			count, size, saw = splitAVX2(data, r.layout.Delimiter, ends[1:], stride-1)
		} else {
			count, size, saw = splitOther(data, r.layout.Delimiter, ends[1:], stride-1, &r.marks)
		}
		ends[0] = -1
		if saw&sawQuotedLineEnd == 0 && r.isSurelyRow(data[:size], count) {
			s.passLine(size)
		} else {
			if !s.Next(r) {
				break
			}
			copy(ends[:stride], r.ends)
			size = len(r.Raw)
			saw = r.saw | sawUnusual
		}
		rows = append(rows, Row{Offset: int32(s.Offset), Line: int32(s.Line), size: int32(size), saw: int32(saw)})
	}
	b.Rows = rows
	return len(rows) > 0
}

// Raw returns a row without its line end.
func (b *Batch) Raw(index int) []byte {
	row := &b.Rows[index]
	return b.data[row.Offset : row.Offset+row.size]
}

// Field returns one of the expected cells of a row as it is written. Layout.IsText tells whether that is its text.
func (b *Batch) Field(index, cell int) []byte {
	ends := b.ends[index*b.stride+cell:]
	offset := b.Rows[index].Offset
	return b.data[offset+ends[0]+1 : offset+ends[1]]
}

// IsText reports whether a cell as it is written is neither quoted nor NULL.
func (l *Layout) IsText(field []byte) bool {
	return len(field) > 0 && field[0] != quote && string(field) != l.Null
}

// Load moves r, which is for the same table, to one of the rows.
func (b *Batch) Load(index int, r *Record) {
	row := &b.Rows[index]
	if row.saw&sawUnusual != 0 {
		r.Load(b.data[row.Offset:])
		return
	}
	r.Raw = b.Raw(index)
	r.count = r.layout.Columns
	r.saw = int(row.saw)
	r.unescaped = r.unescaped[:0]
	r.ends = append(r.ends[:0], b.ends[index*b.stride:][:b.stride]...)
	if b.stride > r.count {
		r.ends = r.ends[:cap(r.ends)]
	}
}

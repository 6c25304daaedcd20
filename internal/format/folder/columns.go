package folder

import (
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// column is a column of the table while the files' columns are being matched.
type column struct {
	source.Column
	// from is the file that gave it its type.
	from *member
	// isBlank is set while the files have had only NULLs of no type in it.
	isBlank bool
	// isUnread is set if the run leaves it out, and the files do not agree on it.
	isUnread bool
}

// union is the columns of all files, in the order in which they first appear, with the partitions last.
type union struct {
	columns []column
	names   []string
	choice  source.Choice
}

// matchColumns sets the table's columns, and the cells of each member.
func matchColumns(info *source.Info, members []*member, notify func(string)) error {
	// JSON without rows names no columns.
	members = slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return len(m.info.Columns) == 0 })
	u := &union{choice: info.Choice}
	for _, m := range members {
		if err := u.addOwn(m); err != nil {
			return err
		}
		info.Unread = append(info.Unread, m.info.Unread...)
	}
	for _, m := range members {
		for _, p := range m.partitions {
			if err := u.add(m, column{Column: source.Column{Name: p.name, Untyped: true}, from: m}); err != nil {
				return err
			}
		}
	}
	moved := make([]int, len(u.columns))
	for i, c := range u.columns {
		if c.isUnread || slices.Contains(info.Unread, c.Name) {
			moved[i] = -1
			info.Unread = append(info.Unread, c.Name)
			continue
		}
		moved[i] = len(info.Columns)
		info.Columns = append(info.Columns, c.Column)
	}
	if len(info.Columns) == 0 && len(members) > 0 {
		return fmt.Errorf("no column is left once %q is left out; keep at least one", info.Unread[0])
	}
	slices.Sort(info.Unread)
	info.Unread = slices.Compact(info.Unread)
	for _, m := range members {
		for i, cell := range m.cells {
			m.cells[i] = moved[cell]
		}
	}
	return checkAbsent(info, members, notify)
}

func (u *union) addOwn(m *member) error {
	known := len(u.columns)
	// A file may have both "a" and "A", so names that match exactly go first.
	m.cells = make([]int, len(m.info.Columns))
	index := source.IndexNames(u.names)
	own := source.IndexNames(source.Names(m.info.Columns))
	for i, c := range m.info.Columns {
		at := index.Find(c.Name)
		if at >= 0 && (u.names[at] != c.Name && own.Has(u.names[at]) || !index.Has(c.Name) && slices.Contains(m.cells[:i], at)) {
			at = -1
		}
		var err error
		m.cells[i], err = u.put(at, column{Column: c, from: m, isBlank: c.Untyped && m.opened.HasOwnBlocks})
		if err != nil {
			return err
		}
	}
	if known > 0 && slices.Min(m.cells) >= known {
		return fmt.Errorf("%s has no column in common with %s; check that it has a header, or leave it out with a pattern", m.relative, u.columns[0].from.relative)
	}
	return nil
}

func (u *union) add(m *member, c column) error {
	at, err := u.put(source.FindName(c.Name, u.names), c)
	m.cells = append(m.cells, at)
	return err
}

// put merges a column into the one at an index, or appends it if that is -1.
func (u *union) put(at int, c column) (int, error) {
	if at < 0 {
		u.columns = append(u.columns, c)
		u.names = append(u.names, c.Name)
		return len(u.columns) - 1, nil
	}
	known := &u.columns[at]
	c.Name = known.Name
	if c.isBlank || known.isUnread {
		return at, nil
	}
	if known.isBlank {
		*known = c
		return at, nil
	}
	wider, ok := widen(known.Column, c.Column)
	switch {
	case ok:
		known.Column = wider
	case u.choice.LeavesOut(c.Name, nil):
		known.isUnread = true
	default:
		return at, fmt.Errorf("column %q is %s in %s, and %s in %s; write the files with one type, or leave the column out with --ignore",
			c.Name, typeName(known.Column), known.from.relative, typeName(c.Column), c.from.relative)
	}
	return at, nil
}

func typeName(c source.Column) string {
	switch {
	case c.Mixed:
		return "a field"
	case c.Untyped:
		return "the name of a folder"
	case c.Kind == table.Float:
		return fmt.Sprintf("a float of %d bits", c.Size)
	}
	return c.Kind.String()
}

// widen returns a column for which the cells of both are valid as they are.
func widen(a, b source.Column) (_ source.Column, ok bool) {
	isExact := func(c source.Column) bool { return c.Kind == table.Integer || c.Kind == table.Decimal }
	switch {
	case a == b:
		return a, true
	case a.Mixed || b.Mixed:
		a.Kind = usualKind(a.Kind, b.Kind)
		return a, a.Mixed && b.Mixed
	case isExact(a) && isExact(b):
		return widenNumber(a, b), true
	case a.Kind != b.Kind || a.Kind == table.Float:
		return a, false
	}
	a.Untyped = a.Untyped && b.Untyped
	a.Scale = max(a.Scale, b.Scale)
	return a, true
}

// usualKind is the kind of a Mixed column whose cells are mostly of one kind in one file, and of another in the next.
func usualKind(a, b table.Kind) table.Kind {
	isWider := a == table.Integer && (b == table.Decimal || b == table.Float) || a == table.Date && b == table.Timestamp
	// A column of NULLs alone counts as text.
	if isWider || a == table.Text {
		return b
	}
	return a
}

func widenNumber(a, b source.Column) source.Column {
	if a.Kind == table.Integer && b.Kind == table.Integer && a.Unsigned == b.Unsigned {
		a.Size = max(a.Size, b.Size)
		return a
	}
	scale := max(a.Scale, b.Scale)
	return source.Column{Name: a.Name, Kind: table.Decimal, Size: max(wholeDigits(a), wholeDigits(b)) + scale, Scale: scale}
}

func wholeDigits(c source.Column) int {
	if c.Kind == table.Integer {
		return len(fmt.Sprint(uint64(1)<<c.Size - 1))
	}
	return c.Size - c.Scale
}

// checkAbsent refuses a file without the key, and notes each other column that some files lack.
func checkAbsent(info *source.Info, members []*member, notify func(string)) error {
	counts := make([]int, len(info.Columns))
	for _, m := range members {
		for _, cell := range m.cells {
			if cell >= 0 {
				counts[cell]++
			}
		}
	}
	for i, c := range info.Columns {
		if counts[i] == len(members) || info.Choice.LeavesOut(c.Name, nil) {
			continue
		}
		lacking := members[slices.IndexFunc(members, func(m *member) bool { return !slices.Contains(m.cells, i) })]
		if source.FindName(c.Name, info.Choice.Key) >= 0 {
			return fmt.Errorf("%s lacks the key column %q; add the column, or leave the file out with a pattern", lacking.relative, c.Name)
		}
		// In JSON any row may leave a field out.
		if !c.Mixed {
			notify(fmt.Sprintf("column %q is missing from %d of %d files, such as %s, and is NULL there", c.Name, len(members)-counts[i], len(members), lacking.relative))
		}
	}
	return nil
}

// noteVaryingMarks finds the columns that have a decimal comma in one file, while another shows that some other program has written it.
func noteVaryingMarks(info *source.Info, members []*member) {
	delimitersDiffer := slices.ContainsFunc(members, func(m *member) bool { return m.info.Layout.Delimiter != members[0].info.Layout.Delimiter })
	hasComma := make([]bool, len(info.Columns))
	hasPoint := make([]bool, len(info.Columns))
	for _, m := range members {
		for own, mark := range m.marks {
			if at := m.cells[own]; at >= 0 {
				hasComma[at] = hasComma[at] || mark == value.DecimalComma
				hasPoint[at] = hasPoint[at] || mark == value.DecimalPoint
			}
		}
	}
	for i := range info.Columns {
		info.Columns[i].MarkVaries = hasComma[i] && (hasPoint[i] || delimitersDiffer)
	}
}

package main

import (
	"slices"
	"strconv"
)

// layout says which columns a table has, and in what order.
type layout int

const (
	// wide is an integer key and textColumns texts.
	wide layout = iota
	// composite has a key of two texts that do not ascend, as its third and eighth columns.
	composite
	// reordered has the columns of wide, last to first.
	reordered
	// narrow is an integer key and three texts.
	narrow
)

const textColumns = 20

func columnName(i int) string { return "string_" + strconv.Itoa(i+1) }

func (l layout) texts() int {
	if l == narrow {
		return 3
	}
	return textColumns
}

func (l layout) key() []string {
	if l == composite {
		return []string{"region", "code"}
	}
	return []string{"id"}
}

func (l layout) columns() []string {
	names := l.key()
	for i := range l.texts() {
		names = append(names, columnName(i))
	}
	return arrange(l, nil, names)
}

// arrange appends the key's cells and the texts, which come in that order, in the layout's.
func arrange[T any](l layout, dst, cells []T) []T {
	if l == composite {
		return append(append(append(append(append(dst, cells[2:4]...), cells[0]), cells[4:8]...), cells[1]), cells[8:]...)
	}
	dst = append(dst, cells...)
	if l == reordered {
		slices.Reverse(dst)
	}
	return dst
}

// appendRow formats the key into the first of the cells, and appends them all as a line.
func (l layout) appendRow(line []byte, id int, cells [][]byte) []byte {
	if l == composite {
		// Multiplying by a prime permutes the numbers that twelve letters can spell.
		const (
			prime     = 2_654_435_761
			letters12 = 95_428_956_661_682_176
		)
		spread := uint64(id) * prime % letters12
		cells[0] = appendLetters(append(cells[0][:0], "zone-"...), spread, 2)
		cells[1] = appendLetters(cells[1][:0], spread/(26*26), 10)
	} else {
		cells[0] = strconv.AppendInt(cells[0][:0], int64(id), 10)
	}
	var arranged [textColumns + 2][]byte
	for _, cell := range arrange(l, arranged[:0], cells) {
		line = append(append(line, cell...), ',')
	}
	return line[:len(line)-1]
}

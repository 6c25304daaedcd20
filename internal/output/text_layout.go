package output

import (
	"cmp"
	"math"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/table"
)

const (
	gap   = "  "
	arrow = " → "
	// assumedWidth is the width of output to a file or a pipe. Updates are not wrapped there.
	assumedWidth = 100
	// previewLines is the room for the values of an inserted or deleted row.
	previewLines = 2
	// leastRoom is the narrowest that a column of values may get.
	leastRoom = 24
)

var opStyles = map[table.Op]struct{ sign, color string }{
	table.Insert: {"+", green}, table.Update: {"~", yellow}, table.Delete: {"-", red}, table.Unchanged: {"=", dim},
}

// pageLayout holds the widths that align one page.
type pageLayout struct {
	keys      []int
	name, old int
	// indent is where cells start. A key that is too wide gets a line of its own.
	indent  int
	stacked bool
}

func (t *text) width() int { return max(cmp.Or(t.options.Width, assumedWidth), leastRoom+8) }

func (t *text) measurePage() pageLayout {
	layout := pageLayout{indent: len("~ ")}
	for i, column := range t.shape.Schema.Key {
		widest := display.Width(t.names[column])
		for _, row := range t.page {
			widest = max(widest, display.Width(row.key[i]))
		}
		layout.keys = append(layout.keys, widest)
		layout.indent += widest + len(gap)
	}
	t.eachChangedCell(func(cell textCell) {
		layout.name = max(layout.name, len("column"), min(display.Width(cell.name), t.width()/3+4))
	})
	layout.stacked = len(layout.keys) > 0 && layout.indent+layout.name+len(gap)+leastRoom > t.width()
	if layout.stacked {
		layout.indent = 4
	}
	// Arrows line up as far to the right as leaves the new values their room.
	room := t.width() - layout.indent - layout.name - len(gap) - display.Width(arrow)
	t.eachChangedCell(func(cell textCell) {
		if old := display.Width(cell.old); old <= room/2 {
			layout.old = max(layout.old, old, len("old"))
		}
	})
	return layout
}

func (t *text) eachChangedCell(visit func(textCell)) {
	for _, row := range t.page {
		for i := 0; i < len(row.cells) && row.op == table.Update; i++ {
			visit(row.cells[i])
		}
	}
}

func (t *text) layOutPage() {
	if len(t.page) == 0 {
		return
	}
	layout := t.measurePage()
	t.line("")
	t.layOutHeading(layout)
	for _, row := range t.page {
		if row.commit != "" {
			t.line(t.paint(dim, display.Cut("@ "+row.commit, t.width())))
		}
		style := opStyles[row.op]
		var lines []string
		if row.op == table.Update {
			for _, cell := range row.cells {
				lines = append(lines, t.changeLines(cell, layout)...)
			}
		} else {
			lines = t.previewLines(row, t.width()-layout.indent)
		}
		start := t.paint(style.color, style.sign) + " " + t.keyCells(row.key, layout, style.color)
		if layout.stacked || len(lines) == 0 {
			t.line(start)
		} else {
			t.line(start + lines[0])
			lines = lines[1:]
		}
		for _, line := range lines {
			t.line(strings.Repeat(" ", layout.indent) + line)
		}
	}
	t.page = t.page[:0]
	t.pageCells = 0
}

func (t *text) layOutHeading(layout pageLayout) {
	if len(layout.keys) == 0 {
		return
	}
	var names []string
	for _, column := range t.shape.Schema.Key {
		names = append(names, t.names[column])
	}
	heading := gap + t.keyCells(names, layout, bold)
	if layout.name > 0 && !layout.stacked {
		heading += t.paint(bold, display.Pad("column", layout.name)+gap+display.Pad("old", layout.old)+arrow+"new")
	}
	t.line(heading)
}

func (t *text) keyCells(key []string, layout pageLayout, color string) string {
	var cells strings.Builder
	for i, value := range key {
		cells.WriteString(t.paintPadded(color, value, layout.keys[i]) + gap)
	}
	return cells.String()
}

func (t *text) paintPadded(color, s string, width int) string {
	return t.paint(color, s) + display.Pad(s, width)[len(s):]
}

// changeLines puts "old → new" on one line where it fits, and else new below old.
func (t *text) changeLines(cell textCell, layout pageLayout) (lines []string) {
	name := t.paintPadded(cyan, cell.name, layout.name) + gap
	margin := strings.Repeat(" ", layout.name+len(gap))
	if display.Width(cell.name) > layout.name && t.options.Width > 0 {
		lines = append(lines, name)
		name = margin
	}
	room := math.MaxInt
	if t.options.Width > 0 {
		room = max(t.width()-layout.indent-len(margin), 8)
	}
	for _, oldWidth := range []int{max(layout.old, display.Width(cell.old)), display.Width(cell.old)} {
		if oldWidth+display.Width(arrow+cell.new) <= room {
			return append(lines, name+t.paintPadded(red, cell.old, oldWidth)+t.paint(dim, arrow)+t.paint(green, cell.new))
		}
	}
	wrap := func(start, color, value string) {
		for ; value != ""; start = margin {
			var part string
			part, value = display.Break(value, room)
			lines = append(lines, start+t.paint(color, part))
		}
	}
	wrap(name, red, cell.old)
	wrap(margin[len(gap):]+t.paint(dim, "→ "), green, cell.new)
	return lines
}

// previewLines shows as many of a row's cells as fit, and counts the others.
func (t *text) previewLines(row textRow, room int) (lines []string) {
	most := previewLines
	if len(row.key) == 0 {
		most *= 2
	}
	rest := func(from int) string {
		if left := len(row.cells) - from + row.more; left > 0 {
			return "… " + display.Count(int64(left)) + " more"
		}
		return ""
	}
	line := ""
	used := 0
	shown := 0
	for ; shown < len(row.cells); shown++ {
		name := row.cells[shown].name + "="
		value := row.cells[shown].new
		if display.Width(name+value) > room {
			name = display.Cut(name, room/2)
			value = display.Cut(value, room-display.Width(name))
			t.shortened = true
		}
		size := display.Width(name + value)
		if used+size > room && len(lines)+1 < most {
			lines = append(lines, line)
			line = ""
			used = 0
		}
		if after := rest(shown + 1); len(lines)+1 == most && after != "" {
			size += display.Width(gap + after)
		}
		if used+size > room {
			break
		}
		line += t.paint(dim, name) + value + gap
		used += display.Width(name + value + gap)
	}
	if left := rest(shown); left != "" {
		line += t.paint(dim, left)
		t.shortened = true
	}
	if line != "" {
		lines = append(lines, line)
	}
	return lines
}

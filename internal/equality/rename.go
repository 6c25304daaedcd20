package equality

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// renameHints pairs removed and added columns that look like one column renamed.
func (p *Plan) renameHints() []string {
	const maxColumns = 64
	var unmatched [2][]int
	for i, column := range p.Shape.Schema.Columns {
		switch {
		case column.Ignored:
		case column.Removed && len(unmatched[Old]) < maxColumns:
			unmatched[Old] = append(unmatched[Old], p.Shape.Before.Cells[i])
		case column.Added && len(unmatched[New]) < maxColumns:
			unmatched[New] = append(unmatched[New], p.Shape.After.Cells[i])
		}
	}
	if unmatched[Old] == nil || unmatched[New] == nil {
		return nil
	}
	rows := p.matchSamples(unmatched)
	var renames []string
	taken := make([]bool, len(unmatched[New]))
	for i, oldCell := range unmatched[Old] {
		for j, newCell := range unmatched[New] {
			older := p.Tables[Old].Columns[oldCell]
			newer := p.Tables[New].Columns[newCell]
			agree, known := valuesAgree(rows, i, j)
			if !taken[j] && (agree || lettersOf(older.Name) == lettersOf(newer.Name) || !known && p.standsFor(oldCell, newCell)) {
				taken[j] = true
				renames = append(renames, older.Name+"="+newer.Name)
				break
			}
		}
	}
	switch len(renames) {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("a removed and an added column look like one that was renamed; compare them with --rename %s", flagList(renames))}
	}
	return []string{fmt.Sprintf("removed and added columns look like ones that were renamed; compare them with --rename %s", flagList(renames))}
}

// matchSamples returns some cells of the rows that are in the samples of both tables.
func (p *Plan) matchSamples(cells [2][]int) (matched [][2][]string) {
	matcher := p.NewMatcher()
	oldRows := map[string][]string{}
	for side, t := range p.Tables {
		var scanner record.Scanner
		scanner.Reset(t.Sample)
		for row := p.NewRecord(Side(side)); len(matched) < sampledRows && scanner.Next(row); {
			var texts []string
			for _, cell := range cells[side] {
				text, _ := row.Cell(cell)
				if t.Columns[cell].Mixed {
					_, text = source.CutMixed(text)
				}
				texts = append(texts, string(text))
			}
			key := string(matcher.AppendKey(nil, Side(side), row))
			if Side(side) == Old {
				oldRows[key] = texts
			} else if older, found := oldRows[key]; found {
				matched = append(matched, [2][]string{older, texts})
			}
		}
	}
	return matched
}

// valuesAgree reports whether most of the rows that have a value in either column have the same in both.
func valuesAgree(rows [][2][]string, oldCell, newCell int) (agree, known bool) {
	same := 0
	filled := 0
	for _, row := range rows {
		older := row[Old][oldCell]
		newer := row[New][newCell]
		if older != "" || newer != "" {
			filled++
			if older == newer {
				same++
			}
		}
	}
	return filled > 0 && 2*same >= filled, filled > 0
}

// standsFor reports whether a new column has the index and the kind of an old one.
func (p *Plan) standsFor(oldCell, newCell int) bool {
	older := p.Tables[Old].Columns[oldCell]
	newer := p.Tables[New].Columns[newCell]
	return oldCell == newCell && (older.Kind == newer.Kind || older.Untyped || newer.Untyped)
}

func lettersOf(name string) string {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	if letters == "" {
		return name
	}
	return letters
}

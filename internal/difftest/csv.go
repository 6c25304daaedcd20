package difftest

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift/table"
)

// Dialect is one way to save a table as CSV.
type Dialect struct {
	Delimiter, LineEnd string
	// Null is the marker of NULL, if the file has one.
	Null *string
	// QuoteOneIn is how rarely a cell is quoted without need.
	QuoteOneIn               int
	BlankLines, FinalLineEnd bool
	Seed                     uint64
}

// Dialects generates dialects, mostly the usual one.
func Dialects() *rapid.Generator[Dialect] {
	return rapid.Custom(func(t *rapid.T) Dialect {
		return Dialect{
			Delimiter:    rapid.SampledFrom([]string{",", ",", ",", "\t", ";"}).Draw(t, "delimiter"),
			LineEnd:      rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"),
			Null:         rapid.SampledFrom([]*string{nil, new(""), new(`\N`)}).Draw(t, "null"),
			QuoteOneIn:   rapid.SampledFrom([]int{1 << 30, 1, 3}).Draw(t, "quoting"),
			BlankLines:   rapid.Bool().Draw(t, "blank lines"),
			FinalLineEnd: rapid.Bool().Draw(t, "final line end"),
			Seed:         rapid.Uint64().Draw(t, "seed"),
		}
	})
}

// File is a table saved as CSV.
type File struct {
	Content string
	// Holds is the table that the file stands for, which has lost what the dialect
	// cannot say. Lines has the line on which each of its rows starts.
	Holds Table
	Lines []int64
}

var lineEnds = regexp.MustCompile("\r\n|\r|\n")

// Save writes a table in the dialect.
func (d Dialect) Save(t Table) File {
	random := rand.New(rand.NewPCG(d.Seed, 0))
	file := File{Holds: Table{Columns: t.Columns}}
	var content strings.Builder
	content.WriteString(strings.Join(t.Columns, d.Delimiter) + d.LineEnd)
	line := int64(2)
	last := "header"
	for _, row := range t.Rows {
		if d.BlankLines && len(t.Columns) > 1 && random.IntN(5) == 0 {
			content.WriteString(d.LineEnd)
			line++
		}
		cells := make([]string, len(row))
		held := make(table.Row, len(row))
		for i, value := range row {
			cells[i], held[i] = d.cell(value, random.IntN(d.QuoteOneIn) == 0)
		}
		allEmpty := !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && cell != `""` })
		if !allEmpty || len(row) == 1 || d.Null != nil && *d.Null == "" {
			file.Holds.Rows = append(file.Holds.Rows, held)
			file.Lines = append(file.Lines, line)
		}
		last = strings.Join(cells, d.Delimiter)
		content.WriteString(last + d.LineEnd)
		line += int64(1 + len(lineEnds.FindAllString(last, -1)))
	}
	file.Content = content.String()
	if !d.FinalLineEnd && last != "" {
		file.Content = strings.TrimSuffix(file.Content, d.LineEnd)
	}
	return file
}

func (d Dialect) cell(value table.Value, quote bool) (formatted string, held table.Value) {
	text := value.Text()
	switch {
	case d.Null == nil && text == "" && !quote:
		return "", table.Null()
	case d.Null != nil && value.IsNull():
		return *d.Null, value
	}
	// A quote after a cell's first byte needs no quoting.
	if quote || d.Null != nil && text == *d.Null || strings.HasPrefix(text, `"`) || strings.ContainsAny(text, "\r\n"+d.Delimiter) {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`, table.NewValue(table.Text, text)
	}
	return text, value
}

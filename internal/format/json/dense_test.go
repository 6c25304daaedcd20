package json

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/format/formattest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

var denseValues = []string{
	`""`, `"a"`, `"fifteen letters"`, `"sixteen letters."`, `"` + strings.Repeat("long ", 9) + `"`, `"a,b"`, `"é東 #!"`, `"a\"b\n"`, `"\u00e9"`, `"NaN"`,
	"0", "-0", "-0.00", "-0.5", "12", "-7", "0.50", "1e3", "2.5E-3", "true", "false", "null", "NaN", "Infinity", "-Infinity", `[1, {"b": null}]`, "{ }",
}

// readBothWays gives a file's rows and kinds, or its error. It reads the file as one block, which the general parser
// takes, and in small blocks, most of which a denseReader takes.
func readBothWays(t *testing.T, content string, small spill.Limits) (general, dense []string) {
	t.Helper()
	read := func(limits spill.Limits) []string {
		options := Options{IsLines: true, Limits: limits, Notify: func(string) {}}
		rows, err := Read(t.Context(), formattest.Info, formattest.Pipe(t, []byte(content), false), options)
		if err != nil {
			return []string{err.Error()}
		}
		info := *rows.Info()
		lines, err := formattest.Rows(t, rows, limits)
		return append(lines, fmt.Sprint(info.Columns, info.Unit, info.FirstLine, err))
	}
	return read(spill.Limits{Memory: 64 << 20, Workers: 1, BlockSize: len(content) + 1}), read(small)
}

// denseHead has enough rows for the sample, and names three columns.
var denseHead = strings.Repeat(`{"a":"`+strings.Repeat("x", source.SampleSize/2)+`","b":null,"é":1}`+"\n", 8)

func TestDenseRowsReadAsAnyOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	faults := []string{"", "", "", `{"a":1,"a":2}`, `{"a":01}`, `{"a":1.}`, `{"a":1,}`, `{,"a":1}`, `{"a":truer}`, "{\"a\":\"\t\"}", `{"a":"\ud800"}`, `{"a":1`}
	for round := range 2 * len(faults) {
		names := []string{"a", "b", "é"}
		values := denseValues[:[]int{len(denseValues), 5}[round%4/2]]
		var rows []string
		for row := range 300 {
			if row == 200 && round%3 == 0 {
				names = append(names, "late")
			}
			if random.IntN(10) == 0 {
				random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
			}
			var members []string
			gap := []string{"", "", "", " ", "  ", "\n"}[random.IntN(5+round%2)]
			for _, name := range names {
				if random.IntN(8) > 0 {
					name = strings.Replace(name, "é", `\u00e9`, random.IntN(2))
					members = append(members, fmt.Sprintf(`"%s":%s%s`, name, gap, values[random.IntN(len(values))]))
				}
			}
			rows = append(rows, "{"+strings.Join(members, ","+gap)+gap+"}")
		}
		if fault := faults[round/2]; fault != "" {
			rows[250] = fault
		}
		content := denseHead + strings.Join(rows, "\n")
		if round%4 == 1 {
			content = "[" + strings.ReplaceAll(denseHead, "\n", ",") + strings.Join(rows, ",") + "]"
		}
		limits := spill.Limits{Memory: 1 << 20, Workers: 2, BlockSize: 16 << random.IntN(8), Encrypts: round%5 == 0}
		general, dense := readBothWays(t, content, limits)
		if !slices.Equal(general, dense) || (len(dense) == 1) != (faults[round/2] != "") {
			t.Errorf("round %d: %.300q against %.300q", round, general[len(general)-1], dense[len(dense)-1])
		}
	}
}

func TestValidValuesAreDense(t *testing.T) {
	for _, value := range denseValues {
		var p parser
		if err := p.parse([]byte(`{"a": `+value+"}"+strings.Repeat(" ", 20)), map[string]int{"a": 0}); err != nil || !p.isDense {
			t.Errorf("%s gave %v, and was dense: %v", value, err, p.isDense)
		}
	}
}

func TestStringsEndAtEachSpecialByte(t *testing.T) {
	for b := range 256 {
		for at := range 14 {
			text := []byte(`"` + strings.Repeat("é", 7) + `"` + strings.Repeat(" ", windowSize))
			text[1+at] = byte(b)
			want := 16
			switch {
			case b == '"':
				want = at + 2
			case b < ' ' || b == ',' || b == '\\':
				want = 0
			}
			if got := plainString(text); got != want {
				t.Fatalf("%q gave %d, want %d", text, got, want)
			}
			checkShortString(t, strings.Repeat(":", 1+b%31), text, want)
		}
	}
}

// checkShortString takes the size of the string that starts text, or 0 if it must be left alone.
func checkShortString(t *testing.T, lead string, text []byte, size int) {
	t.Helper()
	wantCell := ""
	wantState := rowState{}
	if size > 0 {
		wantCell = string(source.AppendMixed(nil, table.Text, text[1:size-1])) + ","
		wantState = rowState{at: len(lead) + size, previous: 1}
	}
	for _, copyStrings := range []func(*denseReader, *rowState, []byte) int{copyShortStrings, copyShortStringsPortable} {
		r := denseReader{}
		r.reset(append([]byte(lead), text...), map[string]int{"a": 0})
		r.row++
		r.leads[0] = newLead([]byte(lead), 0)
		var state rowState
		dst := make([]byte, 0, shortCell)
		if dst = dst[:copyStrings(&r, &state, dst)]; string(dst) != wantCell || state != wantState || r.cells[0].shortStrings != int64(state.previous) {
			t.Fatalf("%s%q gave %q and %+v", lead, text, dst, state)
		}
		r.row++
		state = rowState{}
		if copyStrings(&r, &state, dst[:0:shortCell-1]) != 0 {
			t.Fatal("a cell was written without room")
		}
		r.data[len(lead)/2]++
		if copyStrings(&r, &state, dst[:0]) != 0 {
			t.Fatalf("%q passed for %q", r.data, lead)
		}
	}
}

func FuzzDense(f *testing.F) {
	for _, value := range []string{`"a"`, `"a,b\n"`, "-0.5", `[1, {"b": null}]`} {
		f.Add(strings.Repeat(`{"a":`+value+`,"b": "x","é":"y"}`+"\n", 5) + `{"b":1,"a":NaN}`)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		var p parser
		p.state = afterLine
		// What a denseReader refuses is left to the general parser anyway.
		if !utf8.ValidString(rows) || p.parse([]byte(rows), map[string]int{"a": 0, "b": 1, "é": 2}) != nil || !p.isDense {
			return
		}
		general, dense := readBothWays(t, denseHead+rows, spill.Limits{Memory: 64 << 20, Workers: 1, BlockSize: len(rows) + 1})
		if !slices.Equal(general, dense) || len(dense) == 1 {
			t.Errorf("%q reads as %.100q, and dense as %.100q", rows, general[min(9, len(general)-1):], dense[min(9, len(dense)-1):])
		}
	})
}

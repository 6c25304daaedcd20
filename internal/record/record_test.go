package record

import (
	"bytes"
	"encoding/csv"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func cells(r *Record) []string {
	var all []string
	for i := range r.Len() {
		if text, null := r.Cell(i); null {
			all = append(all, "NULL")
		} else {
			all = append(all, "'"+string(text)+"'")
		}
	}
	return all
}

func TestSplit(t *testing.T) {
	tests := []struct {
		data, null string
		want       []string
		err        error
	}{
		{data: "a,b\nc", want: []string{"'a'", "'b'"}},
		{data: "a,b\rc", want: []string{"'a'", "'b'"}},
		{data: `,"",x`, want: []string{"NULL", "''", "'x'"}},
		{data: `\N,"\N",`, null: `\N`, want: []string{"NULL", `'\N'`, "''"}},
		{data: "\"a,\r\n\"\"b\"\"\",c\r\n", want: []string{"'a,\r\n\"b\"'", "'c'"}},
		{data: `5" disk,a""b, "c"`, want: []string{`'5" disk'`, `'a""b'`, `' "c"'`}},
		{data: `a,"b`, err: ErrUnclosedQuote},
		{data: `a,"b""`, err: ErrUnclosedQuote},
		{data: `"a"b,c`, err: ErrAfterQuote},
	}
	for _, test := range tests {
		r := New(&Layout{Delimiter: ',', Null: test.null})
		err := r.Split(withRoom([]byte(test.data)))
		if !errors.Is(err, test.err) || err == nil && !slices.Equal(cells(r), test.want) {
			t.Errorf("%q: got %q, %v", test.data, cells(r), err)
		}
	}
}

// withRoom lets the vector code read past the end, where it finds bytes that must not count.
func withRoom(data []byte) []byte {
	return append(slices.Clone(data), strings.Repeat("\",\n", 60)...)[:len(data)]
}

// checkScanner holds the vector code, Cut, Classify and AppendCell to the portable split.
func checkScanner(t *testing.T, data []byte) {
	data = withRoom(data)
	layout := &Layout{Delimiter: ',', Columns: 100}
	fast := New(layout)
	slow := New(layout)
	previous := New(layout)
	ends := []int{0}
	valid := true
	previousAt := 0
	for at := 0; at < len(data) && valid; {
		fastErr := fast.Split(data[at:])
		slowErr := slow.splitPortable(data[at:])
		valid = slowErr == nil
		if count, _, _ := splitMarked(data[at:], ',', make([]int32, len(data)+endsSlack), allCells, new(marks)); count > 0 && !valid {
			t.Fatalf("%q: the marks missed %v", data[at:], slowErr)
		}
		if !errors.Is(fastErr, slowErr) || !bytes.Equal(fast.Raw, slow.Raw) {
			t.Fatalf("%q: vector %q, %v; portable %q, %v", data[at:], fast.Raw, fastErr, slow.Raw, slowErr)
		}
		if !valid {
			break
		}
		if fast.saw != slow.saw || !slices.Equal(cells(fast), cells(slow)) {
			t.Fatalf("%q: vector %q, %b; portable %q, %b", fast.Raw, cells(fast), fast.saw, cells(slow), slow.saw)
		}
		if tight := New(layout); tight.Split(slices.Clip(slow.Raw)) != nil || !slices.Equal(cells(tight), cells(slow)) {
			t.Fatalf("%q: without room %q; portable %q", slow.Raw, cells(tight), cells(slow))
		}
		checkMarked(t, data[at:], slow)
		checkExpecting(t, data[at:], slow)
		checkRewrite(t, fast)
		checkSuspects(t, previous, fast)
		checkWithoutQuotes(t, fast)
		checkDiffer(t, data[previousAt:], data[at:])
		previousAt = at
		_ = previous.Split(data[at:])
		at += len(fast.Raw)
		if at < len(data) && (at+1 < len(data) || data[at] != '\r') {
			ends = append(ends, afterLineEnd(data, at))
		}
		at = afterLineEnd(data, at)
	}
	checkBatch(t, data)
	quotes, nonASCII := Classify(data)
	if quotes != bytes.Contains(data, []byte(`"`)) || nonASCII != slices.ContainsFunc(data, func(b byte) bool { return b > 127 }) {
		t.Fatalf("%q: Classify gave %t, %t", data, quotes, nonASCII)
	}
	if cut := Cut(data, ',', quotes); valid && cut != ends[len(ends)-1] {
		t.Fatalf("%q: cut at %d, but records end at %v", data, cut, ends)
	}
	for from := 0; from < len(data) && valid; from += 1 + len(data)/16 {
		if cut := cutFrom(bytes.TrimSuffix(data, []byte("\r")), from, ','); !slices.Contains(ends, cut) {
			t.Fatalf("%q from %d: cut at %d, but records end at %v", data, from, cut, ends)
		}
	}
}

// checkMarked covers the code that AVX2 bypasses. It may decline only a record of several lines or with a stray quote.
func checkMarked(t *testing.T, data []byte, want *Record) {
	ends := make([]int32, want.count+endsSlack)
	wanted := []int{allCells, allCells, 0, 1, 3}[len(data)%5]
	count, size, saw := splitWords(data, ',', ends, wanted, new(marks))
	found := min(count, wanted)
	hasStray := false
	for i := range want.count {
		hasStray = hasStray || bytes.IndexByte(want.field(i), quote) > 0
	}
	if count == 0 && (hasStray || want.saw&sawQuotedLineEnd != 0) {
		return
	}
	if count != want.count || size != len(want.Raw) || saw != want.saw || !slices.Equal(ends[:found], want.ends[1:1+found]) {
		t.Fatalf("%q: marks gave %v, %b; portable %v, %b", data, ends[:count], saw, want.ends[1:1+want.count], want.saw)
	}
}

// checkExpecting reads more cells than were expected, in each of the ways.
func checkExpecting(t *testing.T, data []byte, want *Record) {
	r := New(&Layout{Delimiter: ',', Columns: want.count})
	r.Expect(len(data) % want.count)
	reads := map[string]func(*Record) any{
		"Cell":      func(r *Record) any { return strings.Join(cells(r), "|") },
		"Fields":    func(r *Record) any { return string(r.Fields(r.count-1, r.count)) },
		"EmptyFrom": func(r *Record) any { return r.EmptyFrom(r.count - 1) },
	}
	for name, read := range reads {
		if err := r.Split(data); err != nil || read(r) != read(want) {
			t.Fatalf("%q, expecting %d cells: %s gave %v, %v", data, r.expected, name, read(r), err)
		}
	}
	r.Load(data)
	checkSuspects(t, r, want)
}

func checkRewrite(t *testing.T, r *Record) {
	var line []byte
	var want []string
	for i := range r.Len() {
		text, null := r.Cell(i)
		line = AppendCell(append(line, ','), text, null)
		want = append(want, strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	again := New(r.layout)
	if err := again.Split(line[1:]); err != nil || !slices.Equal(cells(again), cells(r)) {
		t.Fatalf("%q was rewritten as %q: %v", r.Raw, line[1:], err)
	}
	if got, err := csv.NewReader(bytes.NewReader(append([]byte("x"), line...))).Read(); err != nil || !slices.Equal(got[1:], want) {
		t.Fatalf("encoding/csv reads %q as %q, %v", line, got, err)
	}
}

func checkSuspects(t *testing.T, a, b *Record) {
	var pairs []Pair
	for i := range min(a.Len(), b.Len()) {
		pairs = append(pairs, Pair{int32(i), int32(i)})
	}
	suspects := Suspects(a, b, pairs, make([]int32, len(pairs)))
	byWords := suspects
	if a.comparesInPlace() && b.comparesInPlace() {
		byWords = make([]int32, len(pairs))
		byWords = byWords[:suspectsWords(a, b, pairs, byWords)]
	}
	aCells := cells(a)
	bCells := cells(b)
	for i := range pairs {
		if aCells[i] != bCells[i] && (!slices.Contains(suspects, int32(i)) || !slices.Contains(byWords, int32(i))) {
			t.Fatalf("cell %d of %q and %q passed for equal", i, a.Raw, b.Raw)
		}
	}
}

func TestScannerOnRandomText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	long := strings.Repeat("x", 31)
	alphabets := [][]string{
		{"a", "b", ",", ",", `"`, `""`, "\n", "\r", "é", long},
		{"a,", "b,", ",", `"a",`, `"",`, `"a""b",`, "\"\n,\",", long + ",", long + "ab,", long + "ac,", `"` + long + `",`, "a\n", "\"b\"\r\n"},
		// Lines of several windows, and the bytes that differ from a delimiter or a quote in one bit.
		{strings.Repeat(long, 8), ",", ",-", "#¬¢", `,"` + strings.Repeat("y,", 120) + `",`, `,"""",`, "x"},
	}
	texts := 12_000
	if testing.Short() {
		texts = 1_200
	}
	for i := range texts {
		var data []byte
		for alphabet := alphabets[i%len(alphabets)]; random.IntN(30) > 0; {
			data = append(data, alphabet[random.IntN(len(alphabet))]...)
		}
		checkScanner(t, data)
	}
}

// Each size of cell is compared with one that differs in each of its bytes, bare and in quotes.
func TestSuspectsSeeEveryByte(t *testing.T) {
	layout := &Layout{Delimiter: ',', Columns: 2}
	load := func(cell string) *Record {
		r := New(layout)
		r.Load(withRoom([]byte(cell + ",z")))
		return r
	}
	for size := range 40 {
		text := strings.Repeat("a", size)
		others := []string{text, text + "a", text + "aa"}
		for at := range size {
			others = append(others, text[:at]+"b"+text[at+1:])
		}
		for _, other := range others {
			checkSuspects(t, load(text), load(other))
			checkSuspects(t, load(text), load(`"`+other+`"`))
			checkSuspects(t, load(`"`+other+`"`), load(text))
		}
	}
}

func TestClassifySeesEveryByte(t *testing.T) {
	for at := range 300 {
		for _, b := range []byte{quote, 0x80, '#'} {
			data := bytes.Repeat([]byte{'a'}, 300)
			data[at] = b
			if quotes, nonASCII := Classify(data); quotes != (b == quote) || nonASCII != (b == 0x80) {
				t.Fatalf("%q at %d: got %t, %t", b, at, quotes, nonASCII)
			}
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{"a,b\r\n1,\"x\"\"\n\"\r", `a"b,"c`, strings.Repeat(",", 200), strings.Repeat("x", 62) + `,"",""""`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkScanner)
}

func TestScannerLocatesFaults(t *testing.T) {
	tests := []struct {
		data string
		line int
		want string
	}{
		{"1,\"a\nb\"\n\n2\n", 3, "expected 2 fields, found 1"},
		{"1,a\r\n2,b,\r\n", 1, "expected 2 fields, found 3"},
		{"1,a\n\"2\n\",\"b\n3,c\n", 2, "never closed"},
		{"1,\"a\n2,\"b\"\n", 0, "text follows the closing quote"},
	}
	for _, test := range tests {
		var scanner Scanner
		scanner.Reset([]byte(test.data))
		for r := New(&Layout{Delimiter: ',', Columns: 2}); scanner.Next(r); {
			if r.Len() != 2 {
				t.Errorf("%q: accepted %q", test.data, r.Raw)
			}
		}
		if err := scanner.Err(); err == nil || !strings.Contains(err.Error(), test.want) || scanner.Line != test.line {
			t.Errorf("%q: got %v on line %d", test.data, err, scanner.Line)
		}
	}
}

// A table that cannot tell NULL from empty text may still hold a row of NULLs.
func TestEmptyRowsAreSkippedOnlyOnRequest(t *testing.T) {
	for skips, want := range map[bool]int{false: 2, true: 1} {
		var scanner Scanner
		scanner.Reset([]byte("1,a\n,\n"))
		rows := 0
		for r := New(&Layout{Delimiter: ',', Columns: 2, NullIsEmpty: true, SkipsEmptyRows: skips}); scanner.Next(r); {
			rows++
		}
		if rows != want || scanner.Err() != nil {
			t.Errorf("skips %v: got %d rows, %v", skips, rows, scanner.Err())
		}
	}
}

func TestIsBare(t *testing.T) {
	for _, cell := range []string{"a", "a b", "é\t;", "a,b", ",", `a"`, "a\n", "\r"} {
		want := string(AppendCell(nil, []byte(cell), false)) == cell
		if got := IsBare([]byte("x,"+cell+",,y"), 4); got != want {
			t.Errorf("%q: got %t", cell, got)
		}
	}
}

func TestMayHaveEmptyCell(t *testing.T) {
	for size := range 20 {
		for set := range size * size {
			text := bytes.Repeat([]byte{'-'}, size)
			text[set/size] = ','
			text[set%size] = ','
			if want := slices.Contains(strings.Split(string(text), ","), ""); MayHaveEmptyCell(text) != want {
				t.Fatalf("%q: got %t", text, !want)
			}
		}
	}
}

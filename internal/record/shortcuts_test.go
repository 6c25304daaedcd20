package record

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func splitSlowly(data []byte) (*Record, error) {
	r := New(&Layout{Delimiter: ',', Columns: 100})
	return r, r.splitPortable(data)
}

func checkWithoutQuotes(t *testing.T, r *Record) {
	got, ok := r.WithoutQuotes(nil)
	if !ok {
		return
	}
	var texts [][]byte
	for i := range r.Len() {
		text, _ := r.Cell(i)
		texts = append(texts, text)
	}
	want := bytes.Join(texts, []byte{','})
	byWords := make([]byte, len(r.Raw)+vectorStep)
	byWords = byWords[:dropQuotesWords(byWords, r.Raw)]
	if !bytes.Equal(got, want) || !bytes.Equal(byWords, want) || bytes.ContainsAny(got, "\"\r\n") {
		t.Fatalf("%q without quotes: %q, and by words %q", r.Raw, got, byWords)
	}
}

// checkDiffer reports whether the Differ came to the end.
func checkDiffer(t *testing.T, a, b []byte) bool {
	size, delimiters := sameText(a, b, ',')
	if wordsSize, wordsDelimiters := sameTextWords(a, b, ','); size >= 0 && (size != wordsSize || delimiters != wordsDelimiters) {
		t.Fatalf("%q and %q share %d bytes with %d delimiters, and by words %d with %d", a, b, size, delimiters, wordsSize, wordsDelimiters)
	}
	var d Differ
	var got []string
	for d.Reset(a, b, ','); d.Next(); {
		got = append(got, fmt.Sprintf("%d %q %q", d.Cell, d.A, d.B))
	}
	aSize, bSize, count, ok := d.Sizes()
	if !ok {
		return false
	}
	aRecord, aErr := splitSlowly(a)
	bRecord, bErr := splitSlowly(b)
	if aErr != nil || bErr != nil || aRecord.saw|bRecord.saw != 0 || aSize != len(aRecord.Raw) || bSize != len(bRecord.Raw) || count != aRecord.count || count != bRecord.count {
		t.Fatalf("%q and %q: sizes %d and %d, with %d cells", a, b, aSize, bSize, count)
	}
	var want []string
	for i := range count {
		if !bytes.Equal(aRecord.field(i), bRecord.field(i)) {
			want = append(want, fmt.Sprintf("%d %q %q", i, aRecord.field(i), bRecord.field(i)))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q and %q: got %v, want %v", aRecord.Raw, bRecord.Raw, got, want)
	}
	return true
}

func TestDifferFindsEachEdit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"", "a", "b", "abcdefgh", strings.Repeat("x", 31), strings.Repeat("y", windowSize), "é", ",", "\n", "\r", `"`}
	const plainPieces = 7
	following := strings.Repeat("next,row\n", 8)
	for range 3000 {
		older := make([]string, 1+random.IntN(12))
		for i := range older {
			older[i] = pieces[random.IntN(plainPieces)] + pieces[random.IntN(4)]
		}
		newer := slices.Clone(older)
		isPlain := true
		for range random.IntN(4) {
			cell := &newer[random.IntN(len(newer))]
			piece := random.IntN(len(pieces))
			*cell = (*cell)[:random.IntN(len(*cell)+1)] + pieces[piece] + (*cell)[random.IntN(len(*cell)+1):]
			isPlain = isPlain && piece < plainPieces
		}
		a := strings.Join(older, ",") + "\n" + following
		b := strings.Join(newer, ",") + []string{"\n", "\r\n"}[random.IntN(2)] + following
		if hasEnded := checkDiffer(t, []byte(a), []byte(b)); isPlain && !hasEnded {
			t.Fatalf("gave up on %q and %q", a, b)
		}
		checkDiffer(t, []byte(b), []byte(a))
	}
}

// checkBatch holds NextBatch to Next, under a layout that fits the first record.
func checkBatch(t *testing.T, data []byte) {
	first, err := splitSlowly(data)
	if err != nil {
		return
	}
	layout := &Layout{Delimiter: ',', Columns: max(first.count-len(data)%2, 1), Padding: 2, SkipsEmptyRows: len(data)%3 == 0}
	expected := 1 + len(data)%layout.Columns
	batch := NewBatch(layout, 1+len(data)%3)
	batch.Expect(expected)
	var single, batched Scanner
	single.Reset(data)
	batched.Reset(data)
	want := New(layout)
	got := New(layout)
	for batched.NextBatch(batch) {
		for i, row := range batch.Rows {
			batch.Load(i, got)
			isSame := single.Next(want) && int(row.Offset) == single.Offset && int(row.Line) == single.Line && bytes.Equal(batch.Raw(i), want.Raw) &&
				bytes.Equal(batch.Field(i, expected-1), want.field(expected-1)) && slices.Equal(cells(got), cells(want))
			if !isSame {
				t.Fatalf("%q: a batch has %q at %+v, want %q", data, cells(got), row, cells(want))
			}
		}
	}
	if single.Next(want) || fmt.Sprint(single.Err(), single.Line, single.Lines) != fmt.Sprint(batched.Err(), batched.Line, batched.Lines) {
		t.Fatalf("%q: batches end on line %d with %v, want line %d and %v", data, batched.Line, batched.Err(), single.Line, single.Err())
	}
}

func TestAcceptLeavesDoubtfulRecords(t *testing.T) {
	layout := &Layout{Delimiter: ',', Columns: 2, Header: "id,name", SkipsEmptyRows: true}
	for record, want := range map[string]bool{"1,Anna": true, "id,name": false, "1,": true, ",": false, `"",`: false, "1,Anna,Oslo": false} {
		var rows Scanner
		rows.Reset([]byte(record + "\r\n2,Bo\n"))
		got := rows.Accept(New(layout), len(record), 1+strings.Count(record, ","))
		if hasMoved := string(rows.Rest()) == "2,Bo\n"; got != want || hasMoved != want {
			t.Errorf("%q: got %t, with %q left", record, got, rows.Rest())
		}
	}
}

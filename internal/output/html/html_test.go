package html_test

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/output/outputtest"
	"github.com/rowdrift/rowdrift/table"
)

func TestHTMLSearchAndFilters(t *testing.T) {
	f := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column("name", table.Text), outputtest.Column("city", table.Text))
	filler := strings.Repeat("é ", 5000)
	f.Update([]string{"1", "Jen", "Bonn"}, []string{"1", "Jennifer", "Bonn"})
	f.Update([]string{"2", "Li", "Portland, OR"}, []string{"2", outputtest.Null, "Salem, OR"})
	f.Update([]string{"3", "Al", filler + "OLD " + filler}, []string{"3", "Al", filler + "NEWER " + filler})
	f.Add(table.Insert, "4", "Zoë", "Bonn").Add(table.Delete, "5", "Raj", "Pune")
	for i := range 200 {
		f.Add(table.Unchanged, strconv.Itoa(100+i), "x", "y")
	}
	b := outputtest.OpenPage(t, f.As(t, "html"))
	keys := func(what string, want ...string) {
		t.Helper()
		outputtest.Expect(t, what, b.Texts(".key .value"), append([]string{}, want...))
	}
	outputtest.Expect(t, "totals", b.Texts("h1, .totals li, .notice:not(noscript *)"), []string{"5 rows changed", "1 inserted", "3 updated", "1 deleted", "200 unchanged"})
	outputtest.Expect(t, "chart", b.Texts(".chart button"), []string{"name2", "city2"})
	outputtest.Expect(t, "status", b.Texts(".status"), []string{"205 rows; the first 100 are shown."})
	b.Click(".more")
	outputtest.Expect(t, "rows after more", len(b.Texts(".row")), 205)

	b.Search("BONN")
	keys("search", "1", "4")
	b.Choose("op", "Inserted")
	keys("search and op", "4")
	b.Search("portland")
	keys("no match")
	b.Choose("op", "All changes")
	keys("an old value", "2")
	outputtest.Expect(t, "values", b.Texts("del, ins"), []string{"Li", "NULL", "Portland, OR", "Salem, OR"})
	b.Search(" ")
	b.Choose("column", "city")
	keys("column", "2", "3")
	outputtest.Expect(t, "marks", b.Texts("mark"), []string{"Portland", "Salem", "OLD", "NEWER"})
	b.Click(".chart button")
	keys("bar", "1", "2")
	b.Click(".toggle")
	outputtest.Expect(t, "whole row", b.Texts(".whole .field"), []string{"city Bonn"})
	outputtest.Expect(t, "status", b.Texts(".status"), []string{"2 of 205 rows match."})
}

func TestHTMLSampleHasEveryOperationAndColumn(t *testing.T) {
	f := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column("often", table.Text), outputtest.Column("once", table.Text))
	long := strings.Repeat("x", 300)
	for i := range 40_000 {
		id := strconv.Itoa(i)
		f.Update([]string{id, "a", long}, []string{id, "b", long})
		if i == 12_344 {
			f.Update([]string{"-1", "a", "rare"}, []string{"-1", "a", "rarer"}).Add(table.Insert, "-2", "a", "b").Add(table.Delete, "-3", "a", "b")
		}
	}
	page := f.As(t, "html")
	stated := regexp.MustCompile(`This is a sample: ([\d,]+) of 40,003 rows`).FindSubmatch(page)
	if stated == nil || len(page) > 3<<20 || !bytes.Equal(page, f.As(t, "html")) {
		t.Fatalf("the page has %d bytes, states no sample or varies", len(page))
	}
	outputtest.Expect(t, "stated size", strings.ReplaceAll(string(stated[1]), ",", ""), strconv.Itoa(bytes.Count(page, []byte(",\n[\""))))
	for _, row := range []string{`["U",["0"`, `["U",["399`, `["U",["-1"`, `["I",["-2"`, `["D",["-3"`} {
		if !bytes.Contains(page, []byte(row)) {
			t.Errorf("the sample lacks %s", row)
		}
	}
}

func TestHTMLHasNoMarkupFromData(t *testing.T) {
	const markup = "</script><img src=x>"
	f := outputtest.New(outputtest.Column("id", table.Integer), outputtest.Column(markup, table.Text))
	f.Shape.After.Name = markup
	f.Update([]string{"1", "old"}, []string{"1", markup})
	page := string(f.As(t, "html"))
	outputtest.Expect(t, "images", strings.Count(page, "<img"), 0)
	outputtest.Expect(t, "ends of scripts", strings.Count(page, "</script>"), 2)
	outputtest.Expect(t, "the name and the cell as JSON", strings.Count(page, `\u003c/script`), 2)
}

package output_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/output/outputtest"
)

func render(t *testing.T, older, newer string, key []string, options rowdrift.WriteOptions) string {
	t.Helper()
	changes, err := rowdrift.Diff(t.Context(), rowdrift.Reader("a", strings.NewReader(older)), rowdrift.Reader("b", strings.NewReader(newer)),
		rowdrift.DiffOptions{Key: key})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	var out strings.Builder
	if err := changes.Write(&out, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wide returns a line of 60 cells of many lengths, wide characters among them.
func wide(first, prefix string) string {
	for i := range 59 {
		first += fmt.Sprintf(",%s%s%d", prefix, strings.Repeat("東x", i%17), i)
	}
	return first + "\n"
}

func TestTextFitsTheTerminal(t *testing.T) {
	header := wide("id", "name")
	older := header + wide("1", "a") + wide("2", "a")
	newer := header + wide("1", "b") + wide("a rather long key", "a")
	colors := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for _, key := range [][]string{{"id"}, nil} {
		for _, width := range []int{60, 80, 200} {
			plain := render(t, older, newer, key, rowdrift.WriteOptions{Width: width})
			colored := render(t, older, newer, key, rowdrift.WriteOptions{Width: width, Color: true})
			if colored == plain || colors.ReplaceAllString(colored, "") != plain {
				t.Errorf("colour changes the layout at width %d:\n%s", width, colored)
			}
			for line := range strings.Lines(plain) {
				if display.Width(strings.TrimSuffix(line, "\n")) > width {
					t.Errorf("wider than %d: %q", width, line)
				}
			}
			if !strings.Contains(plain, " more") || !strings.Contains(plain, "are left out") {
				t.Errorf("does not say that rows are cut:\n%s", plain)
			}
		}
	}
}

func TestTextShowsWhereLongValuesDiffer(t *testing.T) {
	filler := strings.Repeat("é", 5000)
	got := render(t, "id,v\n1,"+filler+"OLD"+filler, "id,v\n1,"+filler+"NEW"+filler, []string{"id"}, rowdrift.WriteOptions{})
	if !regexp.MustCompile(`…é+OLDé+… → …é+NEWé+…`).MatchString(got) || len(got) > 2000 || !strings.Contains(got, "are left out") {
		t.Errorf("got:\n%s", got)
	}
}

func TestTextPagesEndEarlyInAWideTable(t *testing.T) {
	older := wide("id", "name")
	newer := wide("id", "name")
	for id := range 100 {
		older += wide(fmt.Sprint(id), "a")
		newer += wide(fmt.Sprint(id), "b")
	}
	got := render(t, older, newer, []string{"id"}, rowdrift.WriteOptions{})
	outputtest.Expect(t, "pages and rows", []int{strings.Count(got, "→ new\n"), strings.Count(got, "\n~ ")}, []int{2, 100})
}

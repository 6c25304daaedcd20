package display_test

import (
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/display"
)

func check(t *testing.T, format func(string) string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got := format(text); got != want {
			t.Errorf("%q: got %s; want %s", text, got, want)
		}
	}
}

func TestEscapeLeavesNothingForATerminalToActOn(t *testing.T) {
	check(t, display.Escape, map[string]string{
		"Zoë 東":    "Zoë 東",
		"\x1b[2J":  `\x1b[2J`,
		"a\r\nb":   `a\r\nb`,
		"\u009b":   `\u009b`,
		"a\u202eb": `a\u202eb`,
		"a\xffb":   `a\xffb`,
	})
}

func TestDifferentValuesNeverLookAlike(t *testing.T) {
	seen := map[string]string{"NULL": "a NULL"}
	for _, text := range []string{"", `""`, "NULL", `"NULL"`, "a", " a", "a ", `"a "`, "a b", "a  b", "a\u00a0b", "a\nb", `a\nb`, "\xff", `\xff`} {
		shown := strings.Join(strings.Fields(display.Text(text)), " ")
		if other, found := seen[shown]; found {
			t.Errorf("%q and %q both look like %s", text, other, shown)
		}
		seen[shown] = text
	}
	check(t, display.Text, map[string]string{"plain words": "plain words"})
}

func TestCutAndPadCountColumns(t *testing.T) {
	check(t, func(text string) string { return display.Pad(display.Cut(text, 4), 4) }, map[string]string{
		"ab":                         "ab  ",
		"abcd":                       "abcd",
		"abcde":                      "abc…",
		"東京都":                        "東… ",
		strings.Repeat("e\u0301", 5): strings.Repeat("e\u0301", 3) + "…",
	})
}

func TestBreakAlwaysMakesProgress(t *testing.T) {
	if head, rest := display.Break("東京", 1); head != "東" || rest != "京" {
		t.Errorf("got %q and %q", head, rest)
	}
}

func TestCounted(t *testing.T) {
	for n, want := range map[int64]string{0: "0 rows", 1: "1 row", 999: "999 rows", 1000: "1,000 rows", 123456789: "123,456,789 rows"} {
		if got := display.Counted(n, "row"); got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}

func TestShellWordIsOneLiteralWord(t *testing.T) {
	check(t, display.ShellWord, map[string]string{
		"dir/é.csv": "dir/é.csv",
		"":          "''",
		"a.db#t":    "'a.db#t'",
		"$(id) *":   "'$(id) *'",
		"it's":      `'it'\''s'`,
	})
}

func TestSuggestListsTheChoicesOnlyIfNoneIsClose(t *testing.T) {
	check(t, func(name string) string { return display.Suggest(name, []string{"join", "local", "checksum"}) }, map[string]string{
		"LOACL":    `did you mean "local"?`,
		"sum":      `did you mean "checksum"?`,
		"jointure": `did you mean "join"? The choices are join, local, checksum`,
	})
}

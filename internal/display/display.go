// Package display makes users' text safe and readable on a terminal.
package display

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Escape replaces each character that a terminal would act on or not show by a Go escape, such as \x1b.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isHidden) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isHidden(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(text[:size])
			escaped.WriteString(quoted[1 : len(quoted)-1])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

func isHidden(r rune) bool { return !unicode.IsPrint(r) }

// Text formats a value so that no two values look alike, and none like NULL. It adds quotes only where they are
// needed for that.
func Text(text string) string {
	bare := text != "" && text != "NULL" && text[0] != '"' && strings.TrimSpace(text) == text &&
		!strings.Contains(text, "  ") && !strings.ContainsAny(text, "→…") && Escape(text) == text
	if bare {
		return text
	}
	return strconv.Quote(text)
}

// Width returns the columns that escaped text takes up.
func Width(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(text)
		}
	}
	return len(text)
}

// Pad fills text with spaces up to width.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-Width(text), 0))
}

// Cut shortens text to width, with an ellipsis if anything was left out.
func Cut(text string, width int) string {
	if Width(text) <= width {
		return text
	}
	head, _ := Break(text, width-1)
	return head + "…"
}

// Break splits text after at most width columns, but at least one character.
func Break(text string, width int) (head, rest string) {
	rest = text
	for used := 0; rest != ""; {
		_, next, size, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		used += size
		if used > width && len(rest) < len(text) {
			break
		}
		rest = next
	}
	return text[:len(text)-len(rest)], rest
}

// Count writes n with commas between its thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Counted writes a count and its noun, in the plural where needed.
func Counted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// ShellWord quotes text, where needed, so that it can be pasted into a command.
func ShellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.,=/:", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

package equality

import (
	"bytes"

	"golang.org/x/text/unicode/norm"

	"github.com/rowdrift/rowdrift/internal/value"
)

// leniency is what a comparison of text overlooks.
type leniency struct{ trim, ignoreCase, normalize bool }

// apply returns the form that all equal texts share. It may be in *scratch.
func (l leniency) apply(text []byte, scratch *[]byte) []byte {
	if l.trim {
		text = bytes.TrimSpace(text)
	}
	*scratch = (*scratch)[:0]
	if l.normalize {
		*scratch = appendNormalized(*scratch, text)
		text = *scratch
	}
	if l.ignoreCase {
		start := len(*scratch)
		*scratch = value.AppendFolded(*scratch, text)
		text = (*scratch)[start:]
	}
	return text
}

// appendNormalized appends text in Unicode's composed form, with LF for each line end.
func appendNormalized(dst, text []byte) []byte {
	for {
		line, rest, found := bytes.Cut(text, []byte("\r"))
		if norm.NFC.QuickSpan(line) == len(line) {
			dst = append(dst, line...)
		} else {
			dst = norm.NFC.Append(dst, line...)
		}
		if !found {
			return dst
		}
		dst = append(dst, '\n')
		text = bytes.TrimPrefix(rest, []byte("\n"))
	}
}

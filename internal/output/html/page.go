// Package html writes changes as one self-contained page.
//
// The totals are plain HTML. The rows are JSON, from which the page's script
// builds what is in view, as text nodes only.
package html

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the style and the script
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
)

var (
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// markup is HTML being built.
type markup struct{ bytes.Buffer }

// printf escapes each of the texts, and makes their control characters visible.
func (m *markup) printf(format string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = html.EscapeString(display.Escape(text))
	}
	m.Write(fmt.Appendf(m.AvailableBuffer(), format, escaped...))
}

// digest returns the hash for the Content-Security-Policy. A browser turns CRLF into LF before
// it hashes, and a checkout on Windows may have put CRLF into the embedded files.
func digest(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// WritePage writes a page with a finished section.
func WritePage(out io.Writer, title string, section *Section) error {
	return writePage(out, title, section.Write)
}

func writePage(out io.Writer, title string, writeBody func(io.Writer) error) error {
	var head markup
	head.printf(`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="rowdrift">
<title>%s</title>
`, digest(style), digest(script), title)
	head.WriteString("<style>" + style + "</style>\n</head>\n<body>\n<main>\n")
	if _, err := head.WriteTo(out); err != nil {
		return err
	}
	if err := writeBody(out); err != nil {
		return err
	}
	_, err := io.WriteString(out, "</main>\n<script>"+script+"</script>\n</body>\n</html>\n")
	return err
}

package mysql

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// clientOptions returns the [client] section of ~/.my.cnf, or nothing if that file cannot be read.
func clientOptions() (map[string]string, error) {
	var content []byte
	home, err := os.UserHomeDir()
	path := filepath.Join(home, ".my.cnf")
	if err == nil {
		content, _ = os.ReadFile(path)
	}
	// To the parser a leading backtick opens a quotation. To MySQL it is part of the password.
	const backtick, placeholder = "`", "\x00"
	content = bytes.ReplaceAll(content, []byte(backtick), []byte(placeholder))
	file, err := ini.LoadSources(ini.LoadOptions{
		InsensitiveSections:     true,
		KeyValueDelimiters:      "=",
		SkipUnrecognizableLines: true, // switches without a value, and !include
		IgnoreContinuation:      true,
		// The parser would also start a comment at a semicolon, so unquote handles comments and quotes.
		IgnoreInlineComment:     true,
		PreserveSurroundedQuote: true,
	}, content)
	if err != nil {
		// The parser's message quotes the line, which may hold a password.
		return nil, fmt.Errorf("%s has a section name or a quotation that is empty or not closed; correct it", path)
	}
	options := map[string]string{}
	for _, key := range file.Section("client").Keys() {
		name := strings.ReplaceAll(key.Name(), "_", "-")
		options[name] = unquote(strings.ReplaceAll(key.Value(), placeholder, backtick))
	}
	return options, nil
}

// unquote returns what stands between quotes, or else what comes before a comment.
func unquote(setting string) string {
	if quote := setting[:min(len(setting), 1)]; quote == `"` || quote == "'" {
		if end := strings.LastIndex(setting, quote); end > 0 {
			return setting[1:end]
		}
	}
	setting, _, _ = strings.Cut(setting, "#")
	return strings.TrimSpace(setting)
}

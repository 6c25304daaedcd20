// Package address parses the names by which users point at tables.
package address

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// FileOptions say how to read a text file. What they leave open is detected.
type FileOptions struct {
	Delimiter, Encoding string
	Null                *string
	NoHeader            bool
	SkipRows            *int
	DateOrder           string
	DecimalComma        *bool
}

// File is the address of a file.
type File struct {
	Path string
	// Format is the one that the address names, else the path's extension.
	Format string
	// Part is what follows '#': the name of a sheet or a table in the file.
	Part string
	// SavedResults accepts the stored results of formulas in a workbook that is marked as not yet calculated.
	SavedResults bool
	FileOptions
}

// Scheme returns the scheme of a URL in lower case, or "" for any other address.
func Scheme(address string) string {
	scheme, _, found := strings.Cut(address, "://")
	if !found || len(scheme) < 2 || strings.ContainsAny(scheme, `/\?#@.`) {
		return ""
	}
	return strings.ToLower(scheme)
}

// ParseFile splits a path from its options, which override the defaults. A file
// that exists under the literal name wins. Path is set even on an error.
func ParseFile(address string, defaults FileOptions) (File, error) {
	file := File{Path: address, FileOptions: defaults}
	query := ""
	if !exists(address) {
		file.Path, query = split(address, '?')
	}
	if !exists(file.Path) {
		file.Path, file.Part = split(file.Path, '#')
	}
	file.Format = Extension(file.Path)
	// In the options of a text file '#' is data, as in "null=#N/A".
	if file.Part == "" && (file.Format == "xlsx" || strings.Contains(query, "format=xlsx")) {
		query, file.Part, _ = strings.Cut(query, "#")
	}
	given := map[string]string{}
	for setting := range strings.SplitSeq(query, "&") {
		if setting == "" {
			continue
		}
		name, value, _ := strings.Cut(setting, "=")
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		name = strings.ReplaceAll(name, "_", "-")
		if err := file.set(name, value); err != nil {
			return file, err
		}
		if earlier, found := given[name]; found && earlier != value {
			return file, fmt.Errorf("the address gives %s twice, and it takes one value; leave one out", name)
		}
		given[name] = value
	}
	if file.SkipRows != nil && *file.SkipRows < 0 {
		return file, errors.New("--skip-rows is negative; give the number of lines above the header")
	}
	return file, nil
}

// split cuts address at the first mark that follows the name of an existing file, or else at the first mark.
func split(address string, mark byte) (path, rest string) {
	for i := range len(address) {
		if address[i] == mark && exists(address[:i]) {
			return address[:i], address[i+1:]
		}
	}
	path, rest, _ = strings.Cut(address, string(mark))
	return path, rest
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Extension returns a path's extension in lower case, without the dot and
// without that of a compression.
func Extension(path string) string {
	path = strings.ToLower(path)
	if slices.Contains([]string{".gz", ".zst"}, filepath.Ext(path)) {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	return strings.TrimPrefix(filepath.Ext(path), ".")
}

var formats = []string{"csv", "tsv", "json", "jsonl", "ndjson", "parquet", "xlsx"}

func (f *File) set(name, value string) (err error) {
	switch name {
	case "format":
		f.Format = strings.ToLower(value)
		if !slices.Contains(formats, f.Format) {
			return fmt.Errorf("unknown format %q in the address; %s", value, display.Suggest(value, formats))
		}
	case "delimiter":
		f.Delimiter = value
	case "encoding":
		f.Encoding = value
	case "null":
		f.Null = &value
	case "no-header":
		f.NoHeader, err = parseSwitch(value)
	case "skip-rows":
		f.SkipRows = new(int)
		*f.SkipRows, err = strconv.Atoi(value)
	case "date-order":
		f.DateOrder = value
	case "decimal-comma":
		f.DecimalComma = new(bool)
		*f.DecimalComma, err = parseSwitch(value)
	case "saved-results":
		f.SavedResults, err = parseSwitch(value)
	default:
		return fmt.Errorf("unknown option %q in the address; %s", name,
			display.Suggest(name, []string{"format", "delimiter", "encoding", "null", "no-header", "skip-rows", "date-order", "decimal-comma", "saved-results"}))
	}
	if err != nil {
		return fmt.Errorf("cannot use %q for %s in the address; give it a value as for the flag --%[2]s", value, name)
	}
	return nil
}

func parseSwitch(value string) (bool, error) {
	if value == "" {
		return true, nil
	}
	return strconv.ParseBool(value)
}

// Package address parses the names by which users point at tables.
package address

import (
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// File is the address of a file.
type File struct {
	// Path may be a URL, and is then without its secrets. See IsRemote.
	Path string
	// Web is set for https://. It is the URL to request, whose user, password and query must not be shown.
	Web *url.URL
	// Format is the one that the address names, else the path's extension.
	Format string
	// HasFormat is set if the address names the format.
	HasFormat bool
	// Part is what follows '#': the name of a sheet, or the path of an array in JSON.
	Part string
	// SavedResults accepts the stored results of formulas in a workbook that is marked as not yet calculated.
	SavedResults bool
	Snapshot     Snapshot
	// PartitionBy names the partition columns of a Delta table that is to be created.
	PartitionBy []string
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
	query, err := file.cut(address)
	if err != nil {
		return file, err
	}
	file.Format = Extension(file.Path)
	// In the options of a CSV file '#' is data. In others it is so only at the start of a value, as in "null=#N/A".
	hasParts := func(format string) bool { return file.Format == format || strings.Contains(query, "format="+format) }
	if file.Part == "" && slices.ContainsFunc([]string{"xlsx", "xlsm", "json", "jsonl", "ndjson"}, hasParts) {
		query, file.Part = cutPart(query)
	}
	given := map[string]string{}
	for name, value := range Options(query) {
		if _, hasOwn := given[name]; name == "null" && !hasOwn {
			file.Null = nil
			file.MoreNulls = nil
		}
		if err := file.set(name, value); err != nil {
			return file, err
		}
		if earlier, found := given[name]; found && earlier != value && name != "null" {
			return file, fmt.Errorf("the address gives %s twice, and it takes one value; leave one out", name)
		}
		given[name] = value
	}
	return file, file.check()
}

// Options yields the names and values of a query. A name has hyphens for underscores. A plus in a value is no space,
// since it may be that of a time's zone.
func Options(query string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for setting := range strings.SplitSeq(query, "&") {
			if setting == "" {
				continue
			}
			name, value, _ := strings.Cut(setting, "=")
			if unescaped, err := url.PathUnescape(value); err == nil {
				value = unescaped
			}
			if !yield(strings.ReplaceAll(name, "_", "-"), value) {
				return
			}
		}
	}
}

// cut sets the Path and the Part, and returns the options.
func (f *File) cut(address string) (query string, err error) {
	switch {
	case IsBucket(address):
		return f.cutBucket(address)
	case IsRemote(address):
		return f.cutWeb(address)
	}
	if !exists(address) {
		f.Path, query = split(address, '?')
	}
	if !exists(f.Path) {
		f.Path, f.Part = split(f.Path, '#')
	}
	return query, nil
}

// cutPart cuts a query at the first '#' that starts no value.
func cutPart(query string) (options, part string) {
	for i := range len(query) {
		if query[i] == '#' && !strings.HasSuffix(query[:i], "=") {
			return query[:i], query[i+1:]
		}
	}
	return query, ""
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
	if IsCompressed(path) {
		path = strings.TrimSuffix(path, filepath.Ext(path))
	}
	return strings.TrimPrefix(filepath.Ext(path), ".")
}

// IsCompressed reports whether a name ends as that of a compressed file.
func IsCompressed(path string) bool {
	return slices.Contains([]string{".gz", ".zst"}, strings.ToLower(filepath.Ext(path)))
}

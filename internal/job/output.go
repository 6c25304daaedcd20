package job

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
)

// DefaultTextLimit is the number of rows that text and markdown show by default. It leaves the totals on the same screen.
const DefaultTextLimit = 20

// Output says how to write a command's changes or its report.
type Output struct {
	// Path is the file that the command line writes to, and More has any further ones. [Output.Each] takes them apart.
	Path string
	More []string
	// Format is by default that of the extension of Path.
	Format    string
	OldValues bool
	// Limit is the most rows to write, or 0 for all. Without one, text and markdown have DefaultTextLimit rows and the
	// other formats all.
	Limit          *int64
	Dialect, Table string
	// Color and Width describe the terminal. Width is 0 where there is none.
	Color bool
	Width int
}

// Destination is one of the outputs that [Output.Each] returns, and the writer that takes it.
type Destination struct {
	To io.Writer
	Output
}

// AddPath adds a file to write, or "-" for standard output.
func (o *Output) AddPath(path string) {
	switch {
	case o.Path == "":
		o.Path = path
	case path != o.Path && !slices.Contains(o.More, path):
		o.More = append(o.More, path)
	}
}

// Each returns an Output for each path. Among several, Format is only for those whose extension names none, and
// Dialect and Table are only for the formats that have a use for them.
func (o Output) Each() []Output {
	if len(o.More) == 0 {
		return []Output{o}
	}
	var all []Output
	for _, path := range append([]string{o.Path}, o.More...) {
		one := o
		one.Path = path
		one.More = nil
		if namesFormat(path) {
			one.Format = ""
		}
		if one.FormatName() != "sql" {
			one.Dialect = ""
		}
		if one.FormatName() != "sql" && one.FormatName() != "debezium" {
			one.Table = ""
		}
		all = append(all, one)
	}
	return all
}

func namesFormat(path string) bool {
	extension := address.Extension(path)
	_, found := output.ForExtension(extension)
	return found && extension != ""
}

// Files returns the paths other than standard output, cleaned.
func (o Output) Files() (paths []string) {
	for _, one := range o.Each() {
		if !one.ToStdout() {
			paths = append(paths, filepath.Clean(one.Path))
		}
	}
	return paths
}

// Stdout returns the output that goes to standard output, if one does.
func (o Output) Stdout() (Output, bool) {
	for _, one := range o.Each() {
		if one.ToStdout() {
			return one, true
		}
	}
	return Output{}, false
}

// formatOtherThan returns the first output whose format is none of the given.
func (o Output) formatOtherThan(formats ...string) (Output, bool) {
	for _, one := range o.Each() {
		if !slices.Contains(formats, one.FormatName()) {
			return one, true
		}
	}
	return Output{}, false
}

// hasSections reports whether any output shows the rows of each table of a schema.
func (o Output) hasSections() bool {
	return slices.ContainsFunc(o.Each(), func(one Output) bool { return output.HasSections(one.FormatName()) })
}

// ToStdout reports whether Path names no file.
func (o Output) ToStdout() bool { return o.Path == "" || o.Path == "-" }

// FormatName returns the format to write, or "" if Path has an unknown extension.
func (o Output) FormatName() string {
	if o.Format != "" {
		return o.Format
	}
	name, _ := output.ForExtension(address.Extension(o.Path))
	return name
}

func (o Output) rowLimit() int64 {
	switch {
	case o.Limit != nil:
		return *o.Limit
	case o.FormatName() == "text" || o.FormatName() == "markdown":
		return DefaultTextLimit
	}
	return 0
}

func (o Output) options() output.Options {
	return output.Options{
		Format:    o.FormatName(),
		OldValues: o.OldValues,
		Limit:     o.rowLimit(),
		Dialect:   o.Dialect,
		Dialects:  open.Dialects(),
		Table:     o.Table,
		Color:     o.Color,
		Width:     o.Width,
	}
}

func (o Output) check() error {
	all := o.Each()
	for i, one := range all {
		if err := one.checkOne(); err != nil {
			return err
		}
		if slices.ContainsFunc(all[:i], one.hasPathOf) {
			return optionErrorf("output", "-o names %s twice; give each output its own file", one.Path)
		}
	}
	isUnused := func(field func(Output) string) bool {
		return field(o) != "" && !slices.ContainsFunc(all, func(one Output) bool { return field(one) != "" })
	}
	switch {
	case isUnused(func(one Output) string { return one.Format }):
		return optionErrorf("format", "with several -o, each file's extension picks its format; leave out --format, or add -o - to print that format too")
	case isUnused(func(one Output) string { return one.Dialect }):
		return optionErrorf("dialect", "--dialect means nothing to these outputs; add -o changes.sql")
	case isUnused(func(one Output) string { return one.Table }):
		return optionErrorf("table", "--table means nothing to these outputs; add -o changes.sql")
	}
	return nil
}

// checkOutputPaths comes before any check that repeats a path.
func (s Spec) checkOutputPaths() error {
	for _, one := range s.Output.Each() {
		if err := checkOutputPath("output", "-o", one.Path); err != nil {
			return err
		}
	}
	return checkOutputPath("rejects", "--rejects", s.Feed.RejectsPath)
}

// checkOutputPath refuses a URL that cannot be written. It does not repeat one, which may hold a secret.
func checkOutputPath(option, flag, path string) error {
	if address.Scheme(path) == "" {
		return nil
	}
	if !address.IsBucket(path) {
		return optionErrorf(option, "%s cannot write to %s://; name a file on a disk, or in a bucket with s3://, az:// or gs://", flag, address.Scheme(path))
	}
	if strings.ContainsAny(path, "?#") {
		return optionErrorf(option, "%s takes no ? or # in a URL; name only the file", flag)
	}
	_, err := address.ParseFile(path, address.FileOptions{})
	return about(option, err)
}

func (o Output) hasPathOf(other Output) bool {
	if o.ToStdout() || other.ToStdout() {
		return o.ToStdout() == other.ToStdout()
	}
	return filepath.Clean(o.Path) == filepath.Clean(other.Path)
}

func (o Output) checkOne() error {
	format := o.FormatName()
	if format == "" {
		return optionErrorf("output", "the extension of %s names no format; add --format, with one of %s", o.Path, strings.Join(output.Formats(), ", "))
	}
	return cmp.Or(
		about("format", output.Options{Format: format}.Check()),
		about("limit", output.Options{Format: format, Limit: o.rowLimit()}.Check()),
		about("dialect", output.Options{Format: format, Dialect: o.Dialect, Dialects: open.Dialects()}.Check()),
		about("table", o.options().Check()),
	)
}

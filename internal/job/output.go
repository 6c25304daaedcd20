package job

import (
	"cmp"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
)

// DefaultTextLimit is the number of rows that text shows by default. It leaves the totals on the same screen.
const DefaultTextLimit = 20

// Output says how to write a command's changes or its report.
type Output struct {
	// Path is the file that the command line writes to.
	Path string
	// Format is by default that of the extension of Path.
	Format    string
	OldValues bool
	// Limit is the most rows to write, or 0 for all. Without one, text has DefaultTextLimit rows and the other formats all.
	Limit          *int64
	Dialect, Table string
	// Color and Width describe the terminal. Width is 0 where there is none.
	Color bool
	Width int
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
	case o.FormatName() == "text":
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

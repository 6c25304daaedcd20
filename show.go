package rowdrift

import (
	"context"
	"io"
	"iter"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/table"
)

// ShowOptions are the flags of "rowdrift show" that choose what is read.
type ShowOptions struct {
	// Columns, if any, are the only ones read, in this order. Those in Ignore are left out.
	Columns, Ignore []string
	// Key names the columns that identify a row. They help to find a file's header, and to tell whether the
	// versions of a history still hold at their ends.
	Key []string
	// Where is an SQL condition on a table in a database.
	Where string

	Files     FileOptions
	Resources Resources
	// Notify, if set, gets hints.
	Notify func(note string)
}

// Only a [Listing] has these formats.
const (
	FormatTSV Format = "tsv"
	// FormatJSON is an array of objects.
	FormatJSON Format = "json"
)

// Listing is the rows of a table, in its own order. It is read once, by All or Write, and must be closed.
type Listing struct{ listing *job.Listing }

// Show opens a table. Its rows are read when the Listing is used, for which ctx must still be alive.
func Show(ctx context.Context, source Source, options ShowOptions) (*Listing, error) {
	listing, err := job.Show(ctx, options.spec(source))
	if err != nil {
		return nil, err
	}
	return &Listing{listing}, nil
}

func (o ShowOptions) spec(source Source) job.Spec {
	return job.Spec{
		Command:   job.CommandShow,
		From:      source.table,
		Rules:     job.Rules{Key: o.Key, Columns: o.Columns, Ignore: o.Ignore},
		Where:     o.Where,
		Files:     job.Files(o.Files),
		Resources: job.Resources(o.Resources),
		Notify:    o.Notify,
	}
}

// Schema describes the rows. It has no key.
func (l *Listing) Schema() table.Schema {
	return l.listing.Schema()
}

// All yields the rows, which the caller may keep. An error is the last thing yielded.
func (l *Listing) All() iter.Seq2[table.Row, error] {
	return l.listing.All()
}

// Write writes the rows as FormatText, FormatCSV, FormatTSV, FormatJSONL, FormatJSON, FormatParquet or FormatXLSX.
// Of the other options it uses Color, Width and Limit, at which it stops reading.
func (l *Listing) Write(w io.Writer, options WriteOptions) error {
	return l.listing.Write(w, job.Output{Format: string(options.Format), Limit: &options.Limit, Color: options.Color, Width: options.Width})
}

// Close releases the table. It may be called more than once.
func (l *Listing) Close() error {
	return l.listing.Close()
}

package rowdrift

import (
	"context"
	"io"

	"github.com/rowdrift/rowdrift/internal/job"
)

// FeedFormat names a kind of feed.
type FeedFormat string

// The formats are those of --feed.
const (
	FeedOracleCDC    FeedFormat = "oracle-cdc"
	FeedSQLServerCDC FeedFormat = "sqlserver-cdc"
	FeedDebezium     FeedFormat = "debezium"
	FeedGoldenGate   FeedFormat = "goldengate"
)

// FeedOptions say how to read a feed.
type FeedOptions struct {
	// Format is detected by default.
	Format FeedFormat
	// Table picks one table's records from a feed of several, by its name or the last parts of that.
	Table string
	// Encodings says how Debezium has written some columns, where it sends no schema: a date or a time
	// in "days", "ms", "us" or "ns", bytes in "base64" or "hex", and a decimal in "base64" or "plain".
	Encodings map[string]string
	// UnavailableValue is the connector's unavailable.value.placeholder, if that is not the default.
	UnavailableValue string
	// Rejects, if set, takes each record that cannot be used, and the later ones of
	// its key, as a feed of the same format. Without it such a record is an error.
	// If it has a method Sync() error, that is called before a target is written.
	Rejects io.Writer
}

// RebuildOptions are the flags of "rowdrift rebuild".
type RebuildOptions struct {
	// Diff has the base as its old table and the feed as its new one. Its Strategy
	// and Compare are not used, and Where is refused.
	Diff DiffOptions
	Feed FeedOptions
	// Net gives one change for each key, from its row in the base to its last.
	Net bool
}

// Rebuild turns a feed of partial updates into changes of whole rows, in the feed's
// order. A cell that was not sent is copied down from the row's previous version,
// which is in the feed or else in base: the table as it was before the feed.
//
// The rows have the base's columns. A change of key is a delete and an insert.
func Rebuild(ctx context.Context, from, base Source, options RebuildOptions) (*Changes, error) {
	return newChanges(job.Rebuild(ctx, options.spec(from, base)))
}

// Rejected returns the number of a feed's records that have been set aside.
func (c *Changes) Rejected() int64 { return c.changes.Rejected() }

func (o FeedOptions) spec() job.Feed {
	return job.Feed{Format: string(o.Format), Table: o.Table, Encodings: o.Encodings, UnavailableValue: o.UnavailableValue, Rejects: o.Rejects}
}

func (o RebuildOptions) spec(from, base Source) job.Spec {
	spec := o.Diff.spec(job.CommandRebuild, from, base)
	spec.Feed = o.Feed.spec()
	spec.Net = o.Net
	return spec
}

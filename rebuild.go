package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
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
	limits, err := options.Diff.Resources.limits()
	if err = cmp.Or(err, options.Diff.refuseWhere("rebuild")); err != nil {
		return nil, err
	}
	c := &Changes{ctx: ctx, notify: serialised(options.Diff.Notify), tempDir: limits.TempDir}
	if err := c.rebuild(options.Diff.request(from, "feed", c.notify, limits), options.Diff.request(base, "base", c.notify, limits), options); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Changes) rebuild(from, base open.Request, options RebuildOptions) error {
	if from.ReadsStdin() && base.ReadsStdin() {
		return errors.New("both the feed and the base are standard input; name a file or a pipe for one of them")
	}
	rows, err := open.Table(c.ctx, base)
	if err != nil {
		return err
	}
	c.tables = append(c.tables, rows)
	// A base that rowdrift keeps is read by its current rows.
	if err := diff.FollowState(c.ctx, rows, source.NewProduced(&source.Info{}, source.NoRows), func(string) {}); err != nil {
		return err
	}
	events, err := open.Feed(c.ctx, from, options.Feed.decoding(from, options.Diff, declaredColumns(rows)))
	if err != nil {
		return err
	}
	c.release = events.Close
	c.rejects = rebuild.NewRejects(options.Feed.Rejects, events, c.notify)
	finding, sorting := options.Diff.share(from.Limits)
	changes, plan, err := rebuild.Job{
		Feed: events, Base: rows, Equality: options.Diff.equality(), Limits: finding,
		Net: options.Net, Unchanged: options.Diff.Unchanged, Rejects: c.rejects, Notify: c.notify,
	}.Stream()
	c.stream = changes
	if err == nil && options.Diff.Sort {
		c.stream = changes.SortedBy(plan.NewOrder, sorting)
	}
	return err
}

func declaredColumns(base source.Table) (columns []source.Column) {
	served, inDatabase := base.(*engine.Table)
	if !inDatabase {
		return base.Info().Columns
	}
	for i := range served.Columns {
		columns = append(columns, served.Columns[i].AsDeclared())
	}
	return columns
}

// Rejected returns the number of a feed's records that have been set aside.
func (c *Changes) Rejected() int64 { return c.rejects.Count() }

// decoding tells a decoder of the base's columns, as the options name and type them.
func (o FeedOptions) decoding(from open.Request, rules DiffOptions, base []source.Column) feed.Options {
	known := slices.Clone(base)
	for i := range known {
		column := &known[i]
		for one, other := range rules.Rename {
			if strings.EqualFold(one, base[i].Name) {
				column.Name = other
			} else if strings.EqualFold(other, base[i].Name) {
				column.Name = one
			}
		}
		for name, kind := range rules.Types {
			if (strings.EqualFold(name, base[i].Name) || strings.EqualFold(name, column.Name)) && kind != column.Kind {
				*column = source.Column{Name: column.Name, Kind: kind, Scale: feed.UnknownScale}
			}
		}
	}
	var texts []string
	for name, kind := range rules.Types {
		if kind == table.Text {
			texts = append(texts, name)
		}
	}
	return feed.Options{
		Format: string(o.Format), Table: o.Table, Known: known, Texts: texts, Zone: rules.Timezone,
		Encodings: o.Encodings, Placeholder: o.UnavailableValue, Quotes: o.Rejects != nil, Limits: from.Limits, Notify: from.Notify,
	}
}

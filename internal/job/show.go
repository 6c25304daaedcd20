package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/history"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// reading is the one table of show or of a history command. It must be closed.
type reading struct {
	ctx    context.Context
	notify func(string)
	limits spill.Limits
	table  source.Table
	// stored is nil for a table that no sync maintains.
	stored *state.State

	used, closed bool
}

var errRowsUsed = errors.New("rowdrift: the rows were already read or closed")

func openReading(ctx context.Context, spec Spec) (*reading, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	r := &reading{ctx: ctx, notify: synchronized(spec.Notify), limits: spec.Resources.limits()}
	request := spec.request(spec.From, "table", r.notify, r.limits)
	request.IsOnlyListed = spec.Command == CommandShow
	if spec.Command == CommandHistoryCheck {
		// So a column of data may have any type.
		request.Columns = history.Names(spec.History.Columns).Needed()
	}
	var err error
	if r.table, err = open.Table(ctx, request); err != nil {
		return nil, err
	}
	if r.stored, err = diff.StoredState(ctx, r.table); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// use fails if the table has been read.
func (r *reading) use() error {
	if r.used {
		return errRowsUsed
	}
	r.used = true
	return nil
}

// Progress returns the bytes read so far, and their total or 0 if it is unknown. It may be called from any goroutine.
func (r *reading) Progress() (done, total int64) { return r.table.Progress() }

// Close releases the table. It may be called more than once.
func (r *reading) Close() error {
	r.used = true
	if r.closed {
		return nil
	}
	r.closed = true
	return r.table.Close()
}

func (r *reading) outputOptions(how Output) output.Options {
	options := how.options()
	options.TempDir = r.limits.TempDir
	options.Notify = r.notify
	return options
}

// ReadingFormats returns the formats that show or a history command can write.
func (s Spec) ReadingFormats() []string {
	switch {
	case s.Command == CommandShow:
		return output.ListingFormats
	case s.Command == CommandHistoryCheck:
		return history.CheckFormats
	case len(s.History.Key) == 0:
		return history.TimelineFormats
	}
	return versionFormats
}

// ReadingOutput returns the Output of show or of a history command, with its Format named.
func (s Spec) ReadingOutput() Output {
	how := s.Output
	if extension := address.Extension(how.Path); how.Format == "" && s.Command == CommandShow && slices.Contains(output.ListingFormats, extension) {
		how.Format = extension
	}
	how.Format = how.FormatName()
	return how
}

func (s Spec) checkReading() error {
	formats := s.ReadingFormats()
	how := s.ReadingOutput()
	switch {
	case slices.Contains(formats, how.Format):
	case s.Output.Format == "":
		return optionErrorf("output", "the extension of %s names no format of %s; add --format, with one of %s", how.Path, s.Command, strings.Join(formats, ", "))
	default:
		return optionErrorf("format", "%s cannot write --format %q here; give one of %s", s.Command, how.Format, strings.Join(formats, ", "))
	}
	if s.Where != "" && !s.From.request().InDatabase() {
		return optionErrorf("where", "--where needs a table in a database; leave it out, or sync the file into one, such as rows.db#rows")
	}
	return cmp.Or(about("limit", output.Options{Format: "text", Limit: how.rowLimit()}.Check()), s.checkHistory())
}

// Listing is the rows of a table. It is read once, by All or Write, and must be closed.
type Listing struct {
	*reading
	shape *stream.Shape
}

// Show opens a table. Its rows are read when the Listing is used, for which ctx must still be alive.
func Show(ctx context.Context, spec Spec) (*Listing, error) {
	r, err := openReading(ctx, spec)
	if err != nil {
		return nil, err
	}
	names, err := chooseColumns(r.table.Info(), spec.Rules)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	info := r.table.Info()
	info.LeaveUnread(slices.DeleteFunc(source.Names(info.Columns), func(name string) bool { return slices.Contains(names, name) }))
	if served, ok := r.table.(*engine.Table); ok {
		if r.stored != nil {
			r.stored.Describe(served)
		}
		served.Narrow(func(name string) bool { return !slices.Contains(names, name) }, "")
	}
	all := source.IndexNames(source.Names(r.table.Info().Columns))
	cells := make([]int, len(names))
	for i, name := range names {
		cells[i] = all.Find(name)
	}
	return &Listing{reading: r, shape: output.ShapeOf(r.table.Info(), cells)}, nil
}

// chooseColumns returns the table's own names of the columns to show, in the order of --columns.
func chooseColumns(info *source.Info, rules Rules) ([]string, error) {
	all := source.Names(info.Columns)
	chosen, err := ownNames(info, "columns", rules.Columns, all)
	if err != nil {
		return nil, err
	}
	ignored, err := ownNames(info, "ignore", rules.Ignore, slices.Concat(all, info.Unread))
	if err != nil {
		return nil, err
	}
	if _, err := ownNames(info, "key", rules.Key, all); err != nil {
		return nil, err
	}
	if len(chosen) == 0 {
		chosen = slices.Clone(all)
	}
	chosen = slices.DeleteFunc(chosen, func(name string) bool { return slices.Contains(ignored, name) })
	if len(chosen) == 0 && len(all) > 0 {
		return nil, errors.New("--ignore leaves no column to show; name fewer")
	}
	return chosen, nil
}

func ownNames(info *source.Info, option string, names, choices []string) (own []string, err error) {
	for _, name := range names {
		i := source.FindName(name, choices)
		switch {
		case i < 0:
			return nil, &table.ColumnError{Option: option, Column: name, Reason: fmt.Sprintf("is not in %s; %s", info.Name, display.Suggest(name, choices))}
		case slices.Contains(own, choices[i]):
			return nil, &table.ColumnError{Option: option, Column: name, Reason: "is named twice; name it once"}
		}
		own = append(own, choices[i])
	}
	return own, nil
}

// Schema describes the rows.
func (l *Listing) Schema() table.Schema {
	return table.Schema{Columns: slices.Clone(l.shape.Schema.Columns)}
}

func (l *Listing) each(ctx context.Context, visit func(raw []byte) error) error {
	if err := l.use(); err != nil || len(l.shape.Schema.Columns) == 0 {
		return err
	}
	return source.EachRow(ctx, l.table, l.limits.Workers, l.limits.BlockSize, func(row *record.Record, _ int64) error { return visit(row.Raw) })
}

// All yields the rows, which the caller may keep. An error is the last thing yielded.
func (l *Listing) All() iter.Seq2[table.Row, error] {
	return func(yield func(table.Row, error) bool) {
		row := &stream.NewRows(l.shape).After
		stopped := false
		err := l.each(l.ctx, func(raw []byte) error {
			stopped = !yield(row.Load(raw).Values(), nil)
			if stopped {
				return errStopped
			}
			return nil
		})
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
}

// Write writes the rows to w, and stops reading at the limit.
func (l *Listing) Write(w io.Writer, how Output) error {
	spec := Spec{Command: CommandShow, Output: how}
	if err := spec.checkReading(); err != nil {
		return err
	}
	options := l.outputOptions(spec.ReadingOutput())
	if len(l.shape.Schema.Columns) == 0 && output.IsBinary(options.Format) {
		return l.table.Info().ErrorAt(0, fmt.Errorf("it has no columns, which the format %s needs; check the file", options.Format))
	}
	l.limits = l.limits.ForRows(options.Limit)
	return output.WriteListing(l.ctx, w, output.Listing{Shape: l.shape, Each: l.each}, options)
}

// Package file is a CSV or a Parquet file as a target. It can only be a mirror, and each commit writes it anew.
package file

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/transform"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/csv"
	"github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/target"
)

// Target is a target.Target.
type Target struct {
	mapping.Target
	place   Place
	lineEnd string
	// rows is nil if the file does not exist.
	rows source.Table
	// definition is set for a Parquet file.
	definition *parquet.Definition
}

// Open reads the header of a file with open, if it exists. It takes over the place, which it releases with the Target.
func Open(ctx context.Context, at address.File, place Place, info source.Info, open func() (source.Table, error)) (*Target, error) {
	f := &Target{place: place, lineEnd: "\n", Target: mapping.Target{Info: info, Storage: asText{}, IsFile: true, IsStyled: true}}
	if err := f.describe(ctx, at, open); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Target) describe(ctx context.Context, at address.File, open func() (source.Table, error)) (err error) {
	given := f.Info
	if f.PrivateOfFile, err = f.place.loadPrivate(ctx); err != nil {
		return given.ErrorAt(0, err)
	}
	exists := f.place.exists()
	if at.Format == "parquet" {
		return f.openParquet(exists, open)
	}
	if !exists {
		f.Styles = func() (mapping.Styles, error) { return nil, nil }
		if err := describeNew(&f.Info, at); err != nil {
			return given.ErrorAt(0, err)
		}
		return nil
	}
	f.Styles = sync.OnceValues(func() (mapping.Styles, error) { return readStyles(ctx, open) })
	if f.rows, err = open(); err != nil {
		return err
	}
	if err := f.describeExisting(); err != nil {
		return given.ErrorAt(0, err)
	}
	return nil
}

// describeExisting takes the columns, the layout and the line end from the file's header.
func (f *Target) describeExisting() error {
	f.Exists = true
	f.Info = *f.rows.Info()
	// The file's checks are for its own records, and this layout is also that of the rows to write.
	f.Info.Layout = f.Info.Layout.Trusting()
	headerLines := int64(1)
	if f.Info.Preamble != "" {
		headerLines++
	}
	for _, column := range f.Info.Columns {
		f.Columns = append(f.Columns, engine.Column{Column: column})
		headerLines += int64(record.CountLines([]byte(column.Name)))
	}
	if bytes.Contains(f.Info.Sample[:record.SkipLines(f.Info.Sample, 1)], []byte("\r\n")) {
		f.lineEnd = "\r\n"
	}
	f.Info.Columns = nil
	f.Info.Sample = nil
	if f.Info.FirstLine > headerLines+1 {
		return errors.New("it has lines above its header, which writing it anew would lose; remove them")
	}
	return nil
}

// describeNew says how a file that does not exist yet is written: in UTF-8, and so that the same flags read it.
func describeNew(info *source.Info, at address.File) error {
	delimiter, err := csv.ParseDelimiter(at.Delimiter)
	if err != nil {
		return err
	}
	if at.Format == "tsv" || at.Format == "tab" {
		delimiter = cmp.Or(delimiter, '\t')
	}
	if info.Layout, err = csv.NewLayout(cmp.Or(delimiter, ','), at.Nulls()); err != nil {
		return err
	}
	info.FirstLine = 1
	info.NullMarkers = at.Nulls()
	named, err := textfile.NamedCharset(at.Encoding)
	if named.Encoding != nil {
		// The byte order mark overrules the named encoding when the file is read again.
		info.Charset.BOM = "\ufeff"
	}
	return err
}

// Tables returns the file's one table.
func (f *Target) Tables() []*target.Table { return []*target.Table{{Target: &f.Target, Rows: f}} }

// asText stores every value as it is written.
type asText struct{}

func (asText) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	for i, origin := range origins {
		columns[i].Column = source.Column{Name: origin.Name, Untyped: true}
	}
	return columns
}

func (asText) Fit(dst []byte, _ *engine.Column, text []byte) ([]byte, error) {
	return append(dst, text...), nil
}

// unclosed keeps the file open, to be verified before it is replaced.
type unclosed struct{ source.Table }

func (unclosed) Close() error { return nil }

// Lookup returns all rows, since all are written anew.
func (f *Target) Lookup(_ context.Context, m *mapping.Mapping, _ target.Selection) (source.Table, error) {
	if err := f.checkMetadata(m); err != nil {
		return nil, m.Info.ErrorAt(0, err)
	}
	added := m.Info.Columns[len(f.Columns):]
	switch {
	case !f.Exists:
		return source.NewProduced(&m.Info, source.NoRows), nil
	case len(added) == 0:
		return unclosed{f.rows}, nil
	}
	nulls := strings.Join(slices.Repeat([]string{m.Info.Layout.Null}, len(added)), string(m.Info.Layout.Delimiter))
	return unclosed{source.Extend(f.rows, added, func() source.Appender {
		return func(dst []byte, _ *record.Record) []byte { return append(dst, nulls...) }
	})}, nil
}

// Commit replaces the file. Of the state it stores only the private columns, first, so that no later run is without them.
func (f *Target) Commit(ctx context.Context, plans []*plan.Plan) (target.Receipt, error) {
	if plans[0] == nil {
		return target.Receipt{}, nil
	}
	if rules := plans[0].Settings.Private; !rules.Equal(f.PrivateOfFile) {
		if err := f.place.savePrivate(ctx, rules); err != nil {
			return target.Receipt{}, explainWrite(err)
		}
	}
	return target.Receipt{}, f.write(ctx, plans[0])
}

// write sorts the plan's rows into their order in the file, and replaces that. A file without changes is left alone.
func (f *Target) write(ctx context.Context, p *plan.Plan) error {
	if f.Exists && p.Actions.Changes() == 0 && len(p.Columns) == len(f.Columns) && !resetsCurrencies(p.Mapping) {
		f.place.sweep()
		return nil
	}
	sorter := spill.NewSorter(f.sortLimits(p.Run.Limits))
	defer sorter.Close()
	var order [8]byte
	err := p.Actions.EachOfAll(ctx, func(a plan.Action) error {
		if a.Op == plan.Remove {
			return nil
		}
		if len(p.Columns) > 1 && p.Info.Layout.SkipsEmptyRows && hasOnlyEmptyCells(a.Row, &p.Info.Layout) {
			return errors.New("a row of empty cells would be read back as a blank line; pass --null '' to make it a row of NULLs")
		}
		binary.BigEndian.PutUint64(order[:], uint64(a.Detail))
		return sorter.Add(order[:], a.Row)
	})
	if err != nil {
		return err
	}
	sorted, err := sorter.Sorted(ctx)
	if err != nil {
		return err
	}
	return f.replace(ctx, p, sorted)
}

// hasOnlyEmptyCells reports whether a row is nothing but delimiters and empty quotes. Three quotes in a row are a cell that holds one.
func hasOnlyEmptyCells(row []byte, layout *record.Layout) bool {
	return len(bytes.Trim(row, `"`+string(layout.Delimiter))) == 0 && !bytes.Contains(row, []byte(`"""`))
}

// replace writes a new file, and puts it in place unless the old one has changed since it was read.
func (f *Target) replace(ctx context.Context, p *plan.Plan, rows *spill.Merge) error {
	out, err := f.place.create(ctx)
	if err != nil {
		return explainWrite(err)
	}
	defer out.Discard()
	writeRows := f.writeCSV
	if f.definition != nil {
		writeRows = f.writeParquet
	}
	if err := writeRows(ctx, out, p, rows); err != nil {
		return err
	}
	if f.Exists {
		err = errors.Join(f.rows.Verify(), f.rows.Close())
		f.rows = nil
		if err != nil {
			return err
		}
	}
	return explainWrite(out.Commit())
}

func (f *Target) writeCSV(ctx context.Context, out io.Writer, p *plan.Plan, rows *spill.Merge) error {
	header := make([]mapping.Cell, len(p.Columns))
	for i, column := range p.Columns {
		header[i] = mapping.Cell{Text: []byte(column.Name), Set: true}
		if !f.Info.Charset.CanHold(header[i].Text) {
			return fmt.Errorf("its encoding, %s, lacks a character in the name of column %q; give it another with --rename", f.Info.Charset.Name, column.Name)
		}
	}
	styles := p.NewStyleCheck()
	if err := f.writeLines(ctx, out, p.AppendRow(nil, header), rows, styles); err != nil {
		return explainWrite(err)
	}
	return styles.Check()
}

// writeLines writes in the encoding that the file was read in. Even if that was
// the wrong one, the rows that the run leaves alone keep their bytes.
func (f *Target) writeLines(ctx context.Context, out io.Writer, header []byte, rows *spill.Merge, styles *plan.StyleCheck) error {
	if _, err := io.WriteString(out, f.Info.Charset.BOM); err != nil {
		return err
	}
	finish := func() error { return nil }
	if f.Info.Charset.Encoding != nil {
		encoded := transform.NewWriter(out, f.Info.Charset.Encoding.NewEncoder())
		out = encoded
		finish = encoded.Close
	}
	// Flush reports the first failure of any write.
	buffered := bufio.NewWriterSize(out, 1<<20)
	if f.Info.Preamble != "" {
		_, _ = buffered.WriteString(f.Info.Preamble + f.lineEnd)
	}
	_, _ = buffered.Write(header)
	_, _ = buffered.WriteString(f.lineEnd)
	quote := quoteMarkers(&f.Info.Layout, f.Info.NullMarkers)
	for ctx.Err() == nil && rows.Next() {
		styles.Add(rows.Value())
		_, _ = buffered.Write(quote(rows.Value()))
		_, _ = buffered.WriteString(f.lineEnd)
	}
	return cmp.Or(ctx.Err(), rows.Err(), buffered.Flush(), finish())
}

func explainWrite(err error) error {
	if err == nil || storage.HasRemedy(err) {
		return err
	}
	return fmt.Errorf("cannot write it: %w; check its directory's permissions and free space", err)
}

// Close releases the lock.
func (f *Target) Close() {
	if f.rows != nil {
		_ = f.rows.Close()
	}
	f.place.close()
}

package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rowdrift/rowdrift/internal/engine"
	stored "github.com/rowdrift/rowdrift/internal/format/parquet"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/output/parquet"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// openParquet is the rest of describe for a Parquet file.
func (f *Target) openParquet(exists bool, open func() (source.Table, error)) (err error) {
	f.Storage = asParquet{}
	f.IsStyled = false
	if !exists {
		f.definition = &stored.Definition{Name: "schema"}
		f.Info.Layout = source.TypedLayout(0)
		f.Info.FirstLine = 1
		return nil
	}
	if f.rows, err = open(); err != nil {
		return err
	}
	if err := f.describeParquet(); err != nil {
		return f.Info.ErrorAt(0, err)
	}
	return nil
}

func (f *Target) describeParquet() (err error) {
	const remedy = "name another target, or delete the file so that a sync writes it anew"
	existing, isParquet := f.rows.(*stored.Table)
	if !isParquet {
		return errors.New("it is not one Parquet file; " + remedy)
	}
	f.definition = new(existing.Definition())
	f.Exists = true
	// Every column is written again, so none may be skipped.
	existing.Info().Skip = nil
	f.Info = *existing.Info()
	f.Info.Columns = nil
	f.Info.Sample = nil
	if len(f.Info.Unread) > 0 {
		return fmt.Errorf("column %q has a type that rowdrift cannot write; %s", f.Info.Unread[0], remedy)
	}
	for _, field := range f.definition.Fields {
		column, err := parquet.ColumnOf(field)
		if err != nil {
			return fmt.Errorf("%w; %s", err, remedy)
		}
		f.Columns = append(f.Columns, column)
	}
	f.CurrenciesOfFile, err = currenciesIn(f.definition.Metadata)
	return err
}

// redefine returns the definition of the Parquet file that a run would write.
func (f *Target) redefine(m *mapping.Mapping) (stored.Definition, error) {
	var added []stored.Column
	for _, column := range m.Info.Columns[len(f.Columns):] {
		added = append(added, parquet.FieldFor(column))
	}
	return parquet.Redefine(*f.definition, added)
}

// checkMetadata fails for a Parquet file that cannot be redefined, before any row is read and in a dry run too.
func (f *Target) checkMetadata(m *mapping.Mapping) (err error) {
	if f.definition != nil {
		_, err = f.redefine(m)
	}
	return err
}

// sortLimits leaves room for a row group of Parquet, and for the blocks that are on their way to it.
func (f *Target) sortLimits(limits spill.Limits) spill.Limits {
	if f.definition == nil {
		return limits
	}
	return limits.WithMemory(limits.Memory / 2)
}

// rowBlock is some rows on their way through the workers.
type rowBlock struct {
	// records has a spill field for each.
	records []byte
	encoded parquet.Rows
}

// writeParquet encodes blocks of rows in parallel. Each gives a page of each column.
func (f *Target) writeParquet(ctx context.Context, out io.Writer, p *plan.Plan, rows *spill.Merge) error {
	definition, err := f.redefine(p.Mapping)
	if err != nil {
		return err
	}
	if definition.Metadata, err = withCurrencies(definition.Metadata, p.Currencies()); err != nil {
		return err
	}
	limits := p.Run.Limits
	writer := parquet.NewFileWriter(definition, limits)
	defer writer.Close()
	if err := writer.Begin(out); err != nil {
		return explainWrite(err)
	}
	blockSize := blockSizeFor(len(definition.Fields), limits)
	hasMore := true
	err = pipeline.Run(ctx, limits.Workers, pipeline.Stages[rowBlock]{
		Read: func(_ context.Context, block *rowBlock) error {
			block.records = block.records[:0]
			for hasMore && len(block.records) < blockSize {
				hasMore = rows.Next()
				if hasMore {
					block.records = spill.AppendField(block.records, rows.Value())
				}
			}
			if len(block.records) == 0 {
				return cmp.Or(rows.Err(), io.EOF)
			}
			return nil
		},
		NewWorker: func() func(*rowBlock) error { return newBlockEncoder(definition.Fields, &p.Info.Layout) },
		Deliver:   func(block *rowBlock) error { return explainWrite(writer.Add(&block.encoded)) },
	})
	if err != nil {
		return err
	}
	_, err = writer.End(ctx)
	return explainWrite(err)
}

// blockSizeFor aims at pages that are large enough to compress well, within a share of the memory.
func blockSizeFor(columns int, limits spill.Limits) int {
	const pageSize, smallestBlock = 32 << 10, 512 << 10
	// A worker has several blocks, each as text, as pages and compressed.
	share := limits.Memory / int64(32*limits.Workers)
	return int(max(min(int64(max(columns*pageSize, smallestBlock)), share), 1))
}

func newBlockEncoder(fields []stored.Column, layout *record.Layout) func(*rowBlock) error {
	encoder := parquet.NewFieldEncoder(fields)
	row := record.New(layout)
	addRow := func(raw []byte) error {
		row.Load(raw)
		for i := range fields {
			text, isNull := row.Cell(i)
			if err := encoder.Add(i, text, isNull); err != nil {
				return err
			}
		}
		return nil
	}
	return func(block *rowBlock) error {
		// Finish follows a failure too, since the worker may yet be given another block.
		return cmp.Or(spill.EachField(block.records, addRow), encoder.Finish(&block.encoded))
	}
}

// asParquet stores values in typed columns.
type asParquet struct{}

func (asParquet) ColumnsFor(origins []engine.Origin) []engine.Column {
	columns := make([]engine.Column, len(origins))
	for i := range origins {
		columns[i], _ = parquet.ColumnOf(parquet.FieldFor(typeFor(&origins[i]))) // it can write whatever it has chosen
	}
	return columns
}

func (asParquet) Fit(dst []byte, column *engine.Column, text []byte) ([]byte, error) {
	return parquet.FitField(dst, column, text)
}

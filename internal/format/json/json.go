// Package json reads JSON Lines, or a JSON array of objects, as a table. Its Walker takes
// the records of a feed apart. The syntax is left to go-json-experiment's jsontext, except for
// the plainest parts of a table's rows: see denseReader, which takes a small part of its time.
package json

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/format/sparse"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

const (
	maxDepth   = 1000
	maxColumns = 1 << 16
	space      = " \t\r\n"
)

// Recognise reports whether text starts like JSON Lines or like an array of objects.
func Recognise(text []byte) bool {
	text, isArray := bytes.CutPrefix(bytes.TrimLeft(text, space), []byte("["))
	text = bytes.TrimLeft(text, space)
	if isArray && string(bytes.TrimRight(text, space)) == "]" {
		return true
	}
	text, isObject := bytes.CutPrefix(text, []byte("{"))
	text = bytes.TrimLeft(text, space)
	return isObject && len(text) > 0 && (text[0] == '"' || text[0] == '}')
}

// reader converts the rows and collects the columns in one pass, since any row may add a column.
type reader struct {
	info    source.Info
	options Options
	table   *sparse.Table
	columns map[string]int
	// known is a recent copy of columns for the workers. It is empty if they are not to make records.
	known atomic.Pointer[map[string]int]
	// line is where the next block starts, and rows is the number of rows before it.
	line, rows int64
	// linePerRow is true while the rows are on consecutive lines. Messages then name lines, not rows.
	linePerRow bool
	state      state
	// asReply is the error for a file that has no more than its first object.
	asReply error
}

// job is one block on its way through the pipeline.
type job struct {
	block  source.Block
	parser parser
	known  map[string]int
	// err was found on errLine of the block, counted from 0.
	err     error
	errLine int
}

// Options say how to read a file.
type Options struct {
	// Path, if set, names the array of rows in a reply, as in "result.items".
	Path string
	// IsLines is set if the file is known to hold a row in each object, even if it has only one.
	IsLines bool
	// Key names fields that the rows are expected to have.
	Key    []string
	Limits spill.Limits
	Notify func(string)
}

// Read reads the whole file and takes ownership of it. The table must be closed.
func Read(ctx context.Context, info source.Info, file *textfile.File, options Options) (*sparse.Table, error) {
	info.Unit = "line"
	r := &reader{info: info, options: options, table: sparse.New(file, options.Limits), columns: map[string]int{}, line: 1, linePerRow: true}
	r.known.Store(new(map[string]int))
	err := r.readFile(ctx, file)
	if changed := file.Verify(); changed != nil {
		err = info.ErrorAt(0, changed)
	}
	if err != nil {
		_ = r.table.Close()
		return nil, err
	}
	if r.rows == 0 {
		options.Notify("has no rows and so names no columns; it is taken to have those of the other table")
	}
	return r.table, nil
}

func (r *reader) readFile(ctx context.Context, file *textfile.File) error {
	if r.options.Path == "" {
		return r.readAll(ctx, func(ctx context.Context, block *source.Block, size int) error {
			return file.Next(ctx, block, size, cut)
		})
	}
	r.info.Unit = "row"
	r.options.IsLines = true
	rows := source.NewProducer(rowsAt(file, r.options.Path))
	defer rows.Stop()
	var failure error
	err := r.readAll(ctx, func(ctx context.Context, block *source.Block, size int) error {
		failure = rows.Next(ctx, block, size)
		if failure != nil {
			return io.EOF
		}
		return nil
	})
	// What is wrong with the reply is in none of its rows.
	if err == nil && failure != io.EOF { //nolint:errorlint // a failed read may wrap io.EOF
		return r.info.ErrorAt(0, failure)
	}
	return err
}

func (r *reader) readAll(ctx context.Context, next func(context.Context, *source.Block, int) error) error {
	limits := r.options.Limits
	startState := atStart
	err := pipeline.Run(ctx, limits.Workers, pipeline.Stages[job]{
		Read: func(ctx context.Context, j *job) error {
			j.err = next(ctx, &j.block, limits.BlockSize)
			j.errLine = 0
			j.known = *r.known.Load()
			j.parser.state = startState
			if j.err == io.EOF { //nolint:errorlint // a failed read may wrap io.EOF
				return io.EOF
			}
			// Blocks are cut after a row, so the first block decides the state in which all the others start.
			if j.err == nil && startState == atStart {
				startState = afterLine
				if bytes.HasPrefix(bytes.TrimLeft(j.block.Data, space), []byte("[")) {
					startState = afterElement
				}
			}
			return nil
		},
		NewWorker: func() func(*job) error { return (*job).parse },
		Deliver:   r.deliver,
	})
	switch {
	case err != nil:
		return err
	case r.state == beforeFirst || r.state == beforeElement || r.state == afterElement:
		return r.info.ErrorAt(0, errors.New(`the array has no closing "]"; check that the file was not cut short`))
	case r.rows == 1 && r.asReply != nil:
		return r.info.ErrorAt(0, r.asReply)
	case r.rows > 0 && len(r.info.Columns) == 0:
		return r.info.ErrorAt(0, errors.New("all the objects are empty, so the table has no columns; check that it is the right file"))
	}
	if !r.linePerRow {
		r.info.Unit = "row"
		r.info.FirstLine = 1
	}
	if err := r.table.Seal(r.info, func(int) bool { return false }); err != nil {
		return r.info.ErrorAt(0, err)
	}
	return nil
}

func (j *job) parse() error {
	if j.err == nil && j.block.Finish != nil {
		j.errLine, j.err = j.block.Finish(&j.block)
	}
	if j.err == nil {
		j.err = j.parser.parse(j.block.Data, j.known)
		if j.err != nil {
			j.errLine = record.CountLines(j.block.Data[:j.parser.at])
		}
	}
	return nil
}

func (r *reader) deliver(j *job) error {
	if j.err != nil {
		return r.info.ErrorAt(r.line+int64(j.errLine), j.err)
	}
	p := &j.parser
	columns := make([]int, len(p.names))
	for field, name := range p.names {
		column, known := r.columns[name]
		if !known {
			column = len(r.columns)
			r.columns[name] = len(r.columns)
			r.info.Columns = append(r.info.Columns, source.Column{Name: name})
		}
		columns[field] = column
	}
	if len(r.columns) > maxColumns {
		return r.info.ErrorAt(0, errTooWide)
	}
	if r.rows == 0 && p.count == 1 && p.state == afterLine && !r.options.IsLines {
		r.asReply = checkNoReply(p.masked, p.names, r.options.Key)
	}
	first := r.line + int64(p.firstLine)
	if r.rows == 0 {
		r.info.FirstLine = first
	} else if p.count > 0 && first != r.info.FirstLine+r.rows {
		r.linePerRow = false
	}
	r.linePerRow = r.linePerRow && p.linePerRow
	r.line += int64(p.line)
	r.rows += int64(p.count)
	r.state = p.state
	if err := r.add(p, columns); err != nil {
		return r.info.ErrorAt(0, err)
	}
	return nil
}

func (r *reader) add(p *parser, columns []int) error {
	if p.isDense {
		return r.table.AddRecords(&p.records)
	}
	switch {
	case len(r.columns) > mostDense:
		r.known.Store(new(map[string]int))
	case r.table.TakesRecords() && len(r.columns) > len(*r.known.Load()):
		r.known.Store(new(maps.Clone(r.columns)))
	}
	return r.table.Add(&p.rows, columns)
}

// Package json reads JSON Lines, or a JSON array of objects, as a table.
package json

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/rowdrift/rowdrift/internal/format/sparse"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

const (
	mostDepth   = 1000
	mostColumns = 1 << 16
	space       = " \t\r\n"
)

var errTooWide = fmt.Errorf("the objects have more than the limit of %d different fields; nest fields whose names are data under one name", mostColumns)

// Recognise reports whether text starts as a table in JSON does.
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

// reader is the pass that finds the columns, and converts the rows meanwhile.
type reader struct {
	info    source.Info
	table   *sparse.Table
	columns map[string]int
	// line is the one on which the next block starts, and rows counts those before it.
	line, rows int64
	// linePerRow holds while the rows stand on successive lines, from info.FirstLine.
	linePerRow bool
	state      state
}

type job struct {
	block  source.Block
	parser parser
	// fault stands on faultLine of the block, from 0.
	fault     error
	faultLine int
}

// Read takes over a file and reads all of it. The table must be closed.
func Read(ctx context.Context, info source.Info, file *textfile.File, limits spill.Limits, notify func(string)) (*sparse.Table, error) {
	info.Unit = "line"
	r := &reader{info: info, table: sparse.New(file, limits), columns: map[string]int{}, line: 1, linePerRow: true}
	err := r.readAll(ctx, file, limits)
	if changed := file.Verify(); changed != nil {
		err = info.ErrorAt(0, changed)
	}
	if err != nil {
		_ = r.table.Close()
		return nil, err
	}
	if r.rows == 0 {
		notify("has no rows and so names no columns; it is taken to have those of the other table")
	}
	if r.rows == 1 && r.state == afterLine && bytes.Contains(r.table.Info().Sample, []byte(`[{""`)) {
		notify("is one object, and so one row; if the rows are an array inside it, take that out first, as with jq .NAME")
	}
	return r.table, nil
}

func (r *reader) readAll(ctx context.Context, file *textfile.File, limits spill.Limits) error {
	following := atStart
	err := pipeline.Run(ctx, limits.Workers, pipeline.Stages[job]{
		Read: func(ctx context.Context, j *job) error {
			j.fault = file.Next(ctx, &j.block, limits.BlockSize, cut)
			j.faultLine = 0
			j.parser.state = following
			if j.fault == io.EOF { //nolint:errorlint // a failed read may wrap io.EOF
				return io.EOF
			}
			// All blocks but the last end with a row.
			if j.fault == nil && following == atStart {
				following = afterLine
				if bytes.HasPrefix(bytes.TrimLeft(j.block.Data, space), []byte("[")) {
					following = afterElement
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
	if j.fault == nil && j.block.Finish != nil {
		j.faultLine, j.fault = j.block.Finish(&j.block)
	}
	if j.fault == nil {
		j.fault = j.parser.parse(j.block.Data)
		if j.fault != nil {
			j.faultLine = record.CountLines(j.block.Data[:j.parser.at])
		}
	}
	return nil
}

func (r *reader) deliver(j *job) error {
	if j.fault != nil {
		return r.info.ErrorAt(r.line+int64(j.faultLine), j.fault)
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
	if len(r.columns) > mostColumns {
		return r.info.ErrorAt(0, errTooWide)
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
	if err := r.table.Add(&p.rows, columns); err != nil {
		return r.info.ErrorAt(0, err)
	}
	return nil
}

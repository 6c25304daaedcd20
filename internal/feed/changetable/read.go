package changetable

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// tableRow is a row of the change table.
type tableRow struct {
	*record.Record
	op       table.Op
	line     int64
	at       time.Time
	position []byte
	// commit is the length of the position's first part.
	commit int
	// cells counts those that can be read, which are all unless the row is malformed.
	cells int
	fault error
	// held has the row's bytes while it waits for its other half.
	held []byte
}

// reader is one reading of a Feed.
type reader struct {
	*Feed
	emit       func(*feed.Event) error
	timeParser feed.TimeParser
	// current is the row that was just read, and waiting an old half, unless its op is 0.
	current, waiting *tableRow
	// unpaired has the halves that do not follow each other in the table.
	unpaired *spill.Sorter
	// postponedAt is the position of the last old half among them.
	postponedAt   []byte
	hasPostponed  bool
	event         feed.Event
	images        [2][]byte
	unsent        []bool
	encoded, last []byte
	// legacy is the event without its update mask, and maskBytes is that mask, decoded.
	legacy     feed.Event
	legacyMeta change.Meta
	maskBytes  []byte
}

type blockJob struct {
	block source.Block
	// fault stands on line of the block, from 0.
	fault error
	line  int
}

// Read gives the events out of order if they have an Order, and otherwise in the order of the table.
func (f *Feed) Read(ctx context.Context, emit func(*feed.Event) error) error {
	all := f.Table.Info()
	limits := f.options.Limits
	r := &reader{
		Feed: f, emit: emit, event: feed.NewEvent(), timeParser: feed.TimeParser{Zone: f.options.Zone, Style: all.Style}, unsent: make([]bool, len(f.data)),
		current: &tableRow{Record: record.New(&all.Layout)}, waiting: &tableRow{Record: record.New(&all.Layout)},
		unpaired: spill.NewSorter(limits.WithMemory(limits.Memory / 4)),
	}
	defer r.unpaired.Close()
	line := all.FirstLine
	err := pipeline.Run(ctx, limits.Workers, pipeline.Stages[blockJob]{
		Read: func(ctx context.Context, j *blockJob) error {
			j.block.LowMemory = true
			j.line = 0
			j.fault = f.Next(ctx, &j.block, limits.BlockSize)
			if j.fault == io.EOF { //nolint:errorlint // a failed read may wrap io.EOF
				return io.EOF
			}
			return nil
		},
		NewWorker: func() func(*blockJob) error { return (*blockJob).finish },
		Deliver: func(j *blockJob) error {
			if j.fault != nil {
				return all.ErrorAt(line+int64(j.line), j.fault)
			}
			lines, err := r.takeBlock(j.block.Data, line)
			line += lines
			return err
		},
	})
	if changed := f.Verify(); changed != nil && ctx.Err() == nil {
		return all.ErrorAt(0, changed)
	}
	if err != nil {
		return err
	}
	return r.pairPostponed(ctx)
}

func (j *blockJob) finish() error {
	if j.fault == nil && j.block.Finish != nil {
		j.line, j.fault = j.block.Finish(&j.block)
	}
	return nil
}

var errCutShort = errors.New("the record ends inside a quoted cell; check that the file was not cut short")

// takeBlock returns the number of lines in the block.
func (r *reader) takeBlock(data []byte, firstLine int64) (lines int64, err error) {
	var rows record.Scanner
	rows.Reset(data)
	for rows.NextAny(r.current.Record) {
		if r.current.isBlank() {
			continue
		}
		r.parse(r.current, firstLine+int64(rows.Line))
		if err := r.take(); err != nil {
			return 0, err
		}
	}
	if rows.Err() != nil {
		rest := bytes.TrimRight(data[rows.Offset:], "\r\n")
		return int64(rows.Lines), r.takeMalformed(rest, firstLine+int64(rows.Line), rows.Err())
	}
	mayBeCut := len(data) > 0 && !strings.ContainsRune("\r\n\"", rune(data[len(data)-1]))
	if mayBeCut && !r.Table.Info().Layout.CountsRows && r.current.fault == nil {
		r.options.Notify(r.info.Name + ": its last line has no line end; if the file was cut short there, so is that record's last value")
	}
	// The block's memory is about to be reused.
	if waiting := r.waiting; waiting.op != 0 {
		waiting.held = append(waiting.held[:0], waiting.Raw...)
		waiting.Load(waiting.held)
	}
	return int64(rows.Lines), nil
}

// takeMalformed takes the rest of a block that could not be split. An open quote on the last line
// has swallowed no other record, so it is only that record's fault. Anything else stops the run.
func (r *reader) takeMalformed(rest []byte, line int64, cause error) error {
	row := r.current
	isLastLine := !bytes.ContainsAny(rest[min(len(row.Raw), len(rest)):], "\r\n")
	if !errors.Is(cause, record.ErrUnclosedQuote) || !isLastLine {
		return r.Table.Info().ErrorAt(line, cause)
	}
	if row.Split(append(bytes.Clone(rest), '"')) != nil {
		return r.Table.Info().ErrorAt(line, cause)
	}
	r.parse(row, line)
	row.fault = errCutShort
	row.cells = min(row.cells, row.Len()-1)
	return r.send(row, nil, row, rest)
}

func (row *tableRow) isBlank() bool {
	return row.EmptyFrom(0) || row.Len() <= 1 && len(bytes.TrimSpace(row.Raw)) == 0
}

// parse reads the control columns of a row that has been split.
func (r *reader) parse(row *tableRow, line int64) {
	layout := &r.Table.Info().Layout
	row.op = 0
	row.line = line
	row.at = time.Time{}
	row.fault = nil
	row.cells = layout.Columns
	if count := row.Len(); count < layout.Columns || count > layout.Columns+layout.Padding || !row.EmptyFrom(layout.Columns) {
		row.cells = min(count-1, layout.Columns)
		row.fault = fmt.Errorf("expected %d fields, found %d; check that the file was not cut short, and --delimiter", layout.Columns, count)
	}
	control := func(index int) []byte {
		if index == none || index >= row.cells {
			return nil
		}
		text, _ := r.text(row.Record, index)
		return bytes.TrimSpace(text)
	}
	row.position = row.position[:0]
	for i, index := range r.positionAt {
		var isNumber bool
		if i > 0 {
			row.position = append(row.position, ':')
		}
		// Only the commit's part is sure to be filled in.
		row.position, isNumber = r.appendNumber(row.position, control(index))
		if !isNumber && (i == 0 || len(control(index)) > 0) {
			row.fail("%s is %.60q, which is no position; export it in full", r.Table.Info().Columns[index].Name, control(index))
			row.position = append(row.position[:0], r.last...)
			row.commit = 0
			break
		}
		if i == 0 && (len(r.positionAt) > 1 || !r.hasSerial) {
			row.commit = len(row.position)
		}
	}
	r.last = append(r.last[:0], row.position...)
	var err error
	if row.at, err = r.timeParser.Parse(control(r.timeAt)); err != nil {
		row.fail("%w", err)
	}
	row.op = r.operations[string(control(r.operationAt))]
	if row.op == 0 {
		row.fail("the operation is %.60q, not %s; correct it, or leave the record out", control(r.operationAt), r.codes)
	}
	if string(control(r.blankAt)) == "NULL" && slices.ContainsFunc(r.data, func(index int) bool { return string(control(index)) == "NULL" }) {
		if _, isNull := row.Cell(r.blankAt); !isNull {
			row.fail("the export writes NULL as a word, which would be taken for text; add ?null=NULL to its name, or pass --null NULL")
		}
	}
}

func (row *tableRow) fail(format string, arguments ...any) {
	if row.fault == nil {
		row.fault = fmt.Errorf(format, arguments...)
	}
}

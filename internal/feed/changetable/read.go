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

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// row is a row of the change table.
type row struct {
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
	emit  func(*feed.Event) error
	clock feed.Clock
	// current is the row that was just read, and waiting an old half, unless its op is 0.
	current, waiting *row
	// strays has the halves that do not follow each other in the table.
	strays *spill.Sorter
	// strayed is the position of the last old half among them.
	strayed       []byte
	hasStrayed    bool
	event         feed.Event
	images        [2][]byte
	unsent        []bool
	spelled, last []byte
	// former is the event without its update mask, and maskBytes room for that mask.
	former    feed.Event
	maskBytes []byte
}

type job struct {
	block source.Block
	// fault stands on line of the block, from 0.
	fault error
	line  int
}

// Read gives the events in no particular order, if they have one of their own.
func (f *Feed) Read(ctx context.Context, emit func(*feed.Event) error) error {
	all := f.Table.Info()
	limits := f.options.Limits
	r := &reader{
		Feed: f, emit: emit, event: feed.NewEvent(), clock: feed.Clock{Zone: f.options.Zone, Style: all.Style}, unsent: make([]bool, len(f.data)),
		current: &row{Record: record.New(&all.Layout)}, waiting: &row{Record: record.New(&all.Layout)},
		strays: spill.NewSorter(limits.WithMemory(limits.Memory / 4)),
	}
	defer r.strays.Close()
	line := all.FirstLine
	err := pipeline.Run(ctx, limits.Workers, pipeline.Stages[job]{
		Read: func(ctx context.Context, j *job) error {
			j.block.Frugal = true
			j.line = 0
			j.fault = f.Next(ctx, &j.block, limits.BlockSize)
			if j.fault == io.EOF { //nolint:errorlint // a failed read may wrap io.EOF
				return io.EOF
			}
			return nil
		},
		NewWorker: func() func(*job) error { return (*job).finish },
		Deliver: func(j *job) error {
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
	return r.pairStrays(ctx)
}

func (j *job) finish() error {
	if j.fault == nil && j.block.Finish != nil {
		j.line, j.fault = j.block.Finish(&j.block)
	}
	return nil
}

var errCutShort = errors.New("the record ends inside a quoted cell; check that the file was not cut short")

func (r *reader) takeBlock(data []byte, firstLine int64) (lines int64, err error) {
	var rows record.Scanner
	for rows.Reset(data); err == nil && rows.NextAny(r.current.Record); {
		if next := r.current; !next.EmptyFrom(0) && (next.Len() > 1 || len(bytes.TrimSpace(next.Raw)) > 0) {
			r.describe(next, firstLine+int64(rows.Line))
			err = r.take()
		}
	}
	if err == nil && rows.Err() != nil {
		line := firstLine + int64(rows.Line)
		// An open quote on the last line has swallowed no other record.
		rest := bytes.TrimRight(data[rows.Offset:], "\r\n")
		if !errors.Is(rows.Err(), record.ErrUnclosedQuote) || bytes.ContainsAny(rest[min(len(r.current.Raw), len(rest)):], "\r\n") ||
			r.current.Split(append(bytes.Clone(rest), '"')) != nil {
			return 0, r.Table.Info().ErrorAt(line, rows.Err())
		}
		r.describe(r.current, line)
		r.current.fault = errCutShort
		r.current.cells = min(r.current.cells, r.current.Len()-1)
		return int64(rows.Lines), r.send(r.current, nil, r.current, rest)
	}
	if end := len(data) - 1; err == nil && end >= 0 && !strings.ContainsRune("\r\n\"", rune(data[end])) && !r.Table.Info().Layout.CountsRows && r.current.fault == nil {
		r.options.Notify(r.info.Name + ": its last line has no line end; if the file was cut short there, so is that record's last value")
	}
	if waiting := r.waiting; err == nil && waiting.op != 0 {
		waiting.held = append(waiting.held[:0], waiting.Raw...)
		waiting.Load(waiting.held)
	}
	return int64(rows.Lines), err
}

// describe reads the table's own columns of a row that has been split.
func (r *reader) describe(w *row, line int64) {
	layout := &r.Table.Info().Layout
	w.op = 0
	w.line = line
	w.at = time.Time{}
	w.fault = nil
	w.cells = layout.Columns
	if count := w.Len(); count < layout.Columns || count > layout.Columns+layout.Padding || !w.EmptyFrom(layout.Columns) {
		w.cells = min(count-1, layout.Columns)
		w.fault = fmt.Errorf("expected %d fields, found %d; check that the file was not cut short, and --delimiter", layout.Columns, count)
	}
	own := func(place int) []byte {
		if place == none || place >= w.cells {
			return nil
		}
		text, _ := r.text(w.Record, place)
		return bytes.TrimSpace(text)
	}
	w.position = w.position[:0]
	for i, place := range r.positionAt {
		var isNumber bool
		if i > 0 {
			w.position = append(w.position, ':')
		}
		// Only the commit's part is sure to be filled in.
		w.position, isNumber = r.appendNumber(w.position, own(place))
		if !isNumber && (i == 0 || len(own(place)) > 0) {
			w.fail("%s is %.60q, which is no position; export it in full", r.Table.Info().Columns[place].Name, own(place))
			w.position = append(w.position[:0], r.last...)
			w.commit = 0
			break
		}
		if i == 0 && (len(r.positionAt) > 1 || !r.hasSerial) {
			w.commit = len(w.position)
		}
	}
	r.last = append(r.last[:0], w.position...)
	var err error
	if w.at, err = r.clock.Read(own(r.timeAt)); err != nil {
		w.fail("%w", err)
	}
	w.op = r.operations[string(own(r.operationAt))]
	if w.op == 0 {
		w.fail("the operation is %.60q, not %s; correct it, or leave the record out", own(r.operationAt), r.codes)
	}
	if string(own(r.blankAt)) == "NULL" && slices.ContainsFunc(r.data, func(place int) bool { return string(own(place)) == "NULL" }) {
		if _, isNull := w.Cell(r.blankAt); !isNull {
			w.fail("the export writes NULL as a word, which would be taken for text; add ?null=NULL to its name, or pass --null NULL")
		}
	}
}

func (w *row) fail(format string, arguments ...any) {
	if w.fault == nil {
		w.fault = fmt.Errorf(format, arguments...)
	}
}

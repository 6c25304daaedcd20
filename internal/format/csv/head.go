package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// readHead consumes all that comes before the first row, and fills in t.info.
func (t *Table) readHead(ctx context.Context, delimiter byte, options Options) error {
	t.info.FirstLine = 1
	t.info.Unit = "line"
	if options.SkipRows != nil {
		if err := t.skipLines(ctx, *options.SkipRows); err != nil {
			return t.info.ErrorAt(t.info.FirstLine, err)
		}
		t.info.Skipped = t.info.FirstLine - 1
	}
	found, err := t.detect(ctx, delimiter, options)
	if err != nil {
		return t.info.ErrorAt(t.info.FirstLine, err)
	}
	if t.info.Layout, err = NewLayout(found.delimiter, options.Null); err != nil {
		return t.info.ErrorAt(0, err)
	}
	t.info.NullMarker = t.info.Layout.Null
	if options.NoHeader && len(found.rows) == 0 && found.fault == nil && len(found.data) > 0 {
		// Empty cells alone are still rows, if there is one column or they are NULLs.
		first := record.New(&t.info.Layout)
		_ = first.Split(found.data) // the sample had no fault
		found.rows = []sampleRow{{cells: make([]string, first.Len())}}
	}
	if len(found.rows) == 0 {
		switch {
		case found.fault != nil:
			return t.info.ErrorAt(t.info.FirstLine+int64(found.faultLine), fmt.Errorf("%w; if the line is a title, pass --skip-rows", found.fault))
		case !options.NoHeader && options.SkipRows != nil && t.info.FirstLine > 1:
			return t.info.ErrorAt(0, fmt.Errorf("no header is left after --skip-rows %d; give the number of lines above the header", *options.SkipRows))
		case !options.NoHeader:
			return t.info.ErrorAt(0, errors.New("the file is empty, without even a header; check that it was written, "+
				"or give an empty table its header line"))
		}
		return nil
	}
	for _, guess := range found.guesses(options) {
		options.Notify(guess)
	}
	return t.takeHeader(found, options)
}

// NewLayout returns the layout of a file, with Columns left at 0. null is its marker of NULL, if it has one.
func NewLayout(delimiter byte, null *string) (record.Layout, error) {
	if null == nil {
		return record.Layout{Delimiter: delimiter, NullIsEmpty: true, SkipsEmptyRows: true}, nil
	}
	if strings.ContainsAny(*null, "\"\r\n"+string(delimiter)) {
		return record.Layout{}, fmt.Errorf("--null %q holds a quote, a line end or the delimiter; choose another marker", *null)
	}
	return record.Layout{Delimiter: delimiter, Null: *null, SkipsEmptyRows: *null != ""}, nil
}

func (t *Table) discard(lines []byte) {
	t.info.FirstLine += int64(record.CountLines(lines))
	t.Discard(len(lines))
}

func (t *Table) skipLines(ctx context.Context, count int) error {
	for size := sampleSize; count > 0; {
		data, last, err := t.Peek(ctx, size)
		if err != nil || len(data) == 0 {
			return err
		}
		if end := record.SkipLines(data, 1); end < len(data) || last {
			t.discard(data[:end])
			count--
			continue
		}
		size *= 2
		if size > record.MaxSize {
			return record.ErrTooLong
		}
	}
	return nil
}

// detect reads a sample that is long enough to hold a header and some rows.
func (t *Table) detect(ctx context.Context, delimiter byte, options Options) (*candidate, error) {
	data, _, err := t.Peek(ctx, sampleSize)
	if err != nil {
		return nil, err
	}
	// Excel's way of naming the delimiter.
	first := data[:record.SkipLines(data, 1)]
	if named, found := bytes.CutPrefix(bytes.Trim(first, "\"\r\n"), []byte("sep=")); found && len(named) == 1 && canDelimit(named[0]) {
		if delimiter == 0 {
			delimiter = named[0]
		}
		t.discard(first)
	}
	for size := sampleSize; ; size = min(4*size, record.MaxSize+1) {
		data, last, err := t.Peek(ctx, size)
		if err != nil {
			return nil, err
		}
		if err := t.validateSample(data, last); err != nil {
			return nil, err
		}
		found := bestCandidate(data, last, delimiter, options)
		rows := len(found.rows) - found.header
		switch {
		case last || found.fault != nil || rows > 8 || rows > 0 && size > 16*sampleSize:
			return found, nil
		case size > record.MaxSize:
			return nil, record.ErrTooLong
		}
	}
}

// validateSample checks the encoding. It must run before any other check, since text in the wrong encoding would
// cause misleading errors there. On a failure it moves FirstLine to the faulty line.
func (t *Table) validateSample(data []byte, last bool) error {
	if !last {
		// The sample may end within a character.
		data = bytes.TrimRightFunc(data, func(r rune) bool { return r == utf8.RuneError })
	}
	line, err := t.Validate(data)
	t.info.FirstLine += int64(line)
	return err
}

func (t *Table) takeHeader(found *candidate, options Options) error {
	header := found.rows[found.header]
	headerLine := t.info.FirstLine + int64(header.line)
	if found.header > 0 {
		t.info.Skipped = headerLine - 1
	}
	sampleStart := header.start
	t.info.Layout.Columns, t.info.Layout.Padding = found.width(options.NoHeader)
	names := make([]string, t.info.Layout.Columns)
	if !options.NoHeader {
		copy(names, header.cells)
		sampleStart = header.end
		t.discard(found.data[:header.end])
	}
	t.info.Sample = bytes.Clone(found.data[sampleStart:])
	columns, err := nameColumns(names)
	if err != nil {
		return t.info.ErrorAt(headerLine, err)
	}
	t.info.Columns = columns
	return nil
}

// nameColumns drops the spaces around a name where that leaves it unique, and
// numbers the columns that have none.
func nameColumns(names []string) ([]source.Column, error) {
	trimmed := map[string]int{}
	for _, name := range names {
		trimmed[strings.TrimSpace(name)]++
	}
	columns := make([]source.Column, len(names))
	seen := map[string]int{}
	for i, name := range names {
		if short := strings.TrimSpace(name); short == "" {
			name = "column" + strconv.Itoa(i+1)
			for slices.Contains(names, name) {
				name += "_"
			}
		} else if trimmed[short] == 1 {
			name = short
		}
		if first, repeated := seen[name]; repeated {
			return nil, fmt.Errorf("column %q is named twice, as columns %d and %d; rename one of them, "+
				"or pass --no-header if this line is data", name, first+1, i+1)
		}
		seen[name] = i
		columns[i] = source.Column{Name: name, Untyped: true}
	}
	return columns, nil
}

package private

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
)

// Table returns a table that has not been read yet, with its columns private. An *engine.Table is changed in place. It
// fails for a rule whose column the table lacks, unless that shows no columns at all. After an error, t must still be closed.
func (r *Rules) Table(t source.Table) (source.Table, error) {
	if r == nil || len(t.Info().Columns) == 0 {
		return t, nil
	}
	if err := r.checkNames(t.Info()); err != nil {
		return nil, err
	}
	columns := r.bind(t.Info().Columns)
	if !slices.ContainsFunc(columns, func(c column) bool { return c.method != "" }) {
		return t, nil
	}
	info, err := r.describe(t.Info(), columns)
	if err != nil {
		return nil, err
	}
	if inDatabase, ok := t.(*engine.Table); ok {
		inDatabase.Key = info.Key
		r.maskInDatabase(inDatabase)
		return t, nil
	}
	for _, c := range columns {
		if c.method == state.Exclude || c.method == state.MaskNull {
			t.Info().LeaveUnread([]string{c.Name})
		}
	}
	return r.newMaskedTable(t, info, columns), nil
}

func (r *Rules) checkNames(info *source.Info) error {
	names := slices.Concat(source.Names(info.Columns), info.Unread)
	for _, each := range r.rules {
		isThere := hasName(names, each.Column)
		switch {
		case each.isOptional && isThere:
			return each.fail(fmt.Sprintf("was not in %s when the run began; run again", info.Name))
		case !each.isOptional && !each.mayBeAbsent && !isThere:
			return each.missing(info.Name, names)
		}
	}
	return nil
}

// describe returns the Info of an input once it is private. That has no sample.
func (r *Rules) describe(input *source.Info, columns []column) (source.Info, error) {
	info := *input
	info.Columns = visible(columns)
	if len(info.Columns) == 0 {
		return info, info.ErrorAt(0, errors.New("all its columns are excluded; keep at least one"))
	}
	if err := r.checkKey(info.Key); err != nil {
		if len(r.key) == 0 {
			return info, err
		}
		info.Key = nil
	}
	info.Layout.Columns = len(info.Columns)
	info.Layout.Padding = 0
	// What is left of a row may be empty.
	info.Layout.SkipsEmptyRows = false
	info.Sample = nil
	if locate := input.Locate; locate != nil {
		info.Locate = func(line int64) (string, int64) {
			file, lineInFile := locate(line)
			return r.HideInPaths(file), lineInFile
		}
	}
	return info, nil
}

// maskInDatabase has a table select no excluded or nulled column, and hash the others as their rows arrive.
func (r *Rules) maskInDatabase(t *engine.Table) {
	t.Narrow(func(name string) bool { return r.Method(name) == state.Exclude }, "")
	stored := map[string]*engine.Column{}
	for i, described := range t.Columns {
		method := r.Method(described.Name)
		switch method {
		case state.MaskHash:
			stored[described.Name] = &described
		case state.MaskNull:
			stored[described.Name] = nil
		}
		t.Columns[i] = maskedColumn(described, method)
	}
	t.Redescribe()
	if len(stored) == 0 {
		return
	}
	rewrite := func(selected []engine.Column, emit func([]byte) error) func([]byte) error {
		described := make([]source.Column, len(selected))
		for i, each := range selected {
			described[i] = each.Column
			if hashed := stored[each.Name]; hashed != nil {
				described[i] = hashed.Column
			}
		}
		w := r.newRewriter(r.bind(described), source.TypedLayout(len(described)), t.Info().Style)
		var row []byte
		return func(raw []byte) (err error) {
			w.row.Load(raw)
			if row, err = w.appendRow(row[:0], nil); err != nil {
				return err
			}
			if count := w.row.Len(); count > len(selected) {
				row = append(append(row, ','), w.row.Fields(len(selected), count)...)
			}
			return emit(row)
		}
	}
	t.Masks = engine.Masks{Stored: stored, Rewrite: rewrite}
}

// maskedColumn describes one of an engine's columns under a method, or under none.
func maskedColumn(described engine.Column, method string) engine.Column {
	switch method {
	case state.MaskHash:
		return engine.Column{Column: hashColumn(described.Name), NotNull: described.NotNull, IsHash: true}
	case state.MaskNull:
		described.NotNull = false
	}
	return described
}

// maskedTable rewrites the blocks of a file.
type maskedTable struct {
	source.Table
	rules     *Rules
	info      source.Info
	rewriters sync.Pool
}

func (r *Rules) newMaskedTable(t source.Table, info source.Info, columns []column) *maskedTable {
	input := t.Info()
	m := &maskedTable{Table: t, rules: r, info: info}
	m.rewriters.New = func() any { return r.newRewriter(columns, input.Layout, input.Style) }
	// A fault in the sample is reported when its block is read.
	m.info.Sample, _, _ = m.rewrite(input.Sample)
	if input.Ending != nil {
		m.info.Ending = &source.Ending{}
	}
	return m
}

func (m *maskedTable) Info() *source.Info { return &m.info }

func (m *maskedTable) Next(ctx context.Context, block *source.Block, size int) error {
	if err := m.Table.Next(ctx, block, size); err != nil {
		return m.rules.HideInError(err)
	}
	m.copyEnding()
	finish := block.Finish
	block.Finish = func(block *source.Block) (line int, err error) {
		if finish != nil {
			if line, err := finish(block); err != nil {
				return line, m.rules.HideInError(err)
			}
		}
		block.Data, line, err = m.rewrite(block.Data)
		block.Stable = false
		return line, err
	}
	return nil
}

func (m *maskedTable) Verify() error { return m.rules.HideInError(m.Table.Verify()) }

// copyEnding passes on each last record that lacks its line end, as it is once it is private.
func (m *maskedTable) copyEnding() {
	if m.info.Ending == nil {
		return
	}
	for _, last := range m.Table.Info().Ending.All()[len(m.info.Ending.All()):] {
		row, _, _ := m.rewrite(last.Raw) // its block has the same fault
		last.Raw = bytes.TrimRight(row, "\n")
		m.info.Ending.Add(last)
	}
}

// rewrite makes whole records private. With an error it returns the records before it, and its line.
func (m *maskedTable) rewrite(records []byte) (data []byte, line int, err error) {
	w, _ := m.rewriters.Get().(*rewriter)
	defer m.rewriters.Put(w)
	data = make([]byte, 0, len(records))
	// Blank lines stand in for the lines that are left out, so that errors name the right one. With one column they would be rows.
	padTo := func(next int) {
		for ; line < next && len(m.info.Columns) > 1; line++ {
			data = append(data, '\n')
		}
	}
	var rows record.Scanner
	rows.Reset(records)
	for rows.Next(w.row) {
		padTo(rows.Line)
		start := len(data)
		if data, err = w.appendRow(data, nil); err != nil {
			return data, rows.Line, err
		}
		if rows.Lines > rows.Line+1 {
			line += record.CountLines(data[start:])
		}
		data = append(data, '\n')
		line++
	}
	padTo(rows.Lines)
	return data, rows.Line, rows.Err()
}

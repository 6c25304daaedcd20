package mysql

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

const (
	// batchBytes is the length at which a statement is sent.
	batchBytes = 1 << 20
	// driverPacket is the longest statement that the driver sends by default.
	driverPacket = 64 << 20
)

// loader gathers rows into INSERT statements.
type loader struct {
	writer
	columns []*engine.Column
	// lacksBlank is set for each ENUM that does not have '' among its labels.
	lacksBlank []bool
	cells      *record.Record
	head       string
	statement  []byte
	// maxRecordBytes is the size of records whose literals are sure to fit in one packet.
	maxRecordBytes int
	// errorValues counts the statement's cells that are '' in such an ENUM. MySQL calls that the ENUM's error
	// value.
	errorValues int64
}

// Load inserts many rows a statement. LOAD DATA is often switched off, and turns errors into warnings.
func (w writer) Load(ctx context.Context, table string, columns []*engine.Column, rows source.Produce) error {
	layout := source.TypedLayout(len(columns))
	l := &loader{writer: w, columns: columns, cells: record.New(&layout)}
	l.head = "INSERT INTO " + table + " (" + strings.Join(engine.Quoted(w.dialect, columns), ", ") + ") VALUES "
	l.statement = []byte(l.head)
	// Text may be written in hex, which doubles its size, and each cell has some bytes around it.
	const aroundCell = 16
	l.maxRecordBytes = max(min(w.packetBytes, driverPacket)-len(l.head)-aroundCell*(len(columns)+8), 2) / 2
	for _, column := range columns {
		l.lacksBlank = append(l.lacksBlank, column.Type == "enum" && !slices.Contains(parseLabels(column.Declared), ""))
	}
	if err := rows(ctx, func(row []byte) error { return l.add(ctx, row) }); err != nil {
		return err
	}
	return l.flush(ctx)
}

func (l *loader) add(ctx context.Context, row []byte) error {
	if len(l.statement)+len(row) > min(batchBytes, l.maxRecordBytes) {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	isLong := len(row) > l.maxRecordBytes
	l.cells.Load(row)
	l.statement = append(l.statement, '(')
	for i, column := range l.columns {
		text, null := l.cells.Cell(i)
		if len(text) == 0 && !null && l.lacksBlank[i] {
			l.errorValues++
		}
		if isLong && len(text) > l.maxRecordBytes/len(l.columns) && canBeLong(column) {
			reference, err := l.sendInVariable(ctx, i, text)
			if err != nil {
				return err
			}
			l.statement = append(l.statement, reference...)
		} else {
			l.statement = appendLiteral(l.statement, column, text, null)
		}
		l.statement = append(l.statement, ',')
	}
	l.statement = append(l.statement[:len(l.statement)-1], "),"...)
	if isLong {
		// The next row may need the same variables.
		return l.flush(ctx)
	}
	return nil
}

func canBeLong(column *engine.Column) bool {
	return isString(column) || column.Kind == table.JSON || column.Kind == table.Binary
}

// sendInVariable puts a cell into a variable of the session, in pieces that each fit a packet, and returns
// the SQL for its value. CONCAT would give NULL beyond max_allowed_packet, which Fit has ruled out.
func (l *loader) sendInVariable(ctx context.Context, index int, text []byte) (reference string, err error) {
	variable := fmt.Sprint("@rowdrift_", index)
	reference = asText(variable)
	if l.columns[index].Kind == table.Binary {
		reference = variable
		if text, err = hex.AppendDecode(nil, text[len(`\x`):]); err != nil {
			return "", err
		}
	}
	start := "x''"
	for piece := range slices.Chunk(text, l.maxRecordBytes) {
		if err := l.Exec(ctx, fmt.Sprintf("SET %s = CONCAT(%s, x'%x')", variable, start, piece)); err != nil {
			return "", err
		}
		start = variable
	}
	return reference, nil
}

func (l *loader) flush(ctx context.Context) error {
	if len(l.statement) == len(l.head) {
		return nil
	}
	statement := string(l.statement[:len(l.statement)-1])
	l.statement = l.statement[:len(l.head)]
	if l.errorValues > 0 {
		return l.writeErrorValues(ctx, statement)
	}
	_, err := l.ExecCount(ctx, statement)
	return err
}

// writeErrorValues turns off strict mode for one statement, because that mode rejects an ENUM's error value.
// Each error value gives one warning. Any further warning is for a value that strict mode would have rejected,
// and fails the load.
func (l *loader) writeErrorValues(ctx context.Context, statement string) error {
	const lenient = "SET @rowdrift_mode = @@sql_mode, sql_mode = REPLACE(@@sql_mode, 'STRICT_ALL_TABLES', 'ALLOW_INVALID_DATES'), sql_notes = 0"
	expected := l.errorValues
	l.errorValues = 0
	if err := l.Exec(ctx, lenient); err != nil {
		return err
	}
	_, err := l.ExecCount(ctx, statement)
	if err == nil {
		err = l.checkWarnings(ctx, expected)
	}
	restoreErr := l.Exec(ctx, "SET sql_mode = @rowdrift_mode, sql_notes = 1")
	if err == nil {
		return restoreErr
	}
	return err
}

func (l *loader) checkWarnings(ctx context.Context, expected int64) error {
	count, err := engine.One(ctx, l, "SHOW COUNT(*) WARNINGS", 1)
	if err != nil || engine.Number(count[0]) == expected {
		return err
	}
	warnings, err := engine.All(ctx, l, "SHOW WARNINGS", 3)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		if !l.isErrorValueWarning(warning[2]) {
			return engine.Rejection(warning[2], false, nil)
		}
	}
	return engine.Rejection("the server would change a value of a row that has '' in an ENUM", false, nil)
}

func (l *loader) isErrorValueWarning(warning string) bool {
	for i, column := range l.columns {
		if l.lacksBlank[i] && strings.Contains(warning, "'"+column.Name+"'") {
			return true
		}
	}
	return false
}

// appendLiteral takes a cell from Fit, which has validated whatever is appended here without quotes.
func appendLiteral(dst []byte, column *engine.Column, text []byte, null bool) []byte {
	switch {
	case null:
		return append(dst, "NULL"...)
	case column.Kind == table.Binary:
		return append(append(append(dst, "x'"...), text[len(`\x`):]...), '\'')
	case column.Type == "bit" && column.Kind != table.Integer:
		return append(append(append(dst, "b'"...), text...), '\'')
	case column.Kind == table.Integer:
		return append(dst, text...)
	case bytes.ContainsAny(text, "'\\\x00"):
		return append(hex.AppendEncode(append(dst, "_utf8mb4 x'"...), text), '\'')
	}
	return append(append(append(dst, '\''), text...), '\'')
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Load uses COPY. For a table with row security, which COPY refuses, or with rules, which COPY ignores, it
// copies into a stage and inserts from there.
func (w writer) Load(ctx context.Context, table string, columns []*engine.Column, rows source.Produce) error {
	if !w.needsInserts[table] {
		return w.copyIn(ctx, table, columns, rows)
	}
	stage, err := w.CreateStage(ctx, "rowdrift_loaded", columns, nil)
	if err != nil {
		return err
	}
	if err := w.copyIn(ctx, stage, columns, rows); err != nil {
		return err
	}
	list := strings.Join(engine.Quoted(w.dialect, columns), ", ")
	if _, err := w.ExecCount(ctx, "INSERT INTO "+table+" ("+list+") OVERRIDING SYSTEM VALUE SELECT "+list+" FROM "+stage); err != nil {
		return err
	}
	return w.Exec(ctx, "DROP TABLE "+stage)
}

// recordLoadMethod finds out whether Load has to insert into a target.
func (w writer) recordLoadMethod(ctx context.Context, t *engine.Table) error {
	cells, err := engine.One(ctx, w, "SELECT (relhasrules OR row_security_active(oid))::int FROM pg_class WHERE oid = "+w.dialect.Text(t.From)+"::regclass", 1)
	if err != nil {
		return err
	}
	if w.needsInserts == nil {
		w.needsInserts = map[string]bool{}
	}
	w.needsInserts[t.From] = cells[0] == "1"
	return nil
}

func (w writer) copyIn(ctx context.Context, table string, columns []*engine.Column, rows source.Produce) error {
	const chunkSize = 64 << 10
	reader, pipe := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		chunk := make([]byte, 0, 2*chunkSize)
		err := rows(ctx, func(row []byte) (err error) {
			chunk = append(appendCopyText(chunk, row), '\n')
			if len(chunk) >= chunkSize {
				_, err = pipe.Write(chunk)
				chunk = chunk[:0]
			}
			return err
		})
		if err == nil && len(chunk) > 0 {
			_, err = pipe.Write(chunk)
		}
		pipe.CloseWithError(err)
		produced <- err
	}()
	done := w.line.Use()
	_, err := w.conn.CopyFrom(ctx, reader, "COPY "+table+" ("+strings.Join(engine.Quoted(w.dialect, columns), ", ")+") FROM STDIN "+copyTextOptions)
	done()
	_ = reader.Close()
	if failed := <-produced; failed != nil && !errors.Is(failed, io.ErrClosedPipe) {
		return failed
	}
	return w.explainWrite(ctx, err)
}

// AddPrimaryKey fulfils engine.PrimaryKeyAdder.
func (w writer) AddPrimaryKey(ctx context.Context, table string, key []*engine.Column) error {
	_, err := w.ExecCount(ctx, "ALTER TABLE "+table+" ADD PRIMARY KEY ("+strings.Join(engine.Quoted(w.dialect, key), ", ")+")")
	return err
}

// AfterLoad analyzes a stage. For a target, it advances each sequence past the values that were loaded, if the
// user may.
func (w writer) AfterLoad(ctx context.Context, table string, columns []*engine.Column, isStage bool) error {
	if isStage {
		// The planner needs only the size, and ANALYZE takes its time for each column.
		return w.Exec(ctx, "ANALYZE "+table+" ("+strings.Join(engine.Quoted(w.dialect, columns[:min(len(columns), 3)]), ", ")+")")
	}
	for _, column := range columns {
		if !column.AutoIncrement || !engine.IsNumber(column.Kind) {
			continue
		}
		_, err := w.Try(ctx, "SELECT "+advanceSequenceSQL(table, column))
		if err != nil && !errors.Is(err, engine.ErrRefused) {
			return err
		}
	}
	return nil
}

// advanceSequenceSQL advances the sequence that a column owns, or else the one in its default, past the
// column's values. The sequence may count down. The result must follow SELECT or PERFORM.
//
// A sequence that has not been used since its start or a RESTART shows no last value. So one is drawn, and put back.
func advanceSequenceSQL(table string, column *engine.Column) string {
	const query = `max(CASE WHEN sign(seqincrement::numeric) * (farthest::numeric - coalesce(pg_sequence_last_value(seqrelid),
				setval(seqrelid, nextval(seqrelid), false)::numeric - seqincrement)) > 0
			THEN setval(seqrelid, farthest) END)
		FROM pg_sequence, LATERAL (SELECT (CASE WHEN seqincrement > 0 THEN (SELECT max(%[3]s) FROM %[4]s) ELSE (SELECT min(%[3]s) FROM %[4]s) END)::bigint AS farthest) f
		WHERE seqrelid = coalesce(pg_get_serial_sequence(%[1]s, %[2]s)::regclass, (
			SELECT max(refobjid) FROM pg_depend JOIN pg_attrdef d ON classid = 'pg_attrdef'::regclass AND objid = d.oid
			JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
			WHERE adrelid = %[1]s::regclass AND attname = %[2]s AND refclassid = 'pg_class'::regclass AND refobjid <> adrelid))`
	oneLine := strings.Join(strings.Fields(query), " ")
	return fmt.Sprintf(oneLine, nameLiteral(table), nameLiteral(column.Name), plainQuote(column.Name), table)
}

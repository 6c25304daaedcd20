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

func (w writer) Load(ctx context.Context, table string, columns []*engine.Column, rows source.Produce) error {
	const chunkSize = 64 << 10
	reader, pipe := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		chunk := make([]byte, 0, 2*chunkSize)
		err := rows(ctx, func(row []byte) (err error) {
			if string(row) == `\.` {
				row = []byte(`"\."`) // alone on a line, it would end the data
			}
			if chunk = append(append(chunk, row...), '\n'); len(chunk) >= chunkSize {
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
	_, err := w.conn.CopyFrom(ctx, reader, "COPY "+table+" ("+strings.Join(engine.Quoted(w.dialect, columns), ", ")+") FROM STDIN (FORMAT csv)")
	done()
	_ = reader.Close()
	if failed := <-produced; failed != nil && !errors.Is(failed, io.ErrClosedPipe) {
		return failed
	}
	return w.explainWrite(ctx, err)
}

// Loaded moves a sequence past the values that were given to its column, if the user may.
func (w writer) Loaded(ctx context.Context, table string, columns []*engine.Column, isStage bool) error {
	if isStage {
		// The planner needs only the size, and ANALYZE takes its time for each column.
		return w.Exec(ctx, "ANALYZE "+table+" ("+strings.Join(engine.Quoted(w.dialect, columns[:min(len(columns), 3)]), ", ")+")")
	}
	for _, column := range columns {
		if !column.Counts {
			continue
		}
		_, err := w.Try(ctx, fmt.Sprintf(`SELECT CASE WHEN highest > coalesce(pg_sequence_last_value(name), 0) THEN setval(name, highest) END
			FROM (SELECT pg_get_serial_sequence(%s, %s)::regclass AS name, max(%s) AS highest FROM %s) s`,
			w.dialect.Text(table), w.dialect.Text(column.Name), w.dialect.Quote(column.Name), table))
		if err != nil && !errors.Is(err, engine.ErrRefused) {
			return err
		}
	}
	return nil
}

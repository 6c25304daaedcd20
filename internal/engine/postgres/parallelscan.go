package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/engine"
)

const (
	// A smaller table is read in less time than a second connection would save.
	minRowsForParallelScan = 100_000
	pagesPerRange          = 512
	// A connection emits its rows once it has buffered this many bytes.
	bytesPerFlush = 64 << 10
)

// QueryLocked splits the table's pages between two connections, because one COPY uses only one of the server's
// cores. The table lock keeps the rows from changing, so the two need no shared snapshot.
func (w writer) QueryLocked(ctx context.Context, t *engine.Table, query string, columns []*engine.Column, emit func([]byte) error) error {
	pages, err := w.pagesForParallelScan(ctx, t)
	if err != nil {
		return err
	} else if pages == 0 {
		return w.Query(ctx, query, columns, emit)
	}
	backend, err := engine.One(ctx, w, "SELECT pg_backend_pid()", 1)
	if err != nil {
		return err
	}
	scan := &parallelScan{query: query, columns: columns, pages: pages, emit: emit}
	readers, ctx := errgroup.WithContext(ctx)
	joining, tooLate := context.WithCancel(ctx)
	readers.Go(func() error {
		defer tooLate()
		return scan.read(ctx, w.session)
	})
	readers.Go(func() error {
		second := w.connectSecondReader(joining, t, engine.Number(backend[0]))
		if second == nil {
			return nil
		}
		defer second.Close()
		return scan.read(ctx, second)
	})
	return readers.Wait()
}

// pagesForParallelScan returns the table's number of pages, or 0 if it must be read by one connection: it is
// small or filtered, its rows are not all in its own heap, or they depend on the session. Before version 14,
// each range would scan the whole table.
func (w writer) pagesForParallelScan(ctx context.Context, t *engine.Table) (int64, error) {
	if t.Rows < minRowsForParallelScan || t.Where != "" {
		return 0, nil
	}
	pages, err := w.Try(ctx, `SELECT max(pg_relation_size(c.oid) / current_setting('block_size')::int) FROM pg_class c JOIN pg_am a ON a.oid = c.relam
		WHERE c.oid = `+w.dialect.Text(t.From)+`::regclass AND c.relkind = 'r' AND a.amname = 'heap' AND NOT c.relhassubclass AND NOT c.relrowsecurity
			AND current_setting('server_version_num')::int >= 140000`)
	if errors.Is(err, engine.ErrRefused) {
		err = nil
	}
	return engine.Number(pages), err
}

// connectSecondReader returns nil unless the new session sees the writer's lock on the table, which proves that
// both are on the same server. It must not wait for its own lock, because it could be queued behind a statement
// that waits for the writer.
func (w writer) connectSecondReader(ctx context.Context, t *engine.Table, backend int64) *session {
	s, err := connect(ctx, w.database, "BEGIN READ ONLY; LOCK TABLE "+t.From+" IN ACCESS SHARE MODE NOWAIT")
	if err != nil {
		return nil
	}
	locks, err := engine.All(ctx, s, fmt.Sprintf("SELECT 1 FROM pg_locks WHERE pid = %d AND relation = %s::regclass AND mode = 'ShareRowExclusiveLock' AND granted",
		backend, s.dialect.Text(t.From)), 1)
	if err != nil || len(locks) == 0 {
		s.Close()
		return nil
	}
	return s
}

// parallelScan is a query whose ranges of pages are taken by whichever session is free.
type parallelScan struct {
	query   string
	columns []*engine.Column
	pages   int64
	taken   atomic.Int64

	emitting sync.Mutex
	emit     func([]byte) error
}

func (scan *parallelScan) read(ctx context.Context, s *session) error {
	var rows []byte
	var ends []int
	flush := func() error {
		scan.emitting.Lock()
		defer scan.emitting.Unlock()
		start := 0
		for _, end := range ends {
			if err := scan.emit(rows[start:end:end]); err != nil {
				return err
			}
			start = end
		}
		rows = rows[:0]
		ends = ends[:0]
		return nil
	}
	keep := func(row []byte) error {
		rows = append(rows, row...)
		ends = append(ends, len(rows))
		if len(rows) < bytesPerFlush {
			return nil
		}
		return flush()
	}
	for {
		end := scan.taken.Add(pagesPerRange)
		if end-pagesPerRange >= scan.pages {
			return flush()
		}
		within := fmt.Sprintf(" AND ctid >= '(%d,0)' AND ctid < '(%d,0)'", end-pagesPerRange, end)
		if err := s.Query(ctx, scan.query+within, scan.columns, keep); err != nil {
			return err
		}
	}
}

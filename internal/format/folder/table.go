package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Part is one file of a Table.
type Part struct {
	// Name is safe to show.
	Name string
	Size int64
	// OpensAhead has the file opened ahead of its turn, beside others, to hide the time that requests take.
	OpensAhead bool
	// Open returns the file's rows with the columns and the layout of the whole table. The blocks must have Lines, and
	// stay valid after the file is closed.
	Open func(context.Context) (source.Table, error)
	// Line, if set, turns a line of those blocks, counted from 0, into the number by which users know it.
	Line func(int64) int64
}

// Table reads its parts one after the other. Blocks are decoded by the workers, so the end of one file is read
// together with the start of the next. A file is open only until its last block is decoded.
type Table struct {
	// Pool is for the files to share, so that each need not allocate its buffers anew.
	Pool *spill.Pool

	info    source.Info
	parts   []*part
	current int
	done    atomic.Int64
	total   int64
	// skipped names the columns that the files need not read.
	skipped []string
	ahead   ahead

	mutex sync.Mutex
	// changed is the first failure of a part's Verify.
	changed error
}

type part struct {
	Part
	// rows is nil unless the file is open.
	rows source.Table
	// opening is set from when the file is opened ahead until its turn.
	opening *opening
	// cancel ends the requests of a file that was opened ahead, also those after its turn has come.
	cancel context.CancelFunc
	// users counts the unfinished blocks, and the reading until the end of the file.
	users atomic.Int32
	// lines counts those of the finished blocks. They are all once the part is complete.
	lines                 atomic.Int64
	isComplete, hasFailed atomic.Bool
	done                  int64
}

// NewTable returns a table without parts, which must be closed. Its lines count on from file to file, and errors name the file.
func NewTable(info source.Info, limits spill.Limits) *Table {
	t := &Table{info: info, Pool: spill.NewPool(limits.WithMemory(limits.Memory / 5))}
	t.info.FirstLine = 1
	t.info.Locate = t.locate
	t.info.Skip = func(names []string) { t.skipped = append(t.skipped, names...) }
	t.ahead.room = min(limits.Memory/16, 64<<20)
	return t
}

// NewLakeTable is NewTable for one version of a table whose metadata lists its columns and its files.
func NewLakeTable(info source.Info, columns []source.Column, unread []string, limits spill.Limits) *Table {
	info.Columns = columns
	info.Unread = unread
	info.Layout = source.TypedLayout(len(columns))
	info.Unit = "row"
	// A version is whole, or it is not there.
	info.IsFile = false
	return NewTable(info, limits)
}

// SetParts replaces the parts, before any is read.
func (t *Table) SetParts(parts []Part) {
	t.parts = nil
	t.total = 0
	for _, p := range parts {
		t.parts = append(t.parts, &part{Part: p})
		t.total += p.Size
	}
}

// Info describes the table.
func (t *Table) Info() *source.Info { return &t.info }

// Next fills block with records of one file.
func (t *Table) Next(ctx context.Context, block *source.Block, size int) (err error) {
	for ; t.current < len(t.parts); t.current++ {
		p := t.parts[t.current]
		t.openAhead(ctx)
		if p.rows == nil {
			if p.rows, err = t.open(ctx, p); err != nil {
				return err
			}
			p.users.Store(1)
		}
		t.fetchAhead()
		isLowMemory := block.LowMemory
		err = p.rows.Next(ctx, block, size)
		if err == nil {
			t.track(p, block)
		}
		if err != io.EOF { //nolint:errorlint // a failed read may wrap io.EOF
			return err
		}
		block.LowMemory = isLowMemory
		t.done.Add(p.Size - p.done)
		t.release(p)
	}
	return io.EOF
}

// track keeps a part open until the block is finished.
func (t *Table) track(p *part, block *source.Block) {
	if done, total := p.rows.Progress(); total > 0 {
		done = int64(float64(done) / float64(total) * float64(p.Size))
		t.done.Add(done - p.done)
		p.done = done
	}
	p.users.Add(1)
	finish := block.Finish
	block.Finish = func(block *source.Block) (line int, err error) {
		if finish != nil {
			line, err = finish(block)
		}
		if err != nil {
			p.hasFailed.Store(true)
		}
		p.lines.Add(int64(block.Lines))
		t.release(p)
		return line, err
	}
}

func (t *Table) release(p *part) {
	if p.users.Add(-1) > 0 {
		return
	}
	changed := p.rows.Verify()
	_ = p.rows.Close() // it was only read
	p.rows = nil
	p.isComplete.Store(!p.hasFailed.Load())
	if p == t.parts[len(t.parts)-1] {
		// The other table can use the memory.
		t.Pool.Trim()
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if changed != nil && t.changed == nil {
		t.changed = fmt.Errorf("%s: %w", p.Name, changed)
	}
}

// locate is for a line that has been delivered, or is the next. All the parts before that line's are then complete.
func (t *Table) locate(line int64) (file string, lineInFile int64) {
	offset := line - 1
	for _, p := range t.parts {
		if p.isComplete.Load() && offset >= p.lines.Load() {
			offset -= p.lines.Load()
			continue
		}
		if p.Line != nil {
			return p.Name, p.Line(offset)
		}
		return p.Name, offset + 1
	}
	return t.info.Name, 0
}

// Progress returns the bytes of the files.
func (t *Table) Progress() (done, total int64) { return t.done.Load(), t.total }

// Verify fails if a file was written to while it was open.
func (t *Table) Verify() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.changed
}

// Close releases the files that are still open.
func (t *Table) Close() error {
	err := t.closeAhead()
	for _, p := range t.parts {
		if p.rows != nil {
			err = errors.Join(err, p.rows.Close())
			p.rows = nil
		}
	}
	t.Pool.Close()
	return err
}

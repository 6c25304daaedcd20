package apply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/format/changefile"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// Apply carries a change file, which it closes, into the target.
func Apply(ctx context.Context, changes source.Table, target write.Target, options layout.Options) (Result, error) {
	const strategy = "changes"
	closeSource := sync.OnceValue(changes.Close)
	defer closeSource() //nolint:errcheck // a run that gets that far reports it
	info := changes.Info()
	if len(info.Columns) == 0 {
		return NothingDone(target, strategy), nil
	}
	reader := changeReader{info: info, op: layout.None, at: layout.None, position: layout.None}
	info.Columns = slices.Clone(info.Columns)
	for i, column := range info.Columns {
		name, isData := changefile.Unescape(column.Name)
		switch {
		case column.Name == changefile.OpField:
			reader.op = i
		case column.Name == changefile.AtField:
			reader.at = i
		case column.Name == changefile.PositionField:
			reader.position = i
		case !isData:
			return Result{}, info.ErrorAt(0, errors.New("this is a report, which lacks whole rows; write the changes with --format csv, jsonl or parquet"))
		}
		info.Columns[i].Name = name
		if !isData || name == "" {
			info.Columns[i].Name = layout.FieldName(fmt.Sprint(i))
		}
	}
	if reader.op == layout.None {
		return Result{}, info.ErrorAt(0, errors.New("this is no change file, as it has no column _op; write one with rowdrift diff, or load a table with rowdrift sync"))
	}
	options.Partial = true
	options.Stated = true
	r, err := newRun(ctx, changes, closeSource, target, options)
	if err != nil {
		return Result{}, err
	}
	defer r.Close()
	// A change file's key says nothing of NULL.
	r.KeyIsPrimary = false
	memory := r.Limits.Memory
	if reader.position != layout.None {
		memory /= 2
		reader.placed = newPlaced(r, info, r.Limits.WithMemory(memory))
		defer reader.placed.close()
	}
	reader.fold = r.newFold(memory)
	defer reader.fold.close()
	reader.fold.checks = true
	if err := reader.read(ctx); err != nil {
		return Result{}, err
	}
	if err := reader.fold.run(ctx); err != nil {
		return Result{}, err
	}
	return r.finish(ctx, strategy)
}

// changeReader hands the rows of a change file to a fold.
type changeReader struct {
	info *source.Info
	// op, at and position are the places of those fields.
	op, at, position int
	fold             *fold
	// placed is set if the changes have positions.
	placed *placed
	// old is an O row that waits for its update.
	old    []byte
	hasOld bool
	meta   change.Meta
}

var errLoneOld = errors.New("an O row is not followed by its U row; check that the file is whole and in its order")

func (c *changeReader) read(ctx context.Context) error {
	r := c.fold.job
	rows, done := r.Plan.Read(equality.New, r.source, r.Limits)
	defer done()
	content := sha256.New()
	err := eachRow(ctx, rows, r.Limits, func(row *record.Record, line int64) error {
		_, _ = content.Write(row.Raw)
		_, _ = content.Write([]byte{'\n'})
		return c.take(row, line)
	})
	if err != nil {
		return err
	}
	if c.hasOld {
		return c.info.ErrorAt(0, errLoneOld)
	}
	r.Settings.Applied = hex.EncodeToString(content.Sum(nil))
	if c.placed != nil {
		return c.placed.release(ctx, c.fold)
	}
	return nil
}

func (c *changeReader) field(row *record.Record, place int) []byte {
	text, _ := row.Cell(place)
	if c.info.Columns[place].Mixed {
		_, text = source.CutMixed(text)
	}
	return text
}

func (c *changeReader) take(row *record.Record, line int64) error {
	op := string(c.field(row, c.op))
	c.meta = change.Meta{Line: line}
	next := change.Change{After: row.Raw, Meta: &c.meta}
	if c.hasOld {
		next.Before = c.old
	}
	if c.hasOld && op != "U" {
		return c.info.ErrorAt(line, errLoneOld)
	}
	if c.at != layout.None && len(c.field(row, c.at)) > 0 {
		at, err := value.ParseTime(c.field(row, c.at))
		if err != nil {
			return c.info.ErrorAt(line, fmt.Errorf("%q is no commit time; write it as in %s", c.field(row, c.at), time.RFC3339))
		}
		c.meta.At = at.Truncate(time.Microsecond)
	}
	c.hasOld = false
	switch op {
	case "O":
		c.old = append(c.old[:0], row.Raw...)
		c.hasOld = true
		return nil
	case "S":
		c.fold.job.Omitted++
		return nil
	case "I", "U", "D":
		next.Op = table.Op(op[0])
		if next.Op == table.Delete {
			next.Before = row.Raw
			next.After = nil
		}
		if c.placed != nil {
			return c.placed.hold(&next, c.field(row, c.position))
		}
		return c.fold.addStated(&next)
	}
	return c.info.ErrorAt(line, fmt.Errorf("the operation is %q, not I, U, D, O or S; correct it", op))
}

package database

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// Each row of a stage has its action's number, and the NullsOf its key.
var numberColumn, nullsColumn = stageColumn(engine.StageNumber), stageColumn("rowdrift_nulls")

func stageColumn(name string) *engine.Column {
	return &engine.Column{Column: source.Column{Name: name, Kind: table.Integer, Size: 64}, Type: "bigint", Declared: "bigint"}
}

// stage loads the key and some more columns of one operation's actions into a temporary table.
func (d *lockedTable) stage(ctx context.Context, l *mapping.Mapping, from *plan.Actions, name string, op plan.Operation, more []int) (string, error) {
	return d.stageWith(ctx, l, from, name, op, more, func(dst []byte, _ int64, row *record.Record, place int) ([]byte, error) {
		return append(dst, row.Fields(place, place+1)...), nil
	})
}

// cellSource appends one of the further cells of a stage.
type cellSource func(dst []byte, number int64, row *record.Record, place int) ([]byte, error)

func (d *lockedTable) stageWith(ctx context.Context, l *mapping.Mapping, from *plan.Actions, name string, op plan.Operation, more []int, appendCell cellSource) (string, error) {
	key := l.Described(l.Key)
	columns := slices.Concat([]*engine.Column{nullsColumn}, key, []*engine.Column{numberColumn}, l.Described(more))
	if d.stages != nil {
		*d.stages++
		name += "_" + strconv.Itoa(*d.stages)
	}
	name, err := d.writer.CreateStage(ctx, name, columns, key)
	if err != nil {
		return "", err
	}
	row := record.New(&l.Info.Layout)
	load := step{from.Whole(op), func(ctx context.Context, s plan.Span) error {
		return d.writer.Load(ctx, name, columns, func(ctx context.Context, emit func([]byte) error) error {
			var line []byte
			return from.Each(ctx, s, func(number int64, a plan.Action) (err error) {
				row.Load(a.Row)
				line = strconv.AppendInt(line[:0], a.Detail, 10)
				for _, place := range l.Key {
					line = append(append(line, ','), row.Fields(place, place+1)...)
				}
				line = strconv.AppendInt(append(line, ','), number, 10)
				for _, place := range more {
					if line, err = appendCell(append(line, ','), number, row, place); err != nil {
						return err
					}
				}
				return emit(line)
			})
		})
	}}
	if err := d.attempt(ctx, load, load.Span); err != nil {
		return "", d.blame(ctx, l, from, load, err)
	}
	return name, d.writer.AfterLoad(ctx, name, columns, true)
}

// match pairs the table's rows, after a prefix, with those of a stage whose keys
// have one pattern of NULL. One condition for all patterns could use no index.
func (d *lockedTable) match(l *mapping.Mapping, prefix string, nulls int64) string {
	conditions := []string{fmt.Sprintf("%s = %d", d.operand("s.", nullsColumn).SQL, nulls)}
	if d.Exists && d.Table.OwnRows != "" {
		conditions = append(conditions, prefix+d.Table.OwnRows)
	}
	for bit, key := range l.Described(l.Key) {
		own := d.operand(prefix, key)
		if nulls&(1<<bit) != 0 {
			conditions = append(conditions, d.dialect.Output(own)+" IS NULL")
		} else {
			conditions = append(conditions, d.writer.KeyMatch(own, d.operand("s.", key)))
		}
	}
	return strings.Join(conditions, " AND ")
}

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
func (t *lockedTable) stage(ctx context.Context, m *mapping.Mapping, from *plan.Actions, name string, op plan.Operation, more []int) (string, error) {
	return t.stageWith(ctx, m, from, name, op, more, func(dst []byte, _ int64, row *record.Record, index int) ([]byte, error) {
		return append(dst, row.Fields(index, index+1)...), nil
	})
}

// cellSource appends one of the further cells of a stage.
type cellSource func(dst []byte, number int64, row *record.Record, index int) ([]byte, error)

func (t *lockedTable) stageWith(ctx context.Context, m *mapping.Mapping, from *plan.Actions, name string, op plan.Operation, more []int, appendCell cellSource) (string, error) {
	key := m.Described(m.Key)
	columns := slices.Concat([]*engine.Column{nullsColumn}, key, []*engine.Column{numberColumn}, m.Described(more))
	if t.stages != nil {
		*t.stages++
		name += "_" + strconv.Itoa(*t.stages)
	}
	name, err := t.writer.CreateStage(ctx, name, columns, key)
	if err != nil {
		return "", err
	}
	row := record.New(&m.Info.Layout)
	load := step{from.Whole(op), func(ctx context.Context, s plan.Span) error {
		return t.writer.Load(ctx, name, columns, func(ctx context.Context, emit func([]byte) error) error {
			var line []byte
			return from.Each(ctx, s, func(number int64, a plan.Action) (err error) {
				row.Load(a.Row)
				line = strconv.AppendInt(line[:0], a.Detail, 10)
				for _, index := range m.Key {
					line = append(append(line, ','), row.Fields(index, index+1)...)
				}
				line = strconv.AppendInt(append(line, ','), number, 10)
				for _, index := range more {
					if line, err = appendCell(append(line, ','), number, row, index); err != nil {
						return err
					}
				}
				return emit(line)
			})
		})
	}}
	if err := t.attempt(ctx, load, load.Span); err != nil {
		return "", t.findRejectedRow(ctx, m, from, load, err)
	}
	return name, t.writer.AfterLoad(ctx, name, columns, true)
}

// match pairs the table's rows, after a prefix, with those of a stage whose keys
// have one pattern of NULL. One condition for all patterns could use no index.
func (t *lockedTable) keyCondition(m *mapping.Mapping, prefix string, nulls int64) string {
	conditions := []string{fmt.Sprintf("%s = %d", t.operand("s.", nullsColumn).SQL, nulls)}
	if t.Exists && t.Table.OwnRows != "" {
		conditions = append(conditions, prefix+t.Table.OwnRows)
	}
	for bit, key := range m.Described(m.Key) {
		stored := t.operand(prefix, key)
		if nulls&(1<<bit) != 0 {
			conditions = append(conditions, t.dialect.Output(stored)+" IS NULL")
		} else {
			conditions = append(conditions, t.writer.KeyMatch(stored, t.operand("s.", key)))
		}
	}
	return strings.Join(conditions, " AND ")
}

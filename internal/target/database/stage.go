package database

import (
	"context"
	"fmt"
	"maps"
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

// Each row of a staging table has these two columns besides its key.
var (
	// numberColumn holds the action's number within its operation, by which a statement is limited to a span.
	numberColumn = stageColumn(engine.StageNumber)
	// nullsColumn holds the NULL pattern of the key. See keyCondition.
	nullsColumn = stageColumn("rowdrift_nulls")
)

func stageColumn(name string) *engine.Column {
	return &engine.Column{Column: source.Column{Name: name, Kind: table.Integer, Size: 64}, Type: "bigint", Declared: "bigint"}
}

// stage loads the key and some more columns of one operation's actions into a temporary table, and returns its name as SQL.
func (t *lockedTable) stage(ctx context.Context, m *mapping.Mapping, actions *plan.Actions, name string, op plan.Operation, more []int) (string, error) {
	return t.stageWith(ctx, m, actions, name, op, more, func(dst []byte, _ int64, row *record.Record, index int) ([]byte, error) {
		return append(dst, row.Fields(index, index+1)...), nil
	})
}

// cellSource appends the value to stage for one column of an action's row.
type cellSource func(dst []byte, number int64, row *record.Record, index int) ([]byte, error)

// stageWith is stage with the values of the additional columns taken from appendCell.
func (t *lockedTable) stageWith(ctx context.Context, m *mapping.Mapping, actions *plan.Actions, name string, op plan.Operation, more []int, appendCell cellSource) (string, error) {
	key := m.EngineColumns(m.Key)
	columns := slices.Concat([]*engine.Column{nullsColumn}, key, []*engine.Column{numberColumn}, m.EngineColumns(more))
	if t.stages != nil {
		*t.stages++
		name += "_" + strconv.Itoa(*t.stages)
	}
	name, err := t.writer.CreateStage(ctx, name, columns, key)
	if err != nil {
		return "", err
	}
	row := record.New(&m.Info.Layout)
	load := step{actions.Whole(op), func(ctx context.Context, s plan.Span) error {
		return t.writer.Load(ctx, name, columns, func(ctx context.Context, emit func([]byte) error) error {
			var line []byte
			return actions.Each(ctx, s, func(number int64, a plan.Action) (err error) {
				row.Load(a.Row)
				line = strconv.AppendInt(line[:0], a.Detail, 10)
				for _, index := range m.Key {
					line = append(line, ',')
					line = append(line, row.Fields(index, index+1)...)
				}
				line = append(line, ',')
				line = strconv.AppendInt(line, number, 10)
				for _, index := range more {
					line = append(line, ',')
					if line, err = appendCell(line, number, row, index); err != nil {
						return err
					}
				}
				return emit(line)
			})
		})
	}}
	if err := t.attempt(ctx, load, load.Span); err != nil {
		return "", t.findRejectedRow(ctx, m, actions, load, err)
	}
	return name, t.writer.AfterLoad(ctx, name, columns, true)
}

// keyCondition joins the table's rows, named by a prefix, to the staged rows whose keys have one NULL pattern.
//
// A key may contain NULL, which = never matches, and a NULL-safe comparison keeps most engines from using an index.
// So each staged row has a bit mask of the columns that are NULL in its key, and a statement runs once for each mask
// that occurs. Usually that is only 0. For the key (a, b), the conditions for the masks 0 and 2 amount to:
//
//	s.rowdrift_nulls = 0 AND t.a = s.a AND t.b = s.b
//	s.rowdrift_nulls = 2 AND t.a = s.a AND t.b IS NULL
func (t *lockedTable) keyCondition(m *mapping.Mapping, prefix string, nulls int64) string {
	conditions := []string{fmt.Sprintf("%s = %d", t.operand("s.", nullsColumn).SQL, nulls)}
	if t.Exists && t.Table.OwnRows != "" {
		conditions = append(conditions, prefix+t.Table.OwnRows)
	}
	for bit, key := range m.EngineColumns(m.Key) {
		stored := t.operand(prefix, key)
		if nulls&(1<<bit) != 0 {
			conditions = append(conditions, t.dialect.Output(stored)+" IS NULL")
		} else {
			conditions = append(conditions, t.writer.KeyMatch(stored, t.operand("s.", key)))
		}
	}
	return strings.Join(conditions, " AND ")
}

// nullPatterns returns the NULL patterns that occur in the actions' keys, in ascending order.
func nullPatterns(actions *plan.Actions) []int64 { return slices.Sorted(maps.Keys(actions.Nulls)) }

func hasNullKeys(actions *plan.Actions) bool {
	return slices.ContainsFunc(nullPatterns(actions), func(nulls int64) bool { return nulls != 0 })
}

// spanCondition selects the staged rows of a span.
func (t *lockedTable) spanCondition(span plan.Span) string {
	return fmt.Sprintf("%[1]s >= %d AND %[1]s < %[3]d", t.operand("s.", numberColumn).SQL, span.From, span.To)
}

package database

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/table"
)

// park lets unique values swap between rows. Engines check uniqueness row by
// row, so the rows to be updated first get values that no other row has.
// Deleting and inserting them would set off cascades and lose the other columns.
func (w *tableWrite) park(ctx context.Context, p *plan.Plan) error {
	return w.freeUniqueValues(ctx, p, 0)
}

// parkFrom passes over so many stand-ins, which other rows may hold.
func (w *tableWrite) freeUniqueValues(ctx context.Context, p *plan.Plan, first int64) error {
	if !w.Exists {
		return nil
	}
	var indexes []int
	for _, unique := range w.Table.UniqueIndexes {
		// One column frees an index: one that may be NULL, or else the last, which is least likely a reference.
		chosen := mapping.None
		for _, index := range p.Updated {
			if column := &p.Columns[index]; slices.Contains(unique, column.Name) && (chosen == mapping.None || p.Columns[chosen].NotNull) {
				chosen = index
			}
		}
		if chosen != mapping.None && !slices.Contains(indexes, chosen) {
			indexes = append(indexes, chosen)
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	return w.freeColumns(ctx, p, indexes, first)
}

// referringKeys returns the foreign keys that refer to the table.
func (t *lockedTable) referringKeys(ctx context.Context) ([]engine.ForeignKey, error) {
	lister := t.writer.WriteAbilities().ReferenceLister
	if lister == nil || !t.Exists {
		return nil, nil
	}
	return lister.ForeignKeysTo(ctx, t.Name)
}

func (w *tableWrite) freeColumns(ctx context.Context, p *plan.Plan, indexes []int, first int64) error {
	keys, err := w.referringKeys(ctx)
	if err != nil {
		return err
	}
	takesNull := map[int]bool{}
	for _, index := range indexes {
		column := &p.Columns[index]
		// ON UPDATE CASCADE would copy a NULL into the rows that refer to it, and never replace it.
		isReferenced := slices.ContainsFunc(keys, func(key engine.ForeignKey) bool { return includes(key.Referenced, column) })
		takesNull[index] = !column.NotNull && !w.dialect.Traits().NullsNotDistinct && !isReferenced
	}
	// Real data may hold a stand-in, and most likely the very last value of a type.
	const tries, margin = 3, 5
	for range tries {
		first += margin
		if err = w.setTemporaryValues(ctx, p, indexes, takesNull, first); !isDuplicate(err) {
			break
		}
		// An index may be NULLS NOT DISTINCT.
		if err = w.setTemporaryValues(ctx, p, indexes, nil, first); !isRejection(err) {
			break
		}
		first += 2 * p.Actions.Counts[plan.Update]
	}
	if !isRejection(err) {
		return err
	}
	// The update fails again, and is explained then.
	name := p.Columns[indexes[0]].Name
	if len(indexes) == 1 && !takesNull[indexes[0]] && slices.ContainsFunc(w.Table.UniqueIndexes, func(unique []string) bool { return slices.Contains(unique, name) }) {
		w.unswappableColumn = name
	}
	return nil
}

// setStandIns gives a rejection if the table or a column's type does not take them.
func (t *lockedTable) setTemporaryValues(ctx context.Context, p *plan.Plan, indexes []int, takesNull map[int]bool, first int64) error {
	var arena, fitted []byte
	// The last stand-in is the likeliest not to fit, which saves loading the others.
	for _, index := range indexes {
		column := &p.Columns[index].Column
		last := temporaryValue(&arena, column, first+p.Actions.Counts[plan.Update]-1, mapping.Null)
		if _, err := t.writer.Fit(nil, column, last.Text); err != nil && !takesNull[index] && column.Kind != table.Binary {
			return engine.Rejection(err.Error(), false, nil)
		}
	}
	stage, err := t.stageWith(ctx, p.Mapping, p.Actions, target.TempValuesStage, plan.Update, indexes, func(dst []byte, number int64, row *record.Record, index int) (_ []byte, err error) {
		column := &p.Columns[index].Column
		if takesNull[index] {
			return dst, nil
		}
		text, _ := row.Cell(index)
		arena = arena[:0]
		if fitted, err = t.writer.Fit(fitted[:0], column, temporaryValue(&arena, column, first+number, mapping.Cell{Text: text, Set: true}).Text); err != nil {
			return nil, engine.Rejection(err.Error(), false, nil)
		}
		return record.AppendCell(dst, fitted, false), nil
	})
	if err != nil {
		return err
	}
	update := t.updateFrom(p, stage, indexes)
	return t.attempt(ctx, update, update.Span)
}

// placeholder returns a value for the row of some number, from a range that real data is unlikely to use.
func temporaryValue(arena *[]byte, column *engine.Column, number int64, final mapping.Cell) mapping.Cell {
	switch column.Kind {
	case table.Boolean:
		// It can only free a row from an index on the rows that are flagged.
		return mapping.FlagCell(arena, column, false)
	case table.Integer:
		if column.Type == "year" {
			const lastYear = 2155
			return mapping.NumberCell(arena, column, lastYear-number)
		}
		if column.Digits > 0 {
			return mapping.NumberCell(arena, column, int64(math.Pow10(column.Digits))-1-number)
		}
		return mapping.NumberCell(arena, column, math.MaxInt64>>(64-column.Size)-number)
	case table.Decimal, table.Float:
		digits := 7
		if column.Kind == table.Decimal {
			digits = min(cmp.Or(column.Size-column.Scale, 15), 15)
		}
		return mapping.NumberCell(arena, column, int64(math.Pow10(digits))-1-number)
	case table.Date:
		return mapping.TimeCell(arena, column, time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).AddDate(0, 0, -int(number)))
	case table.Timestamp, table.Instant:
		return mapping.TimeCell(arena, column, time.Unix(math.MaxInt32-7-number, 0))
	case table.Time:
		clock := time.Time{}.Add(-time.Duration(1+number) * time.Second)
		return mapping.CellOf(arena, column, table.Text, clock.AppendFormat(nil, time.TimeOnly))
	case table.Interval:
		return mapping.CellOf(arena, column, table.Text, fmt.Appendf(nil, "P%dD", 9_999_999-number))
	case table.UUID:
		return mapping.CellOf(arena, column, table.Text, fmt.Appendf(nil, "ffffffff-ffff-4fff-bfff-%012x", number))
	case table.Binary:
		text := final.Plain(column)
		mark := fmt.Appendf(nil, `\xff%08x`, number)
		return mapping.CellOf(arena, column, table.Binary, append(mark, text[min(len(mark), len(text)):]...))
	}
	if strings.HasPrefix(column.Type, "inet") {
		// Both ranges are reserved.
		format := "100::%x:%x:%x"
		if column.Type == "inet4" {
			format = "240.%d.%d.%d"
		}
		return mapping.CellOf(arena, column, table.Text, fmt.Appendf(nil, format, number>>16&0xff, number>>8&0xff, number&0xff))
	}
	// Keeping the final text after the mark satisfies most checks of its shape.
	text := final.Plain(column)
	marked := []rune("~" + strconv.FormatInt(number, 36) + "~" + string(text))
	return mapping.CellOf(arena, column, table.Text, []byte(string(marked[:min(len(marked), cmp.Or(column.Size, len(marked)))])))
}

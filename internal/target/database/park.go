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
func (d *tableWrite) park(ctx context.Context, r *plan.Plan) error { return d.parkFrom(ctx, r, 0) }

// parkFrom passes over so many stand-ins, which other rows may hold.
func (d *tableWrite) parkFrom(ctx context.Context, r *plan.Plan, first int64) error {
	if !d.Exists {
		return nil
	}
	var places []int
	for _, index := range d.Table.UniqueIndexes {
		// One column frees an index: one that may be NULL, or else the last, which is least likely a reference.
		chosen := mapping.None
		for _, place := range r.Updated {
			if own := &r.Columns[place]; slices.Contains(index, own.Name) && (chosen == mapping.None || r.Columns[chosen].NotNull) {
				chosen = place
			}
		}
		if chosen != mapping.None && !slices.Contains(places, chosen) {
			places = append(places, chosen)
		}
	}
	if len(places) == 0 {
		return nil
	}
	return d.parkColumns(ctx, r, places, first)
}

// referringKeys returns the foreign keys that refer to the table.
func (d *lockedTable) referringKeys(ctx context.Context) ([]engine.ForeignKey, error) {
	lister := d.writer.WriteAbilities().ReferenceLister
	if lister == nil || !d.Exists {
		return nil, nil
	}
	return lister.ForeignKeysTo(ctx, d.Name)
}

func (d *tableWrite) parkColumns(ctx context.Context, r *plan.Plan, places []int, first int64) error {
	keys, err := d.referringKeys(ctx)
	if err != nil {
		return err
	}
	takesNull := map[int]bool{}
	for _, place := range places {
		own := &r.Columns[place]
		// ON UPDATE CASCADE would copy a NULL into the rows that refer to it, and never replace it.
		isReferenced := slices.ContainsFunc(keys, func(key engine.ForeignKey) bool { return names(key.Referenced, own) })
		takesNull[place] = !own.NotNull && !d.dialect.Traits().NullsNotDistinct && !isReferenced
	}
	// Real data may hold a stand-in, and most likely the very last value of a type.
	const tries, margin = 3, 5
	for range tries {
		first += margin
		if err = d.setStandIns(ctx, r, places, takesNull, first); !isRepeat(err) {
			break
		}
		// An index may be NULLS NOT DISTINCT.
		if err = d.setStandIns(ctx, r, places, nil, first); !isRejection(err) {
			break
		}
		first += 2 * r.Actions.Counts[plan.Update]
	}
	if !isRejection(err) {
		return err
	}
	// The update fails again, and is explained then.
	name := r.Columns[places[0]].Name
	if len(places) == 1 && !takesNull[places[0]] && slices.ContainsFunc(d.Table.UniqueIndexes, func(index []string) bool { return slices.Contains(index, name) }) {
		d.takesNoStandIn = name
	}
	return nil
}

// setStandIns gives a rejection if the table or a column's type does not take them.
func (d *lockedTable) setStandIns(ctx context.Context, r *plan.Plan, places []int, takesNull map[int]bool, first int64) error {
	var arena, fitted []byte
	// The last stand-in is the likeliest not to fit, which saves loading the others.
	for _, place := range places {
		own := &r.Columns[place].Column
		last := placeholder(&arena, own, first+r.Actions.Counts[plan.Update]-1, mapping.Null)
		if _, err := d.writer.Fit(nil, own, last.Text); err != nil && !takesNull[place] && own.Kind != table.Binary {
			return engine.Rejection(err.Error(), false, nil)
		}
	}
	stage, err := d.stageWith(ctx, r.Mapping, r.Actions, target.ParkedStage, plan.Update, places, func(dst []byte, number int64, row *record.Record, place int) (_ []byte, err error) {
		own := &r.Columns[place].Column
		if takesNull[place] {
			return dst, nil
		}
		text, _ := row.Cell(place)
		arena = arena[:0]
		if fitted, err = d.writer.Fit(fitted[:0], own, placeholder(&arena, own, first+number, mapping.Cell{Text: text, Set: true}).Text); err != nil {
			return nil, engine.Rejection(err.Error(), false, nil)
		}
		return record.AppendCell(dst, fitted, false), nil
	})
	if err != nil {
		return err
	}
	parking := d.updateFrom(r, stage, places)
	return d.attempt(ctx, parking, parking.Span)
}

// placeholder returns a value for the row of some number, from a range that real data is unlikely to use.
func placeholder(arena *[]byte, column *engine.Column, number int64, final mapping.Cell) mapping.Cell {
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

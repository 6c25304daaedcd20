package write

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/table"
)

// park lets unique values swap between rows. Engines check uniqueness row by
// row, so the rows to be updated first get values that no other row has.
// Deleting and inserting them would set off cascades and lose the other columns.
func (d *database) park(ctx context.Context, r *decide.Decisions) error { return d.parkFrom(ctx, r, 0) }

// parkFrom passes over so many stand-ins, which other rows may hold.
func (d *database) parkFrom(ctx context.Context, r *decide.Decisions, first int64) error {
	if !d.Exists {
		return nil
	}
	var places []int
	for _, index := range d.Table.Constrained {
		// One column frees an index: one that may be NULL, or else the last, which is least likely a reference.
		chosen := layout.None
		for _, place := range r.Touched() {
			if own := &r.Columns[place]; slices.Contains(index, own.Name) && (chosen == layout.None || r.Columns[chosen].NotNull) {
				chosen = place
			}
		}
		if chosen != layout.None && !slices.Contains(places, chosen) {
			places = append(places, chosen)
		}
	}
	if len(places) == 0 {
		return nil
	}
	return d.parkColumns(ctx, r, places, first)
}

// takesStandIns reports whether a column's type has room for a stand-in in each updated row.
func (d *database) takesStandIns(r *decide.Decisions, place int) bool {
	own := &r.Columns[place].Column
	var arena []byte
	_, err := d.Fit(nil, own, placeholder(&arena, own, r.Actions.Counts[decide.Update], layout.Null).Text)
	return err == nil || !own.NotNull && !d.dialect.Traits().NullsRepeat
}

// referringKeys returns the foreign keys that refer to the table.
func (d *database) referringKeys(ctx context.Context) ([]engine.ForeignKey, error) {
	lister, ok := d.writer.(engine.CascadeLister)
	if !ok || !d.Exists {
		return nil, nil
	}
	return lister.ForeignKeysTo(ctx, d.Name)
}

func (d *database) parkColumns(ctx context.Context, r *decide.Decisions, places []int, first int64) error {
	keys, err := d.referringKeys(ctx)
	if err != nil {
		return err
	}
	takesNull := map[int]bool{}
	for _, place := range places {
		own := &r.Columns[place]
		// ON UPDATE CASCADE would copy a NULL into the rows that refer to it, and never replace it.
		isReferenced := slices.ContainsFunc(keys, func(key engine.ForeignKey) bool { return names(key.Referenced, own) })
		takesNull[place] = !own.NotNull && !d.dialect.Traits().NullsRepeat && !isReferenced
	}
	var arena, fitted []byte
	stage, err := d.stageWith(ctx, r.Layout, r.Actions, parkedStage, decide.Update, places, func(dst []byte, number int64, row *record.Record, place int) (_ []byte, err error) {
		own := &r.Columns[place].Column
		if takesNull[place] {
			return dst, nil
		}
		text, _ := row.Cell(place)
		arena = arena[:0]
		if fitted, err = d.Fit(fitted[:0], own, placeholder(&arena, own, first+number, layout.Cell{Text: text, Set: true}).Text); err != nil {
			return nil, fmt.Errorf("the values of column %q are to swap between rows, but no stand-in fits there meanwhile; allow NULL in it", own.Name)
		}
		return record.AppendCell(dst, fitted, false), nil
	})
	if err != nil {
		return err
	}
	// If the target takes no stand-ins, the update fails again and is explained then.
	parking := d.updateFrom(r, stage, places)
	if err := d.attempt(ctx, parking, parking.Span); !isRejection(err) {
		return err
	}
	return nil
}

// placeholder returns a value for the row of some number, from a range that real data is unlikely to use.
func placeholder(arena *[]byte, column *engine.Column, number int64, final layout.Cell) layout.Cell {
	switch column.Kind {
	case table.Boolean:
		// It can only free a row from an index on the rows that are flagged.
		return layout.FlagCell(arena, column, false)
	case table.Integer:
		if column.Digits > 0 {
			return layout.NumberCell(arena, column, int64(math.Pow10(column.Digits))-1-number)
		}
		return layout.NumberCell(arena, column, math.MaxInt64>>(64-column.Size)-number)
	case table.Decimal, table.Float:
		digits := 7
		if column.Kind == table.Decimal {
			digits = min(cmp.Or(column.Size-column.Scale, 15), 15)
		}
		return layout.NumberCell(arena, column, int64(math.Pow10(digits))-1-number)
	case table.Date:
		return layout.TimeCell(arena, column, time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).AddDate(0, 0, -int(number)))
	case table.Timestamp, table.Instant:
		return layout.TimeCell(arena, column, time.Unix(math.MaxInt32-7-number, 0))
	case table.UUID:
		return layout.CellOf(arena, column, table.Text, fmt.Appendf(nil, "ffffffff-ffff-4fff-bfff-%012x", number))
	case table.Binary:
		text := final.Plain(column)
		mark := fmt.Appendf(nil, `\xff%08x`, number)
		return layout.CellOf(arena, column, table.Binary, append(mark, text[min(len(mark), len(text)):]...))
	}
	// Keeping the final text after the mark satisfies most checks of its shape.
	text := final.Plain(column)
	marked := []rune("~" + strconv.FormatInt(number, 36) + "~" + string(text))
	return layout.CellOf(arena, column, table.Text, []byte(string(marked[:min(len(marked), cmp.Or(column.Size, len(marked)))])))
}

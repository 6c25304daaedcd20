package lake

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/format/delta"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/table"
)

// mostPruningKeys bounds the memory. More keys than that rule few files out.
const mostPruningKeys = 50_000

// filesThatMayHave leaves out the files whose statistics show that no action is about any of their rows. It goes by the first column of the key.
func filesThatMayHave(ctx context.Context, m *mapping.Mapping, actions *plan.Actions, files []*delta.File) ([]*delta.File, error) {
	count := actions.Count(editOperations...)
	column := &m.Columns[m.Key[0]]
	switch {
	case count == 0:
		return nil, nil
	case count > mostPruningKeys || len(files) < 2 || column.Kind != table.Integer && column.Kind != table.Text:
		return files, nil
	}
	wanted := keyValues{isText: column.Kind == table.Text}
	rows := newActionRows(m)
	err := actions.EachOfAll(ctx, func(a plan.Action) error {
		if slices.Contains(editOperations, a.Op) {
			wanted.add(rows.load(a.Op, a.Row).Cell(m.Key[0]))
		}
		return nil
	})
	slices.Sort(wanted.texts)
	slices.Sort(wanted.numbers)
	return slices.DeleteFunc(slices.Clone(files), func(file *delta.File) bool { return !wanted.mayBeWithin(file.BoundsOf(column.Name)) }), err
}

// keyValues are those of one column, which holds either text or integers.
type keyValues struct {
	isText, hasNull bool
	// texts are cut to longestText bytes, and so are the bounds that they are held to.
	texts   []string
	numbers []int64
}

const longestText = 32

func cutText(text string) string { return text[:min(len(text), longestText)] }

func (v *keyValues) add(text []byte, isNull bool) {
	switch {
	case isNull:
		v.hasNull = true
	case v.isText:
		v.texts = append(v.texts, string(text[:min(len(text), longestText)]))
	default:
		// The column has taken it.
		number, _ := strconv.ParseInt(string(text), 10, 64)
		v.numbers = append(v.numbers, number)
	}
}

// mayBeWithin needs the values in order.
func (v *keyValues) mayBeWithin(bounds delta.Bounds) bool {
	if !bounds.AreKnown || v.hasNull && bounds.Nulls != 0 {
		return true
	}
	if v.isText {
		greatest := cutText(bounds.Greatest)
		first, _ := slices.BinarySearch(v.texts, cutText(bounds.Least))
		return first < len(v.texts) && (v.texts[first] <= greatest || strings.HasPrefix(v.texts[first], greatest))
	}
	least, leastErr := strconv.ParseInt(bounds.Least, 10, 64)
	greatest, greatestErr := strconv.ParseInt(bounds.Greatest, 10, 64)
	first, _ := slices.BinarySearch(v.numbers, least)
	return leastErr != nil || greatestErr != nil || first < len(v.numbers) && v.numbers[first] <= greatest
}

package rebuild

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/table"
)

// fetcher reads only the rows that the feed touches from a base in a database. The base is
// read-only, so the keys go into the queries as constants rather than into a temporary table.
type fetcher struct {
	base      *engine.Table
	plan      *equality.Plan
	matcher   *equality.Matcher
	converter *converter
	pairs     []equality.Pair
	// keys has each key as it is compared, and as a constant for each of its columns.
	keys  *spill.Buffer
	count int64
	// readsAll is set once a key cannot be looked up, or there are too many.
	readsAll   bool
	key, entry []byte
}

// keysPerQuery is within every engine's limits on a list, and on the depth of a condition.
const keysPerQuery = 500

func newFetcher(base *engine.Table, plan *equality.Plan, limits spill.Limits) *fetcher {
	f := &fetcher{
		base:      base,
		plan:      plan,
		matcher:   plan.NewMatcher(),
		converter: newConverter(plan),
		pairs:     plan.Pairs()[:len(plan.Shape.Schema.Key)],
		keys:      limits.NewBuffer(),
	}
	// A base that is a query would run again for each batch.
	f.readsAll = base.Name.Name == "" || slices.ContainsFunc(f.pairs, f.cannotLookUp)
	return f
}

// cannotLookUp reports whether the engine's = may miss a value of a key's column that the plan finds equal.
func (f *fetcher) cannotLookUp(pair equality.Pair) bool {
	column := &f.base.Columns[pair.Cells[equality.Old]]
	if pair.Lenient || column.Kind != pair.Kind {
		return true
	}
	switch column.Kind {
	case table.Integer, table.Text:
		return column.Mixed && column.Storage != source.Converted
	case table.Decimal, table.Date, table.UUID:
		return column.Mixed
	}
	return true
}

// add is an Options.OnKey.
func (f *fetcher) add(image []byte) error {
	const fewKeys = 5000
	f.count++
	if f.readsAll || f.count > max(fewKeys, f.base.Rows/20) {
		f.readsAll = true
		return nil
	}
	f.converter.Load(image)
	f.key = f.matcher.AppendKey(f.key[:0], equality.New, f.converter.image)
	f.entry = spill.AppendField(f.entry[:0], f.key)
	dialect := f.base.Session.Dialect()
	for _, pair := range f.pairs {
		kind, text, null, err := f.converter.typed(pair.Column)
		if err != nil {
			return nil //nolint:nilerr // the base cannot hold such a key, so it has no row to fetch
		}
		var constant []byte
		if pair.Kind == table.Text || kind == table.Text {
			constant = []byte(dialect.Text(string(text)))
		} else {
			constant, err = dialect.Traits().Script.AppendLiteral(nil, sqltext.Value{Kind: kind, Text: text})
		}
		// A column's character set may refuse to be compared with text that it cannot hold.
		f.readsAll = err != nil || null || len(text) == 0 || slices.ContainsFunc(text, func(b byte) bool { return b < ' ' || b > '~' })
		if f.readsAll {
			return nil
		}
		f.entry = spill.AppendField(f.entry, constant)
	}
	return f.keys.Add(f.entry)
}

// read is a source.Produce.
func (f *fetcher) read(ctx context.Context, emit func([]byte) error) error {
	row := f.plan.NewRecord(equality.Old)
	batch := map[string]bool{}
	var terms []string
	query := func() error {
		if len(terms) == 0 {
			return nil
		}
		condition := engine.Nest(terms, "(", " OR ", ")")
		if len(f.pairs) == 1 {
			condition = f.name(0) + " IN (" + strings.Join(terms, ", ") + ")"
		}
		defer clear(batch)
		terms = terms[:0]
		return f.base.Reader(condition)(ctx, func(raw []byte) error {
			// A collation may also find a row for the keys of another batch.
			row.Load(raw)
			f.key = f.matcher.AppendKey(f.key[:0], equality.Old, row)
			if !batch[string(f.key)] {
				return nil
			}
			return emit(raw)
		})
	}
	err := f.keys.Each(ctx, func(chunk []byte) (err error) {
		for len(chunk) > 0 && err == nil {
			var key []byte
			var term string
			key, chunk = spill.Field(chunk)
			term, chunk = f.cutTerm(chunk)
			batch[string(key)] = true
			terms = append(terms, term)
			if len(terms) == keysPerQuery {
				err = query()
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(query(), ctx.Err())
}

func (f *fetcher) name(part int) string { return f.base.Operand(f.pairs[part].Cells[equality.Old]).SQL }

// cutTerm decodes one key. It returns a constant for a key of one column, and otherwise a condition.
func (f *fetcher) cutTerm(data []byte) (term string, rest []byte) {
	var parts []string
	for i := range f.pairs {
		var constant []byte
		constant, data = spill.Field(data)
		if len(f.pairs) == 1 {
			return string(constant), data
		}
		parts = append(parts, f.name(i)+" = "+string(constant))
	}
	return strings.Join(parts, " AND "), data
}

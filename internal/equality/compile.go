package equality

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// compiler holds the validated options, by column index instead of by name.
type compiler struct {
	*Plan
	options      Options
	types        map[int]table.Kind
	tolerances   map[int]*value.Tolerance
	tolerance    *value.Tolerance
	secondDigits int
}

func (p *Plan) compileRules(options Options) (err error) {
	c := compiler{Plan: p, options: options}
	if err := c.checkOptions(); err != nil {
		return err
	}
	c.findDoubts()
	c.findAmounts()
	identity := p.Shape.Identity()
	p.identity = make([]rule, len(identity))
	for i, column := range identity {
		if p.identity[i], err = c.compile(column, true); err != nil {
			return err
		}
	}
	for i, column := range p.Shape.Schema.Columns {
		if p.Keyed() && !column.Added && !column.Removed && !column.Ignored && !slices.Contains(identity, i) {
			compiled, err := c.compile(i, false)
			if err != nil {
				return err
			}
			p.payload = append(p.payload, compiled)
			p.payloadCells = append(p.payloadCells, record.Pair{A: int32(compiled.cells[Old]), B: int32(compiled.cells[New])})
		}
	}
	p.detectInSample(Old)
	p.detectInSample(New)
	p.findShortcuts()
	p.Shape.Before.Style = p.styles(Old)
	p.Shape.After.Style = p.styles(New)
	p.Shape.Zone = options.Timezone
	p.Shape.StoreOptions = stream.StoreOptions{Trim: options.Trim, ZeroDatesAreNull: options.ZeroDatesAreNull, TimePrecision: options.TimePrecision, Types: c.types}
	return nil
}

// styles returns how each column's text is read on one side, to be stored or written out.
func (p *Plan) styles(side Side) func(column int) value.Style {
	rules := make([]*rule, len(p.Shape.Schema.Columns))
	for _, r := range p.rules() {
		rules[r.column] = r
	}
	return func(column int) value.Style {
		style := p.Tables[side].Style
		if rules[column] != nil {
			style = rules[column].sides[side].style()
		}
		style.PointIsAmbiguous = p.doubts[side] != noDoubt
		style.Amounts = p.amounts[column]
		return style
	}
}

// findShortcuts finds where equal bytes prove equal values.
func (p *Plan) findShortcuts() {
	older := p.Tables[Old].Layout
	newer := p.Tables[New].Layout
	p.SameBytesAreEqual = older.Delimiter == newer.Delimiter && older.Null == newer.Null
	for _, r := range p.rules() {
		p.SameBytesAreEqual = p.SameBytesAreEqual && r.cells[Old] == r.cells[New] && r.readsAlike(true)
	}
	for i := range p.identity {
		r := &p.identity[i]
		r.sameTextIsEqual = r.mode == asKind && !r.sides[Old].Mixed && r.readsAlike(true)
		r.integersAreCanonical = r.mode == asKind && r.kind == table.Integer && !r.sides[Old].Mixed && !r.sides[New].Mixed && r.amounts == nil
	}
	for i := range p.payload {
		if !p.payload[i].readsAlike(true) {
			p.alwaysCompared = append(p.alwaysCompared, int32(i))
		}
	}
	p.QuotesAreSpelling = p.quotesAreSpelling()
	p.findUnsplitRules()
}

func (p *Plan) rules() (all []*rule) {
	for _, rules := range [][]rule{p.identity, p.payload} {
		for i := range rules {
			all = append(all, &rules[i])
		}
	}
	return all
}

func (c *compiler) checkOptions() (err error) {
	if c.types, err = byIndex(c.Plan, "type", c.options.Types); err != nil {
		return err
	}
	if err := c.readTolerances(); err != nil {
		return err
	}
	c.secondDigits = allDigits
	if c.options.TimePrecision == 0 {
		return nil
	}
	for unit := time.Second; unit > 0; unit /= 10 {
		if unit == c.options.TimePrecision {
			c.secondDigits = value.SecondDigits(unit)
			return nil
		}
	}
	return fmt.Errorf("--time-precision %v is not a power of ten from 1ns to 1s; give s, ms, us or ns", c.options.TimePrecision)
}

func byIndex[T any](p *Plan, option string, byName map[string]T) (map[int]T, error) {
	names := slices.Sorted(maps.Keys(byName))
	indexes, err := p.findAll(option, names)
	found := map[int]T{}
	for i, index := range indexes {
		found[index] = byName[names[i]]
		if slices.Contains(indexes[:i], index) {
			return nil, &table.ColumnError{Option: option, Column: names[i], Reason: "is named twice; name it once"}
		}
	}
	return found, err
}

func (c *compiler) compile(column int, identity bool) (rule, error) {
	r := rule{
		column: column, cells: [2]int{c.Shape.Before.Cells[column], c.Shape.After.Cells[column]}, identity: identity,
		leniency:     leniency{trim: c.options.Trim, ignoreCase: c.options.IgnoreCase, normalize: c.options.Normalize},
		secondDigits: c.secondDigits, zone: c.options.Timezone, zeroDatesAreNull: c.options.ZeroDatesAreNull,
	}
	for i, t := range c.Tables {
		r.nullIsEmpty = r.nullIsEmpty || t.NullIsEmptyIn(r.cells[i])
		r.sides[i] = &side{Column: t.Columns[r.cells[i]]}
		if r.sides[i].Mixed || r.sides[i].Kind == table.Text {
			r.sides[i].addStyle(t.Style)
			r.sides[i].doubtsPoint = r.sides[i].MarkVaries || c.comparesInDoubt(Side(i), identity && c.Keyed())
		} else {
			r.sides[i].addStyle(value.Style{Decimal: value.DecimalPoint})
		}
	}
	if err := cmp.Or(c.chooseKind(&r), c.chooseTolerance(&r), c.checkZones(&r)); err != nil {
		return r, err
	}
	older := r.sides[Old]
	newer := r.sides[New]
	r.strict = r.declared || identity && c.Keyed()
	r.verbatim = r.mode == asText && !older.Mixed && !newer.Mixed && r.leniency == leniency{} && r.tolerance == nil
	if r.mode == asKind && r.kind == table.Float && (r.declared && older.Kind != newer.Kind || !r.isNative()) {
		r.floatBits = 64
		for _, s := range r.sides {
			if s.Kind == table.Float && s.Size == 32 {
				r.floatBits = 32
			}
		}
	}
	older.styledKinds = r.kindsRead(older, newer)
	newer.styledKinds = r.kindsRead(newer, older)
	c.prepareAmounts(&r)
	c.Shape.Schema.Columns[column].Kind = r.kind
	return r, nil
}

func (c *compiler) chooseKind(r *rule) error {
	older := r.sides[Old]
	newer := r.sides[New]
	tolerance, tolerant := c.tolerances[r.column]
	r.kind, r.declared = c.types[r.column]
	switch {
	case r.kind > table.Binary:
		return c.refuse("type", r, "is given a kind that does not exist; use one of package table's")
	case r.declared && (r.kind != table.JSON || !older.MeetsArray(&newer.Column)):
	case older.MeetsArray(&newer.Column):
		r.mode = asArray
		r.kind = min(older.Kind, newer.Kind)
		return nil
	case tolerant && older.isText() && newer.isText():
		r.kind = tolerance.Family
	case tolerant && older.isText() && newer.holds(tolerance.Family):
		r.kind = newer.Kind
	case tolerant && newer.isText() && older.holds(tolerance.Family):
		r.kind = older.Kind
	case older.isDynamic() && newer.isDynamic() && (older.Mixed || newer.Mixed):
		r.mode = byCell
		r.kind = cmp.Or(newer.Kind, older.Kind)
		if value.Family(older.Kind) == value.Family(newer.Kind) {
			r.kind = wider(older.Kind, newer.Kind)
		}
		return nil
	case older.isDynamic():
		r.kind = newer.Kind
	case newer.isDynamic():
		r.kind = older.Kind
	case older.holds(newer.Kind):
		r.kind = wider(older.Kind, newer.Kind)
	default:
		name := c.Shape.Schema.Columns[r.column].Name
		likely := max(older.Kind, newer.Kind)
		if likely == table.Binary {
			likely = cmp.Or(min(older.Kind, newer.Kind), likely)
		}
		return c.refuse("type", r, fmt.Sprintf("is %s; say how to compare it with --type %s or --type %s, or leave it out with --ignore",
			c.bothKinds(r), assignment(name, likely.String()), assignment(name, "text")))
	}
	if r.kind != table.Text {
		r.mode = asKind
	}
	return nil
}

// wider returns the kind that holds the values of two in one family.
func wider(a, b table.Kind) table.Kind {
	if a != b && max(a, b) == table.Float {
		return table.Decimal
	}
	return max(a, b)
}

func (c *compiler) checkZones(r *rule) error {
	if r.mode != asKind || value.Family(r.kind) != table.Timestamp {
		return nil
	}
	zoned := func(s *side) bool {
		return s.holds(r.kind) && s.Kind == table.Instant || !s.holds(r.kind) && r.kind == table.Instant
	}
	switch {
	case zoned(r.sides[Old]) != zoned(r.sides[New]) && r.zone == nil:
		return c.refuse("timezone", r, fmt.Sprintf("compares instants with times that have no zone (it is %s); "+
			"name their zone, as in --timezone UTC or --timezone Europe/Paris", c.bothKinds(r)))
	case r.isNative():
		r.zone = nil
	}
	return nil
}

// kindsRead returns the kinds that a column's text may be read as.
func (r *rule) kindsRead(own, other *side) []table.Kind {
	switch {
	case own.Kind != table.Text && !own.Mixed:
		return nil
	case r.mode == asKind:
		return []table.Kind{r.kind}
	case r.mode == byCell && other.Mixed && !r.identity && (!r.isMixedAlike() || value.Family(r.kind) == table.Timestamp):
		if other.Kind == table.Integer {
			return []table.Kind{table.Integer, table.Timestamp}
		}
		return []table.Kind{table.Decimal, table.Timestamp}
	case r.tolerance != nil:
		return []table.Kind{r.tolerance.Family}
	}
	return nil
}

func (c *compiler) bothKinds(r *rule) string {
	return fmt.Sprintf("%s in %s and %s in %s", r.sides[Old].Kind, c.Tables[Old].Name, r.sides[New].Kind, c.Tables[New].Name)
}

func (c *compiler) refuse(option string, r *rule, reason string) error {
	return &table.ColumnError{Option: option, Column: c.Shape.Schema.Columns[r.column].Name, Reason: reason}
}

//go:build unix

package enginetest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// drawnSchema is a source table s and a target table t, with the rows of each, all drawn from one seed.
type drawnSchema struct {
	random   *rand.Rand
	from, to *testEngine
	// isCreated is set if rowdrift makes the target, from the older rows. Otherwise they are in it from the start.
	isCreated bool
	// isHostile is set if the newer rows may be such as the target cannot take.
	isHostile bool
	// columns starts with the key's.
	columns      []*drawnColumn
	keys         int
	older, newer [][]sample
	options      syncing
	// excuses are the refusals that this schema and these rows justify.
	excuses []excuse
}

type drawnColumn struct {
	*family
	name           string
	source, target sqlType
	// isUnique and notNull are what the rows keep to, so that the target may have such a constraint.
	isUnique, notNull bool
	// refersToKey is set if each value is NULL or the key of a row.
	refersToKey bool
	// hasLookup is set if the target allows only the values of a list, and nullIsUnique if it allows one NULL.
	hasLookup, nullIsUnique bool
}

// excuse is a cause for a refusal, whose message must have one of the words.
type excuse struct {
	cause string
	words []string
}

func (s *drawnSchema) excuse(cause string, words ...string) {
	s.excuses = append(s.excuses, excuse{cause, words})
}

func (s *drawnSchema) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func pick[T any](s *drawnSchema, among ...T) T { return among[s.random.IntN(len(among))] }

func drawSchema(seed uint64) *drawnSchema {
	s := &drawnSchema{random: rand.New(rand.NewPCG(seed, 0))}
	s.to = pick(s, engines...)
	s.from = pick(s, append([]*testEngine{s.to, s.to}, engines...)...)
	s.isCreated = s.oneIn(3)
	s.isHostile = s.oneIn(4)
	s.options.MaxDeletes = "100%"
	if s.isCreated {
		s.options.Target.SCD = pick(s, 1, 1, 2)
		s.options.Target.HashColumn = pick(s, "", "", "digest")
		s.options.Target.Deletes = pick(s, rowdrift.DeletesApply, rowdrift.DeletesApply, rowdrift.DeletesFlag)
	}
	s.drawColumns()
	s.declareKinds()
	s.drawRows()
	s.excuseMisfits()
	return s
}

func (s *drawnSchema) drawColumns() {
	s.keys = pick(s, 1, 1, 1, 2, 3)
	keysMayBeNull := s.oneIn(5)
	for range s.keys {
		s.addColumn(true).notNull = !keysMayBeNull
	}
	for range s.random.IntN(6) {
		isUnique := s.oneIn(2)
		column := s.addColumn(isUnique)
		column.isUnique = isUnique
		column.notNull = s.oneIn(2)
	}
	if key := *s.columns[0]; s.keys == 1 && key.notNull && s.oneIn(3) {
		key.name = "boss"
		key.notNull = s.oneIn(4)
		key.refersToKey = true
		s.columns = append(s.columns, &key)
	}
	if s.oneIn(16) {
		s.widen()
	}
}

func (s *drawnSchema) addColumn(isIndexed bool) *drawnColumn {
	for {
		c := &drawnColumn{family: pick(s, families...)}
		sources := c.typesIn(s.from)
		targets := c.typesIn(s.to)
		if len(sources) == 0 || len(targets) == 0 && !s.isCreated || isIndexed && !c.isKey {
			continue
		}
		c.name = fmt.Sprintf(pick(s, "c%d_", "c%d_", "c%d_", "Größe %d_", "a'%d.b%%_"), len(s.columns))
		c.source = pick(s, sources...)
		switch {
		case s.isCreated:
			c.target = s.createdType(c)
		case slices.Contains(targets, c.source) && s.oneIn(2):
			c.target = c.source
		default:
			c.target = pick(s, targets...)
		}
		if isIndexed && (c.source.has("long") || !s.isCreated && c.target.has("long")) {
			continue
		}
		s.columns = append(s.columns, c)
		return c
	}
}

// declareKinds says how to compare a UUID with the text that MySQL keeps it in, as a user would have to.
func (s *drawnSchema) declareKinds() {
	s.options.Diff.Types = map[string]table.Kind{}
	for _, c := range s.columns {
		if c.family.name == "uuid" && !s.isCreated && (s.from == mySQL) != (s.to == mySQL) {
			s.options.Diff.Types[c.name] = table.UUID
		}
	}
}

// createdType has only what the column that rowdrift makes must hold.
func (s *drawnSchema) createdType(c *drawnColumn) sqlType {
	if holds, isLimited := c.created[s.to.letter()]; isLimited && s.from != s.to {
		return sqlType{holds: holds}
	}
	if c.family == texts && s.to.isMySQL() && len(s.columns) < s.keys {
		// The text columns of a key share 700 characters.
		return sqlType{holds: "free emoji blank twin nul pad"}
	}
	return sqlType{holds: everything}
}

// widen adds as many numbers or strings as a table of the user's could have in any engine.
func (s *drawnSchema) widen() {
	if s.oneIn(6) {
		small := sqlType{declared: "SMALLINT", holds: "sign 16"}
		for range 900 {
			s.columns = append(s.columns, &drawnColumn{family: integers, name: fmt.Sprintf("w%d_", len(s.columns)), source: small, target: small})
		}
		return
	}
	for range pick(s, 45, 90, 150) {
		c := &drawnColumn{family: texts, name: fmt.Sprintf("w%d_", len(s.columns))}
		wide := func(e *testEngine) sqlType {
			if e.isMySQL() {
				return sqlType{declared: "VARCHAR(64)", holds: "free emoji blank"}
			}
			return sqlType{declared: "VARCHAR(50)", holds: "free emoji blank"}
		}
		c.source = wide(s.from)
		c.target = wide(s.to)
		s.columns = append(s.columns, c)
	}
}

// drawRows makes the newer rows from the older: some go, some change and some come.
func (s *drawnSchema) drawRows() {
	for range s.random.IntN(8) {
		s.older = s.withRow(s.older, nil, false)
	}
	for _, row := range s.older {
		if !s.oneIn(5) {
			s.newer = s.withRow(s.newer, row, s.isHostile)
		}
	}
	for i, c := range s.columns {
		if c.isUnique && len(s.newer) > 1 && s.oneIn(3) {
			s.newer[0][i], s.newer[1][i] = s.newer[1][i], s.newer[0][i]
		}
	}
	for n := s.random.IntN(4); n > 0 && len(s.newer) < plainValues-1; n-- {
		s.newer = s.withRow(s.newer, nil, s.isHostile)
	}
	s.random.Shuffle(len(s.newer), func(i, j int) { s.newer[i], s.newer[j] = s.newer[j], s.newer[i] })
	if place := slices.IndexFunc(s.columns, func(c *drawnColumn) bool { return c.refersToKey }); place >= 0 {
		s.drawReferences(s.older, place)
		s.drawReferences(s.newer, place)
	}
}

// withRow adds a row with a new key, or the next version of a row. It adds none if it draws a key that is taken.
func (s *drawnSchema) withRow(rows [][]sample, before []sample, isHostile bool) [][]sample {
	row := make([]sample, len(s.columns))
	for i, c := range s.columns {
		values := c.valuesIn(c.source, c.target)
		if isHostile {
			values = c.valuesIn(c.source)
		}
		if c.isUnique {
			// An index on lower(c) would take twins for one value.
			values = slices.DeleteFunc(values, func(v sample) bool { return holdsValue(rows, i, v) || strings.Contains(v.needs, "twin") })
		}
		isTaken := before != nil && c.isUnique && holdsValue(rows, i, before[i])
		switch {
		case before != nil && (i < s.keys || s.oneIn(2) && !isTaken):
			row[i] = before[i]
		case !c.notNull && s.oneIn(5):
		case s.oneIn(2):
			row[i] = pick(s, values...)
		default:
			// The odd values come last, and would otherwise be rare.
			row[i] = pick(s, values[len(values)/2:]...)
		}
	}
	if s.rowWithKey(rows, row) != nil {
		return rows
	}
	return append(rows, row)
}

// drawReferences makes trees, in which a row may come before the one that it refers to.
func (s *drawnSchema) drawReferences(rows [][]sample, place int) {
	order := s.random.Perm(len(rows))
	for n, i := range order {
		rows[i][place] = sample{}
		if s.columns[place].notNull || !s.oneIn(4) {
			rows[i][place] = rows[pick(s, order[:n+1]...)][0]
		}
	}
}

func holdsValue(rows [][]sample, place int, value sample) bool {
	return slices.ContainsFunc(rows, func(row []sample) bool { return row[place] == value })
}

func (s *drawnSchema) rowWithKey(rows [][]sample, like []sample) []sample {
	for _, row := range rows {
		if slices.Equal(row[:s.keys], like[:s.keys]) {
			return row
		}
	}
	return nil
}

func (s *drawnSchema) excuseMisfits() {
	for _, row := range s.newer {
		for i, c := range s.columns {
			needs := row[i].needs
			if i < s.keys && strings.Contains(needs, "twin") && !c.target.has(needs) {
				s.excuse("keys that the target's collation takes for one", "collation")
			}
			if !c.target.has(strings.NewReplacer("twin", "", "pad", "").Replace(needs)) {
				s.excuse("a value that its column cannot hold", `column "`+c.name, "column '"+c.name, "`"+c.name+"`")
			}
		}
	}
}

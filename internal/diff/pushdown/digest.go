package pushdown

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
)

// digester writes row digests that both engines compute alike.
type digester struct {
	dialects [2]engine.Dialect
	hash     engine.Hash
	// salt is new in each run, so that rows cannot be made to collide, and a
	// collision by chance does not recur.
	salt string
}

// newDigester finds a hash that both engines compute as Go does, or fails with Unable.
func (c *Comparison) newDigester(ctx context.Context) (*digester, error) {
	d := &digester{dialects: [2]engine.Dialect{c.dialect(equality.Old), c.dialect(equality.New)}, salt: rand.Text()[:13]}
	for _, d.hash = range engine.Hashes {
		agreed := true
		for _, t := range c.tables {
			same, err := probe(ctx, t.Session, d.hash)
			if err != nil {
				return nil, t.Info().ErrorAt(0, err)
			}
			agreed = agreed && same
		}
		if agreed {
			return d, nil
		}
	}
	if agreed, err := d.agreeByJoiner(ctx, c.tables); err != nil || agreed {
		return d, err
	}
	return nil, Unable("the engines have no hash function in common that gives the expected digests")
}

// agreeByJoiner is for two servers of an engine that cannot hash UTF-8. They must
// give the same digests as each other, and different ones for different text.
func (d *digester) agreeByJoiner(ctx context.Context, tables [2]*engine.Table) (bool, error) {
	if d.joiner(equality.Old) == nil {
		return false, nil
	}
	seen := map[string]bool{"": true}
	for _, text := range []string{"e", "é", "東", "西", "😀", "😁"} {
		var digests [2]string
		for side, t := range tables {
			dialect := d.dialects[side]
			digest, err := t.Session.Try(ctx, "SELECT "+d.digest(equality.Side(side), []engine.Cell{{Canonical: dialect.Text(text), Nullness: "1"}})+dialect.Traits().Dual)
			if err != nil && !errors.Is(err, engine.ErrRefused) {
				return false, t.Info().ErrorAt(0, err)
			}
			digests[side] = digest
		}
		if digests[equality.Old] != digests[equality.New] || seen[digests[equality.Old]] {
			return false, nil
		}
		seen[digests[equality.Old]] = true
	}
	return true, nil
}

// joiner returns a side's RowJoiner, if it has one that the other side can reproduce.
func (d *digester) joiner(side equality.Side) engine.RowJoiner {
	joiner := d.dialects[side].Abilities().RowJoiner
	if d.dialects[side].Traits().Name != d.dialects[1-side].Traits().Name {
		return nil
	}
	return joiner
}

// probe compares an engine's digest with Go's, on cells with NULL, empty text and
// as much beyond ASCII as the database's character set has.
func probe(ctx context.Context, session engine.Session, hash engine.Hash) (same bool, err error) {
	dialect := session.Dialect()
	for _, text := range []string{"é😀", "é", "e"} {
		var cells []engine.Cell
		var joined []byte
		for _, cell := range []string{text, "", "1:-", "a'b "} {
			cells = append(cells, engine.Cell{Canonical: dialect.Text(cell), Nullness: "1"})
			joined = engine.AppendCell(joined, []byte(cell), false)
		}
		cells = append(cells, engine.Cell{Canonical: "NULLIF(" + dialect.Text("x") + ", " + dialect.Text("x") + ")", Nullness: "NULL"})
		joined = engine.AppendCell(joined, nil, true)
		got, err := session.Try(ctx, "SELECT "+dialect.Digest(hash, dialect.Concat(cells))+dialect.Traits().Dual)
		if !errors.Is(err, engine.ErrRefused) {
			return got == strconv.FormatInt(hash.Digest(joined), 10), err
		}
	}
	return false, nil
}

func (d *digester) salted(side equality.Side, cells []engine.Cell) []engine.Cell {
	return append([]engine.Cell{{Canonical: d.dialects[side].Text(d.salt), Nullness: "1"}}, cells...)
}

// digest returns the SQL for the digest of some cells.
func (d *digester) digest(side equality.Side, cells []engine.Cell) string {
	dialect := d.dialects[side]
	cells = d.salted(side, cells)
	if joiner := d.joiner(side); joiner != nil {
		return dialect.Digest(d.hash, joiner.JoinRow(cells, d.salt))
	}
	return dialect.Digest(d.hash, dialect.Concat(cells))
}

package sqlite

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/table"
)

func TestDiffersNeverCallsDifferentValuesEqual(t *testing.T) {
	for _, c := range []struct{ columns, values, want string }{
		{"a TEXT COLLATE NOCASE, b TEXT", "'a', 'A'", "1"},
		{"a TEXT COLLATE RTRIM, b TEXT", "'a', 'a '", "1"},
		{"a INTEGER, b TEXT", "7, '007'", "1"},
		{"a TEXT, b BLOB", "'A', x'41'", "1"},
		{"a TEXT, b TEXT", "NULL, ''", "1"},
		// The float is exactly 2^60, but its shortest form is 1152921504606847000.
		{"a INTEGER, b REAL", "1152921504606846976, 1152921504606846976.0", "1"},
		{"a TEXT, b TEXT", "NULL, NULL", "0"},
		{"a INTEGER, b REAL", "1, 1.0", "0"},
	} {
		s := openReader(t, newDatabase(t, "CREATE TABLE t ("+c.columns+"); INSERT INTO t VALUES ("+c.values+")"))
		described := describe(t, s)
		differs := dialect{}.Differs(described.Operand(0), described.Operand(1), table.Text)
		if got := answer(t, s, 1, "SELECT "+differs+" FROM t"); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.values, c.columns, got, c.want)
		}
	}
}

func TestDigestsAreThoseOfEveryEngine(t *testing.T) {
	const rows = 100
	s := openReader(t, newDatabase(t, fmt.Sprintf(`CREATE TABLE t (price DECIMAL, note TEXT, name TEXT);
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO t SELECT 1.50, NULL, 'é' FROM n`, rows)))
	described := describe(t, s)
	var d dialect
	var cells []engine.Cell
	for i, column := range described.Columns {
		operand := described.Operand(i)
		inAnotherEngine := &engine.Column{}
		cells = append(cells, engine.Cell{Canonical: d.Canonical(operand, inAnotherEngine, column.Kind), Nullness: operand.SQL})
	}
	for _, hash := range engine.Hashes {
		// So many digests overflow 64 bits.
		want := big.NewInt(hash.Digest([]byte("3:1.5-2:é")))
		want.Mul(want, big.NewInt(rows))
		want.Mod(want, big.NewInt(engine.SumModulus))
		if got := answer(t, s, 1, "SELECT "+d.Sum(d.Digest(hash, d.Concat(cells)))+" FROM t"); got != want.String() {
			t.Errorf("%s: got %s, want %s", hash, got, want)
		}
	}
}

func TestNamesAndTextStayText(t *testing.T) {
	const hostile = "a`b'c\"; DROP TABLE t; --"
	var d dialect
	s := openReader(t, newDatabase(t, "CREATE TABLE t ("+d.Quote(hostile)+"); INSERT INTO t VALUES ("+d.Text(hostile)+")"))
	if got := describe(t, s).Columns[0].Name; got != hostile {
		t.Errorf("got the name %q", got)
	}
	if got := answer(t, s, 1, "SELECT "+d.Quote(hostile)+" FROM t"); got != hostile {
		t.Errorf("got the text %q", got)
	}
}

//go:build unix

package enginetest_test

import (
	"testing"

	"github.com/rowdrift/rowdrift"
)

// The texts are all of up to four pieces that mean something to CSV or to COPY, and NULL.
func TestCopyKeepsEveryAwkwardText(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, `CREATE TABLE pieces AS SELECT unnest(ARRAY['', '"', ',', '\', 'N', '.', E'\n', E'\r', E'\t', NULL]) AS p`,
		"CREATE TABLE one AS SELECT DISTINCT a.p || b.p || c.p || d.p AS v FROM pieces a, pieces b, pieces c, pieces d",
		"CREATE TABLE three AS SELECT p AS a, v, p AS b FROM one, pieces WHERE length(v) < 3 OR v IS NULL")
	for name, key := range map[string][]string{"one": {"v"}, "three": {"a", "v"}} {
		if _, err := rowdrift.Sync(t.Context(), rowdrift.Address(db.url+"#"+name), db.url+"#t_"+name, syncing{Diff: rowdrift.DiffOptions{Key: key}}); err != nil {
			t.Fatal(err)
		}
		db.holds(t, "SELECT count(*) FROM ((TABLE "+name+" EXCEPT ALL TABLE t_"+name+") UNION ALL (TABLE t_"+name+" EXCEPT ALL TABLE "+name+")) differing", "0")
	}
}

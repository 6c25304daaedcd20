package pushdown

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
)

// joinSampleSQL returns a query for the percentage of the old rows that a join would send, judged by about a thousand
// of them. It returns "" unless that is cheap and worth knowing. The conditions are the join's.
func (c *Comparison) joinSampleSQL(dialect engine.Dialect, lists [2][]string, matches []string, isSuspect string) string {
	const sampledRows = 1000
	older := c.tables[equality.Old].Clone()
	newer := c.tables[equality.New]
	if !dialect.Traits().SamplesPages || older.Rows < minSampledRows || older.Name.Name == "" || !c.KeysIndexed() {
		return ""
	}
	older.From += fmt.Sprintf(" TABLESAMPLE SYSTEM (%.9f) REPEATABLE (0)", 100*sampledRows/float64(older.Rows))
	// LATERAL with LIMIT keeps the server to the index, where it might otherwise scan the new table.
	return fmt.Sprintf("SELECT 100 * COUNT(CASE WHEN %s THEN 1 END) / GREATEST(COUNT(*), 1)\nFROM (%s) o\nLEFT JOIN LATERAL (SELECT * FROM (%s) n WHERE %s LIMIT 1) n ON TRUE",
		isSuspect, older.Select(lists[equality.Old], ""), newer.Select(lists[equality.New], ""), strings.Join(matches, " AND "))
}

// checkJoinSample fails with errReadAll if so many rows differ that reading both tables is faster than joining them.
func (c *Comparison) checkJoinSample(ctx context.Context, session engine.Session, query string) error {
	// In the benchmark, both take equally long at about this percentage.
	const mostSuspect = 33
	percentage, err := session.Try(ctx, query)
	if errors.Is(err, engine.ErrRefused) {
		// Not every table can be sampled.
		return nil
	} else if err != nil {
		return c.tables[equality.Old].Info().ErrorAt(0, err)
	}
	if engine.Number(percentage) > mostSuspect {
		return errReadAll
	}
	return nil
}

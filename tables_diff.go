package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/table"
)

// DiffTablesOptions are the flags of "rowdrift diff" for every table of a schema.
type DiffTablesOptions struct {
	// Diff holds for each table. Its Key, Columns and Rename are refused. A column in
	// Ignore, Types or Tolerances counts in the tables that have it, and Resources bound the whole run.
	Diff DiffOptions
	// HTML, if set, gets a report with an overview and a section for each table.
	HTML io.Writer
	// Limit is the most rows of each table that the report draws on, or 0 for all.
	Limit int64
}

// Check fails for options that are wrong whatever the tables are.
func (o DiffTablesOptions) Check() error {
	if o.HTML == nil && (o.Diff.Sort || o.Diff.Unchanged || o.Limit != 0) {
		return errors.New("--sort, --unchanged and --limit are about rows, which with * only a report shows; add -o report.html, or leave them out")
	}
	return cmp.Or(o.Diff.checkForMany(), o.Diff.Check(), output.Options{Format: string(FormatHTML), Limit: o.Limit}.Check())
}

// DiffTables compares the tables of two schemas by name, several at once. Both
// addresses end in "#*" or "#schema.*".
//
// It returns a result for each table, by name. If some tables failed, the error
// joins theirs, and the other results hold. After any other error there are no results.
func DiffTables(ctx context.Context, older, newer string, options DiffTablesOptions) ([]TableResult, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	r, err := newSchemaRun(ctx, [2]string{older, newer}, [2]string{"old", "new"}, options.Diff)
	if err != nil {
		return nil, err
	}
	r.noteVirtual()
	var paired []int
	for i, pair := range r.pairs {
		switch {
		case pair.First.Name == "":
			r.results[i].Status = TableOnlyNew
		case pair.Second.Name == "":
			r.results[i].Status = TableOnlyOld
		default:
			paired = append(paired, i)
		}
	}
	var report *output.Report
	if options.HTML != nil {
		report = output.NewReport(len(r.pairs), options.Limit, options.Diff.Resources.TempDir)
		defer report.Close()
	}
	r.each(len(paired), len(paired), func(piece int) {
		stats, err := r.diff(ctx, paired[piece], report)
		r.record(paired[piece], Result{Stats: stats}, err)
	})
	if report != nil && ctx.Err() == nil {
		terms := options.Diff.equality().Terms()
		terms.AddWhere(options.Diff.Where)
		if err := report.Write(options.HTML, r.schemas[0].Name, r.schemas[1].Name, terms, overview(r.results)); err != nil {
			return nil, err
		}
	}
	return r.results, r.failures()
}

func (r *schemaRun) diff(ctx context.Context, place int, report *output.Report) (table.Stats, error) {
	pair := r.pairs[place]
	older := r.schemas[0].Address(pair.First.Name)
	newer := r.schemas[1].Address(pair.Second.Name)
	if r.schemas[0].IsParent(pair.First) && r.schemas[1].IsParent(pair.Second) {
		older = r.schemas[0].OwnRows(pair.First)
		newer = r.schemas[1].OwnRows(pair.Second)
	}
	changes, err := Diff(ctx, Address(older), Address(newer), r.optionsFor(place))
	if err != nil {
		return table.Stats{}, err
	}
	defer changes.Close()
	if report == nil {
		return changes.Stats()
	}
	return report.Add(ctx, place, pair.Name(), changes.stream)
}

func overview(results []TableResult) (lines []output.TableLine) {
	for _, result := range results {
		line := output.TableLine{Name: result.Name, Stats: result.Stats, Err: result.Err}
		line.OnlyIn = map[TableStatus]string{TableOnlyOld: "old", TableOnlyNew: "new"}[result.Status]
		lines = append(lines, line)
	}
	return lines
}

package output

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/sqltext"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// Options choose a format and shape it.
type Options struct {
	Format    string
	OldValues bool
	// Limit is the most rows to write, or 0 for all.
	Limit int64
	// Dialect and Table are the values of --dialect and --table. They default to the old table's.
	Dialect, Table string
	// Dialects are those that Dialect can name.
	Dialects sqltext.Dialects
	// Color and Width describe the terminal. Width is 0 where there is none.
	Color bool
	Width int
	// TempDir is where a format keeps rows until the comparison has ended.
	TempDir string
	// Notify receives hints about what the output leaves out.
	Notify func(string)
}

// Check fails for options that Write would refuse, whatever the tables.
func (o Options) Check() (err error) {
	switch {
	case !slices.Contains(Formats(), o.Format):
		return fmt.Errorf("unknown --format %q; %s", o.Format, display.Suggest(o.Format, Formats()))
	case o.Limit < 0:
		return fmt.Errorf("--limit %d is negative; give a number of rows, or 0 for all", o.Limit)
	case o.Dialect != "" && o.Format != "sql":
		return fmt.Errorf("--dialect means nothing to the format %s; add --format sql", o.Format)
	case o.Table != "" && o.Format != "sql" && o.Format != "debezium":
		return fmt.Errorf("--table means nothing to the format %s; add --format sql or --format debezium", o.Format)
	case o.Dialect != "":
		_, err = o.Dialects.Named(o.Dialect)
	}
	if err == nil && o.Table != "" {
		_, err = o.tableName(nil)
	}
	return err
}

func (o Options) dialect(older *stream.Side) (*sqltext.Dialect, error) {
	switch {
	case o.Dialect != "":
		return o.Dialects.Named(o.Dialect)
	case older.Dialect == nil:
		return nil, errors.New("the format sql needs to know the engine; add --dialect, with one of " + strings.Join(o.Dialects.Flags(), ", "))
	}
	return older.Dialect, nil
}

// tableName returns the parts of the name of the table that the changes are for.
// It returns none for a pipe or a query.
func (o Options) tableName(older *stream.Side) ([]string, error) {
	if o.Table != "" {
		parts, err := sqltext.SplitName(o.Table)
		if err != nil {
			return nil, fmt.Errorf("--table: %w", err)
		}
		return parts, nil
	}
	if older.Dialect != nil {
		return older.Table, nil
	}
	if _, sheet, found := strings.Cut(older.Name, ".xlsx#"); found {
		return []string{sheet}, nil
	}
	stem, _, isFile := strings.Cut(filepath.Base(older.Name), ".")
	if !isFile || stem == "" {
		return nil, nil
	}
	return []string{stem}, nil
}

package open

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/cluster"
	"github.com/rowdrift/rowdrift/internal/target/database"
	"github.com/rowdrift/rowdrift/internal/target/file"
)

// Target opens and locks a table for writing. It need not exist, and must be closed.
func Target(ctx context.Context, request Request, dryRun bool) (target.Target, error) {
	if !request.InDatabase() {
		return fileTarget(ctx, request)
	}
	registered, at, info, err := request.locateTable()
	if err != nil {
		return nil, err
	}
	if registered.ConnectMerger != nil {
		return openedTarget(cluster.Open(ctx, registered, at, request.Where, info))
	}
	var locked *database.Target
	err = at.Wait.Retry(ctx, func() (err error) {
		locked, err = database.OpenTable(ctx, registered, database.Location{At: at, Info: info, Where: request.Where}, dryRun)
		return err
	})
	return openedTarget(locked, err)
}

// TiedTarget locks tables of one database, which foreign keys tie, for one transaction. Its error is a *target.TableError.
func TiedTarget(ctx context.Context, requests []Request, keys []engine.ForeignKey, dryRun bool) (target.Target, error) {
	tied := database.Request{Keys: keys, DryRun: dryRun}
	for i, request := range requests {
		registered, at, info, err := request.locateTable()
		if err != nil {
			return nil, &target.TableError{Index: i, Err: err}
		}
		tied.Engine = registered
		tied.Tables = append(tied.Tables, database.Location{At: at, Info: info, Where: request.Where})
	}
	return openedTarget(database.Open(ctx, tied))
}

// openedTarget keeps a nil pointer from passing for a target.
func openedTarget[T target.Target](t T, err error) (target.Target, error) {
	if err != nil {
		return nil, err
	}
	return t, nil
}

func fileTarget(ctx context.Context, request Request) (target.Target, error) {
	at, err := address.ParseFile(request.Address, request.Files)
	info := source.Info{Name: at.Path, Side: request.Side, Location: at.Location()}
	if err == nil && (at.Path == address.Stdin || formats[at.Format] != delimited) {
		err = errors.New("a target is a table in a database, as in warehouse.db#customers, or a file named .csv or .tsv")
	}
	if err == nil && (at.NoHeader || at.SkipRows != nil && *at.SkipRows > 0) {
		err = errors.New("a target must start with its header; give --no-header and --skip-rows to the source alone, as in 'source.csv?no-header'")
	}
	if err == nil {
		info.Style, err = at.Style()
	}
	if err == nil {
		err = textfile.CheckEncoding(at.Encoding)
	}
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	limit := request.Wait
	limit.Place = placeOf(info)
	return openedTarget(file.Open(ctx, at, limit, info, func() (source.Table, error) { return fileTable(ctx, request, true) }))
}

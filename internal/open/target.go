package open

import (
	"context"
	"errors"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/cluster"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Target opens and locks a table for writing. It need not exist, and must be closed.
func Target(ctx context.Context, request Request, dryRun bool) (write.Target, error) {
	if request.InDatabase() {
		registered, database, info, err := request.engine()
		if err != nil {
			return nil, err
		}
		if registered.ConnectMerger != nil {
			return cluster.Open(ctx, registered, database, request.Where, info)
		}
		var target write.Target
		err = database.Wait.Retry(ctx, func() (err error) {
			target, err = write.OpenDatabase(ctx, registered, database, request.Where, info, dryRun)
			return err
		})
		return target, err
	}
	file, err := address.ParseFile(request.Address, request.Files)
	info := source.Info{Name: file.Path, Side: request.Side, Location: file.Location()}
	if err == nil && (file.Path == address.Stdin || formats[file.Format] != delimited) {
		err = errors.New("a target is a table in a database, as in warehouse.db#customers, or a file named .csv or .tsv")
	}
	if err == nil && (file.NoHeader || file.SkipRows != nil && *file.SkipRows > 0) {
		err = errors.New("a target must start with its header; give --no-header and --skip-rows to the source alone, as in 'source.csv?no-header'")
	}
	if err == nil {
		info.Style, err = file.Style()
	}
	if err == nil {
		err = textfile.CheckEncoding(file.Encoding)
	}
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	request.isTarget = true
	limit := request.Wait
	limit.Place = placeOf(info)
	return write.OpenFile(ctx, file, limit, info, func() (source.Table, error) { return Table(ctx, request) })
}

// Tied locks targets of one database for one transaction, as write.OpenTied does.
func Tied(ctx context.Context, requests []Request, keys []engine.ForeignKey, dryRun bool) (_ *write.Tied, culprit int, err error) {
	var registered engine.Engine
	places := make([]write.Place, len(requests))
	for i, request := range requests {
		if registered, places[i].At, places[i].Info, err = request.engine(); err != nil {
			return nil, i, err
		}
	}
	return write.OpenTied(ctx, registered, places, keys, requests[0].Where, dryRun)
}

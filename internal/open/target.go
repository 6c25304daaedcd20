package open

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/target"
	"github.com/rowdrift/rowdrift/internal/target/cluster"
	"github.com/rowdrift/rowdrift/internal/target/database"
	"github.com/rowdrift/rowdrift/internal/target/file"
)

// Target opens and locks a table for writing. It need not exist, and must be closed.
func Target(ctx context.Context, request Request, dryRun bool) (target.Target, error) {
	if request.inCatalog() || request.namesMetadata() {
		return nil, request.refuseIceberg()
	}
	if request.IsLake() {
		return openedTarget(lakeTarget(ctx, request))
	}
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

// Group is tables of one database that are written in one transaction.
type Group struct {
	Tables []Request
	// Keys are the foreign keys that tie them.
	Keys   []engine.ForeignKey
	DryRun bool
	// RunLock, if it has an address, names the lock that is taken in place of each table's.
	RunLock Request
	Options database.Options
}

// Targets locks a group. Its error is a *target.TableError if one of the tables is at fault.
func Targets(ctx context.Context, group Group) (*database.Target, error) {
	all := database.Request{Keys: group.Keys, DryRun: group.DryRun, Options: group.Options}
	for i, request := range group.Tables {
		location, err := request.locateTarget(&all.Engine)
		if err != nil {
			return nil, &target.TableError{Index: i, Err: err}
		}
		all.Tables = append(all.Tables, location)
	}
	if group.RunLock.Address != "" {
		location, err := group.RunLock.locateTarget(&all.Engine)
		if err != nil {
			return nil, err
		}
		// Users know the lock by its database.
		location.Info.Name, _, _ = strings.Cut(location.Info.Name, "#")
		location.At.Wait.Place = placeOf(location.Info)
		all.RunLock = &location
	}
	return database.Open(ctx, all)
}

// TiedTarget is Targets for tables that foreign keys tie.
func TiedTarget(ctx context.Context, requests []Request, keys []engine.ForeignKey, dryRun bool) (target.Target, error) {
	return openedTarget(Targets(ctx, Group{Tables: requests, Keys: keys, DryRun: dryRun}))
}

// HasTransactions reports whether the request is for a target that Targets can open.
func (r Request) HasTransactions() bool {
	registered, _, _, err := r.locate()
	return r.InDatabase() && err == nil && registered.ConnectWriter != nil
}

// TakesDefinitions reports whether sync --ddl can write to the request's target. It leaves a bad address to be reported when that is opened.
func (r Request) TakesDefinitions() bool {
	registered, _, _, err := r.locate()
	return r.InDatabase() && (err != nil || registered.DefinesTables)
}

// locateTarget also sets the table's engine.
func (r Request) locateTarget(registered *engine.Engine) (location database.Location, err error) {
	location.Where = r.Where
	*registered, location.At, location.Info, err = r.locateTable()
	return location, err
}

// openedTarget keeps a nil pointer from passing for a target.
func openedTarget[T target.Target](t T, err error) (target.Target, error) {
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (f format) canBeTarget() bool { return f == delimited || f == parquetFile }

func fileTarget(ctx context.Context, request Request) (target.Target, error) {
	request.Files = file.OwnOptions(request.Files)
	at, err := address.ParseFile(request.Address, request.Files)
	info := source.Info{Name: at.Path, Side: request.Side, Location: at.Location()}
	if err == nil && at.Web != nil {
		err = errWebTarget
	}
	if err == nil {
		err = checkFileTarget(at)
	}
	if err == nil && (at.Path == address.Stdin || !formats[at.Format].canBeTarget()) {
		err = errors.New("a target is a table in a database, as in warehouse.db#customers, or a file named .csv, .tsv or .parquet")
	}
	if err == nil && at.Part != "" {
		err = fmt.Errorf("a CSV or Parquet file holds only one table; leave out #%s", at.Part)
	}
	if err == nil && formats[at.Format] == delimited {
		err = file.CheckForm(at.FileOptions)
	}
	if err == nil && formats[at.Format] == parquetFile && !request.isRemote() {
		err = folder.CheckStandsAlone(ctx, storage.Local{}, filepath.ToSlash(at.Path))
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
	request.Wait.Place = placeOf(info)
	var place file.Place
	if request.isRemote() {
		place, err = request.placeInBucket(ctx, at)
	} else {
		place, err = file.OnDisk(ctx, at.Path, request.Wait)
	}
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	return openedTarget(file.Open(ctx, at, place, info, func() (source.Table, error) { return fileTable(ctx, request, true) }))
}

package open

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/target/lake"
)

// IsLake reports whether a table is meant as a Delta table. In a bucket that goes by its name alone, which saves a listing.
func (r Request) IsLake() bool {
	at, _ := address.ParseFile(r.Address, r.Files) // opening it reports a bad option
	switch {
	case r.InDatabase() || r.Reader != nil || r.Memory != nil:
		return false
	case at.HasFormat || at.PartitionBy != nil:
		return at.NamesDelta()
	case address.IsBucket(at.Path):
		return formats[at.Format] == unknown
	}
	_, err := os.Stat(filepath.Join(at.Path, "_delta_log"))
	return err == nil
}

func lakeTarget(ctx context.Context, request Request) (*lake.Target, error) {
	at, err := address.ParseFile(request.Address, address.FileOptions{})
	info := source.Info{Name: at.Path, Side: request.Side, Location: at.Location()}
	switch {
	case err != nil:
	case at.Snapshot != address.Snapshot{}:
		err = errors.New("only the latest version of a Delta table can be written; leave out version and timestamp")
	case address.Scheme(at.Path) == address.Google:
		err = errors.New("gs:// holds no Delta target, since its S3 endpoint is not known to keep two commits apart; name one on a disk, or with s3:// or az://")
	case at.Part != "":
		err = fmt.Errorf("a Delta table is only one table; leave out #%s", at.Part)
	case at.Path == "" || at.Path == address.Stdin || strings.Contains(at.Path, "*") || at.HasFormat && at.Format != address.Delta:
		err = errors.New("a Delta table is one folder; name it as in 'lake/customers?format=delta'")
	}
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	request.Wait.Place = placeOf(info)
	connect := func(ctx context.Context) (storage.Store, string, error) { return request.storeAt(ctx, at.Path) }
	t, err := lake.Open(ctx, lake.Request{Connect: connect, At: at, Info: info, Limits: request.Limits, Notify: request.Notify, Kept: request.Lake})
	if err == nil && !t.Exists && !at.HasFormat && !t.WasBegun() {
		return nil, info.ErrorAt(0, errors.New("it is no Delta table, and its name tells no format; add ?format=delta to create one, or name a file as .csv or .parquet"))
	}
	return t, err
}

// lakeEntries is States for a Delta table.
func lakeEntries(ctx context.Context, request Request) ([]state.Entry, error) {
	t, err := lakeTarget(ctx, request)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	entry, found, err := t.Entry(ctx)
	if err == nil && !found {
		err = errors.New("no run into it is on record; check the address")
	}
	if err != nil {
		return nil, t.Info.ErrorAt(0, err)
	}
	return []state.Entry{entry}, nil
}

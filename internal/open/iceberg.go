package open

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/format/iceberg"
	"github.com/rowdrift/rowdrift/internal/format/iceberg/rest"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/s3"
)

var (
	errNoIceberg = errors.New("snapshot and format=iceberg are for an Iceberg table, and this is none; " +
		"name its metadata file, as in orders/metadata/v3.metadata.json, or leave them out")
	errIcebergUse = errors.New("an Iceberg table can only be read as one table, by diff or show or as the source of sync; " +
		"for anything else, name it through Trino, as in trino://host/iceberg#schema.table")
)

// inCatalog reports whether the request is for a table in an Iceberg REST catalog.
func (r Request) inCatalog() bool {
	return r.Reader == nil && r.Memory == nil && address.Scheme(r.Address) == address.Iceberg
}

// namesMetadata reports whether the request, unless it is for a folder, is for the metadata file of an Iceberg table.
func (r Request) namesMetadata() bool {
	at, _ := address.ParseFile(r.Address, r.Files)
	if r.Reader != nil || r.Memory != nil || at.Path == address.Stdin {
		return false
	}
	if at.HasFormat {
		return at.Format == address.Iceberg
	}
	return iceberg.IsMetadataFile(filepath.ToSlash(at.Path)) || at.Snapshot.Name != "" && at.Format == "json"
}

// refuseIceberg is the error for any use of an Iceberg table but reading it.
func (r Request) refuseIceberg() error {
	info := source.Info{Name: NameOf(r.Address), Side: r.Side}
	return info.ErrorAt(0, errIcebergUse)
}

func (r Request) icebergOptions(snapshot address.Snapshot, stores *icebergStores) iceberg.Options {
	limits := r.Limits
	limits.Encrypts = limits.Encrypts || r.Private != nil
	return iceberg.Options{Snapshot: snapshot, Stores: stores.at, Limits: limits, Sample: r.needsSample()}
}

// metadataTable opens the Iceberg table that has a metadata file, which is the request's own if the location is empty.
func metadataTable(ctx context.Context, request Request, location string) (source.Table, error) {
	at, info, err := request.describeFile()
	switch {
	case err != nil:
		return nil, err
	case at.Part != "":
		return nil, info.ErrorAt(0, fmt.Errorf("an Iceberg table is only one table; leave out #%s", at.Part))
	case at.Web != nil:
		return nil, info.ErrorAt(0, errors.New("an Iceberg table cannot be read by https://; name it in its bucket, with s3://, az:// or gs://"))
	}
	full := address.File{Path: cmp.Or(location, at.Path)}.Location()
	t, err := iceberg.ReadFile(ctx, info, full, request.icebergOptions(at.Snapshot, &icebergStores{request: request}))
	return opened(t, request.Private.HideInError(err))
}

// metadataIn returns the location of the current metadata file if the selection is an Iceberg table's folder, or else "".
func metadataIn(ctx context.Context, selection folder.Selection, at address.File) (string, error) {
	var name string
	var err error
	if selection.Pattern == "" && (at.Format == "" || at.Format == address.Iceberg) {
		name, err = iceberg.FindMetadata(ctx, selection.Store, selection.Root)
	}
	switch {
	case err != nil:
		return "", err
	case name != "":
		return selection.Store.URL(name), nil
	case at.NamesIceberg():
		return "", errNoIceberg
	}
	return "", nil
}

func catalogTable(ctx context.Context, request Request) (source.Table, error) {
	at, err := rest.Parse(request.Address)
	info := source.Info{Name: at.Name, Side: request.Side, Location: at.Location(), Choice: request.choice()}
	if err == nil {
		info.Style, err = request.Files.Style()
	}
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	loaded, err := rest.Load(ctx, at, request.Wait)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	options := request.icebergOptions(at.Snapshot, &icebergStores{request: request, loaded: loaded})
	t, err := iceberg.Read(ctx, info, iceberg.Catalog{Location: at.Catalog(), IsLocal: at.IsLocal()}, loaded.Metadata, options)
	return opened(t, request.Private.HideInError(err))
}

// icebergStores connects once to each bucket that a table has files in.
type icebergStores struct {
	request Request
	// loaded is set for a table of a catalog, which may give out keys.
	loaded *rest.Table

	mutex     sync.Mutex
	connected map[bucketAccess]storage.Store
}

type bucketAccess struct {
	scheme, bucket string
	grant          s3.Grant
}

func (s *icebergStores) at(ctx context.Context, location string) (store storage.Store, name string, err error) {
	if !address.IsBucket(location) {
		return s.request.storeAt(ctx, location)
	}
	bucket, name := address.File{Path: location}.Bucket()
	access := bucketAccess{scheme: address.Scheme(location), bucket: bucket, grant: s.grantFor(location)}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	store = s.connected[access]
	if store != nil {
		return store, name, nil
	}
	if access.grant.KeyID != "" {
		store, err = s3.ConnectGranted(bucket, access.grant, s.request.Wait)
	} else {
		store, _, err = s.request.storeAt(ctx, location)
	}
	if err != nil {
		return nil, "", err
	}
	if s.connected == nil {
		s.connected = map[bucketAccess]storage.Store{}
	}
	s.connected[access] = store
	return store, name, nil
}

func (s *icebergStores) grantFor(location string) s3.Grant {
	if s.loaded == nil || address.Scheme(location) != address.S3 {
		return s3.Grant{}
	}
	settings := s.loaded.StorageSettings(location)
	return s3.Grant{
		KeyID: settings["s3.access-key-id"], Secret: settings["s3.secret-access-key"], Token: settings["s3.session-token"],
		Region: cmp.Or(settings["client.region"], settings["s3.region"]), Endpoint: settings["s3.endpoint"],
	}
}

package open

import (
	"context"
	"errors"
	"path"
	"path/filepath"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/azure"
	"github.com/rowdrift/rowdrift/internal/storage/remote"
	"github.com/rowdrift/rowdrift/internal/storage/s3"
)

// storeAt returns the store of a local path or of a URL in a bucket, and the name in it. The location has no options,
// like the Path of an address.File. Only a bucket looks for credentials, and each call does so anew.
func (r Request) storeAt(ctx context.Context, location string) (_ storage.Store, name string, err error) {
	if address.Scheme(location) == "" {
		return storage.Local{}, path.Clean(filepath.ToSlash(location)), nil
	}
	bucket, name := address.File{Path: location}.Bucket()
	var store *remote.Store
	switch address.Scheme(location) {
	case address.S3:
		store, err = s3.Connect(ctx, bucket, r.Wait)
	case address.Google:
		store, err = s3.ConnectGoogle(bucket, r.Wait)
	case address.Azure:
		store, err = azure.Connect(ctx, bucket, r.Wait)
	default:
		err = errors.New("files can be listed and written only on a disk or in a bucket; name a path, or a URL with s3://, az:// or gs://")
	}
	if err != nil {
		return nil, "", err
	}
	return store, name, nil
}

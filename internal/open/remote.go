package open

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/format/folder"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/storage/web"
	"github.com/rowdrift/rowdrift/internal/target/file"
)

// remoteFiles is what an address on a network stands for: one object, or else a selection.
type remoteFiles struct {
	store     storage.Opener
	object    storage.Object
	selection *folder.Selection
}

// isRemote reports whether the request is for something in a bucket or on a web server.
func (r Request) isRemote() bool {
	return r.Reader == nil && r.Memory == nil && address.IsRemote(r.Address)
}

// withRemote asks the server what the address stands for. It leaves any other request as it is.
func (r Request) withRemote(ctx context.Context) (Request, error) {
	if !r.isRemote() || r.remote != nil {
		return r, nil
	}
	at, info, err := r.describeFile()
	if err != nil {
		return r, err
	}
	switch {
	case address.NamesDatabaseFile(at.Path) && !at.HasFormat:
		err = errors.New("a SQLite database must be on a disk; download it, and name the copy")
	case at.Web != nil:
		r.remote, err = r.findOnWeb(ctx, at)
	default:
		r.remote, err = r.findInBucket(ctx, at.Path)
	}
	if err != nil {
		return r, info.ErrorAt(0, err)
	}
	return r, nil
}

func (r Request) findOnWeb(ctx context.Context, at address.File) (*remoteFiles, error) {
	if at.NamesDelta() {
		return nil, errors.New("a table of many files cannot be listed by https://; name it in its bucket, with s3://, az:// or gs://")
	}
	if option := at.OptionInQuery(); option != "" && r.Notify != nil {
		r.Notify(fmt.Sprintf("%s: %s in its query goes to the server; if it is meant for rowdrift, put it after a #, as in URL#?%[2]s=…", at.Path, option))
	}
	store, object, err := web.Find(ctx, at.Web, r.Wait)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the server has no such file (404 Not Found); check the URL")
	}
	return &remoteFiles{store: store, object: object}, err
}

// findInBucket prefers an object with the literal name to a folder, and that to a pattern.
func (r Request) findInBucket(ctx context.Context, location string) (*remoteFiles, error) {
	store, name, err := r.storeAt(ctx, location)
	if err != nil {
		return nil, err
	}
	var object storage.Object
	statErr := fs.ErrNotExist
	if !strings.HasSuffix(location, "/") {
		object, statErr = store.Stat(ctx, name)
	}
	// An empty object may only mark a folder.
	if statErr == nil && object.Size > 0 {
		return &remoteFiles{store: store, object: object}, nil
	}
	if statErr != nil && !storage.MayBeMissing(statErr) {
		return nil, statErr
	}
	_, listErr := store.List(ctx, name)
	switch {
	case listErr == nil && name != path.Clean(name):
		return nil, errOddKey
	case listErr == nil:
		return &remoteFiles{selection: &folder.Selection{Store: store, Root: name}}, nil
	case !storage.MayBeMissing(listErr):
		return nil, listErr
	case statErr == nil:
		return &remoteFiles{store: store, object: object}, nil
	case folder.IsGlob(name):
		return &remoteFiles{selection: new(folder.Glob(store, name).Settle(ctx))}, nil
	case errors.Is(listErr, fs.ErrPermission):
		return nil, listErr
	case errors.Is(statErr, fs.ErrPermission):
		return nil, statErr
	}
	return nil, errors.New("the bucket has no file and no folder of this name; check the path")
}

// errOddKey is for a name that some stores take as it is, and others for that of another file.
var errOddKey = &storage.Failure{Message: "its path has //, /./ or /../", Remedy: "write it without them"}

// holdsInBucket is Holds, without a request: it takes the address for a folder or a pattern.
func (r Request) holdsInBucket(file string) bool {
	at, _ := address.ParseFile(r.Address, r.Files)
	_, name := at.Bucket()
	_, inner := address.File{Path: file}.Bucket()
	holds := func(selection folder.Selection) bool {
		relative, isBelow := strings.CutPrefix(inner, path.Clean(selection.Root)+"/")
		return isBelow && selection.Holds(relative)
	}
	isSameCloud := address.IsBucket(file) && address.Scheme(file) == address.Scheme(at.Path)
	return isSameCloud && (holds(folder.Selection{Root: name}) || folder.IsGlob(name) && holds(folder.Glob(nil, name)))
}

var errWebTarget = errors.New("https:// can only be read; name a file on a disk, or in a bucket with s3://, az:// or gs://")

// objectToWrite returns the store and the name for one file in a bucket. It fails early for a bucket that is missing.
func (r Request) objectToWrite(ctx context.Context, location string) (_ storage.Store, name string, err error) {
	store, name, err := r.storeAt(ctx, location)
	if err != nil {
		return nil, "", err
	}
	if name != path.Clean(name) {
		return nil, "", errOddKey
	}
	listing, err := store.List(ctx, name)
	if err != nil && !storage.MayBeMissing(err) {
		return nil, "", err
	}
	if len(listing.Objects) > 0 || len(listing.Folders) > 0 || strings.HasSuffix(location, "/") || !strings.Contains(name, "/") {
		return nil, "", &storage.Failure{Message: "it is a folder", Remedy: "name a file"}
	}
	return store, name, nil
}

// CreateObject starts a file in a bucket, compressed if its name says so. It replaces any that has the request's address.
func CreateObject(ctx context.Context, request Request) (storage.Upload, error) {
	at, err := address.ParseFile(request.Address, address.FileOptions{})
	if err != nil {
		return nil, err
	}
	store, name, err := request.objectToWrite(ctx, at.Path)
	if err != nil {
		return nil, err
	}
	upload, err := store.Create(ctx, name, storage.Condition{})
	if err != nil {
		return nil, err
	}
	return storage.Compressed(upload, name), nil
}

// placeInBucket returns the place of a target, and pins the request to the version that is there.
func (r *Request) placeInBucket(ctx context.Context, at address.File) (file.Place, error) {
	store, name, err := r.objectToWrite(ctx, at.Path)
	if err == nil && formats[at.Format] == parquetFile {
		err = folder.CheckStandsAlone(ctx, store, name)
	}
	if err != nil {
		return nil, err
	}
	object, err := store.Stat(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file.InBucket(store, name, ""), nil
	case err != nil:
		return nil, err
	case object.Version == "":
		return nil, storage.ErrIgnoresConditions
	}
	r.remote = &remoteFiles{store: store, object: object}
	return file.InBucket(store, name, object.Version), nil
}

// ReadRemote returns at most limit bytes of one file on a network. Its errors name the file.
func ReadRemote(ctx context.Context, location, side string, limit int64) ([]byte, error) {
	request, err := Request{Address: location, Side: side}.withRemote(ctx)
	if err != nil {
		return nil, err
	}
	info := source.Info{Name: NameOf(location), Side: side}
	if request.remote.selection != nil {
		return nil, info.ErrorAt(0, errNotOneFile)
	}
	stream, err := request.remote.store.Stream(ctx, request.remote.object)
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	defer stream.Close() //nolint:errcheck // it was only read
	content, err := io.ReadAll(io.LimitReader(stream, limit))
	if err != nil {
		return nil, info.ErrorAt(0, err)
	}
	return content, nil
}

var errNotOneFile = errors.New("it is a folder or a pattern; name one file")

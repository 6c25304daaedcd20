package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// Stores returns the store of a local path or of a URL with s3://, az:// or gs://, and the name in it. It is called
// for each file, also for several at once.
type Stores func(ctx context.Context, location string) (_ storage.Store, name string, _ error)

// paths finds the files that a table's metadata names. Those names are absolute, and are not encoded as URLs are: a
// folder named city=a%25b has that name on the disk.
type paths struct {
	stores Stores
	// allowsDisk is off for a table on another machine, which must not have the files of this one read.
	allowsDisk bool
	// If to is set, what the metadata has below from is read from there.
	from, to string
}

// bucketSchemes has rowdrift's scheme for each of Hadoop's.
var bucketSchemes = map[string]string{
	"s3": address.S3, "s3a": address.S3, "s3n": address.S3, "gs": address.Google, "gcs": address.Google,
	"abfs": address.Azure, "abfss": address.Azure, "wasb": address.Azure, "wasbs": address.Azure,
}

// standard gives the several ways to write one place the same form.
func standard(location string) string {
	scheme, rest, hasScheme := strings.Cut(location, "://")
	switch {
	case strings.HasPrefix(location, "file:"):
		return diskPath(location[len("file:"):])
	case hasScheme && bucketSchemes[scheme] != "" && bucketSchemes[scheme] != address.Azure:
		return bucketSchemes[scheme] + "://" + rest
	}
	return location
}

func diskPath(name string) string {
	name = strings.TrimPrefix(name, "//")
	if withDrive := strings.TrimPrefix(name, "/"); filepath.VolumeName(withDrive) != "" {
		return withDrive
	}
	return name
}

// follow has a table that was copied or moved read where it is now. Otherwise a copy would pass for whole, and equal to
// its original, whatever had become of its own files.
func (p *paths) follow(m *metadata, metadataFile string) {
	folder, _ := path.Split(metadataFile)
	root, isInTable := strings.CutSuffix(folder, "/"+metadataFolder+"/")
	location := strings.TrimRight(standard(m.Location), "/")
	custom := strings.TrimRight(standard(m.Properties["write.metadata.path"]), "/")
	if isInTable && location != "" && (custom == "" || custom == location+"/"+metadataFolder) {
		p.from = location + "/"
		p.to = strings.TrimRight(root, "/") + "/"
	}
}

// resolve returns where a path of the metadata is read. That is safe to show.
func (p *paths) resolve(written string) (string, error) {
	location := standard(written)
	if below, found := strings.CutPrefix(location, p.from); found && p.to != "" {
		return p.to + below, nil
	}
	scheme, _, hasScheme := strings.Cut(location, ":/")
	isOnDisk := path.IsAbs(location) || filepath.IsAbs(location)
	switch {
	case isOnDisk && !p.allowsDisk:
		return "", errors.New("it is on another machine, and names files on a local disk; read it on that machine, by its metadata file")
	case hasLogin(location):
		return "", errors.New("it names a file by a URL with keys in it, which is not implemented; read the table through Trino")
	case isOnDisk || bucketSchemes[address.Scheme(location)] != "":
		return location, nil
	case hasScheme:
		// The rest of the URL may hold a secret.
		return "", notImplemented(fmt.Sprintf("a file in another store (%s:)", scheme))
	}
	return "", fmt.Errorf("it has the relative path %q, which is not in the table's folder; name the metadata file in that folder", location)
}

// hasLogin recognises the s3://key:secret@bucket of old versions of Hadoop.
func hasLogin(location string) bool {
	_, rest, _ := strings.Cut(location, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return bucketSchemes[address.Scheme(location)] != "" && strings.Contains(authority, ":")
}

// find returns the object at a path of the metadata.
func (p *paths) find(ctx context.Context, written string) (storage.Store, storage.Object, error) {
	location, err := p.resolve(written)
	if err != nil {
		return nil, storage.Object{}, err
	}
	store, name, err := p.storeOf(ctx, location)
	if err != nil {
		return nil, storage.Object{}, err
	}
	object, err := store.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, object, fmt.Errorf("it names the file %s, which is missing; if its snapshot has expired, read a later one", location)
	}
	if err != nil {
		return nil, object, storage.Explain("open "+location, err)
	}
	return store, object, nil
}

// storeOf also takes Azure's URLs, which name the account after the container.
func (p *paths) storeOf(ctx context.Context, location string) (storage.Store, string, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	if bucketSchemes[scheme] != address.Azure {
		return p.stores(ctx, location)
	}
	authority, key, _ := strings.Cut(rest, "/")
	container, _, _ := strings.Cut(authority, "@")
	store, name, err := p.stores(ctx, address.Azure+"://"+container+"/"+key)
	if err != nil {
		return nil, "", err
	}
	if _, isOwn := store.Resolve(scheme + "://" + authority + "/file"); !isOwn {
		return nil, "", fmt.Errorf("it has files in %s, and the environment names another storage account; set it for that one", authority)
	}
	return store, name, nil
}

// stream is a file that remembers a failure to read it, so that this is not taken for a fault in its content.
type stream struct {
	io.ReadCloser
	err error
}

func (s *stream) Read(into []byte) (int, error) {
	n, err := s.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// readObject passes the content of an object to read, and prefers a failure of the store to the error of that.
func readObject(ctx context.Context, store storage.Store, object storage.Object, read func(io.Reader) error) error {
	content, err := store.Stream(ctx, object)
	if err != nil {
		return storage.Explain("open "+store.URL(object.Name), err)
	}
	defer func() { _ = content.Close() }()
	watched := &stream{ReadCloser: content}
	err = read(watched)
	if watched.err != nil {
		return storage.Explain("read "+store.URL(object.Name), watched.err)
	}
	return err
}

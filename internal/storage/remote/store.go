// Package remote is what all stores on a network share: timeouts, retries, paged listings, reads that resume, and
// uploads in parts. A [Service] supplies the single requests.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/storage"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// Service makes the requests to one bucket, each only once. Its names are keys, without the bucket. Its errors are
// those of package storage, and hold no secret.
type Service interface {
	// List returns the page that a token stands for, or the first. Folders end in a slash.
	List(ctx context.Context, prefix, token string, size *int32) (page storage.Listing, next string, err error)
	Head(ctx context.Context, key string) (storage.Object, error)
	Get(ctx context.Context, key string, wanted Range) (Body, error)
	Put(ctx context.Context, key string, content []byte, condition storage.Condition) error
	BeginParts(ctx context.Context, key string) (Parts, error)
	Delete(ctx context.Context, key string) error
	// Locate returns the bucket for the scheme and the authority of a URL, or "" if that is of another service.
	Locate(scheme, authority string) (bucket string)
}

// Store is a bucket.
type Store struct {
	Service        Service
	Scheme, Bucket string
	Limit          wait.Limit
	// PageSize, if set, takes the place of the server's own for listings.
	PageSize *int32
}

var _ storage.Store = (*Store)(nil)

func (s *Store) key(name string) (string, error) {
	bucket, key, _ := strings.Cut(name, "/")
	if bucket != s.Bucket {
		return "", &storage.Failure{Message: "the path leads out of the bucket " + s.Bucket, Remedy: "check it"}
	}
	return key, nil
}

// objectKey is key for a name that cannot be the bucket itself.
func (s *Store) objectKey(name string) (string, error) {
	key, err := s.key(name)
	if err == nil && key == "" {
		return "", &storage.Failure{Message: "the address names only a bucket", Remedy: "add the name of a file", Cause: fs.ErrNotExist}
	}
	return key, err
}

// List reads all pages.
func (s *Store) List(ctx context.Context, folder string) (storage.Listing, error) {
	prefix, err := s.key(folder)
	if err != nil {
		return storage.Listing{}, err
	}
	if prefix != "" {
		prefix += "/"
	}
	var all storage.Listing
	isFollowed := map[string]bool{}
	for token, isLast := "", false; !isLast; {
		var page storage.Listing
		var next string
		err := Retry(ctx, s.Limit, func() (err error) {
			page, next, err = s.Service.List(ctx, prefix, token, s.PageSize)
			return err
		})
		if err != nil {
			return storage.Listing{}, err
		}
		if isFollowed[next] {
			return storage.Listing{}, ErrBadListing
		}
		isFollowed[next] = true
		all.Objects = append(all.Objects, page.Objects...)
		all.Folders = append(all.Folders, page.Folders...)
		token = next
		isLast = next == ""
	}
	if prefix != "" && len(all.Objects)+len(all.Folders) == 0 {
		return all, fs.ErrNotExist
	}
	return s.named(prefix, all)
}

// ErrBadListing reports pages that cannot be followed to their end.
var ErrBadListing = &storage.Failure{Message: "the server's list of files is not whole", Remedy: "check that the endpoint is that of an object store"}

// named turns the keys of a listing into names, and leaves out the empty objects by which some tools mark a folder.
func (s *Store) named(prefix string, keys storage.Listing) (listing storage.Listing, err error) {
	for _, folder := range keys.Folders {
		own := strings.TrimSuffix(strings.TrimPrefix(folder, prefix), "/")
		if own == "" || own == "." || own == ".." {
			return listing, &storage.Failure{Message: fmt.Sprintf("it has files under %q, which is no path", folder), Remedy: "rename or remove those"}
		}
		listing.Folders = append(listing.Folders, s.Bucket+"/"+prefix+own)
	}
	slices.Sort(listing.Folders)
	listing.Folders = slices.Compact(listing.Folders)
	for _, object := range keys.Objects {
		object.Name = s.Bucket + "/" + object.Name
		_, isFolder := slices.BinarySearch(listing.Folders, object.Name)
		if object.Size > 0 || !isFolder && !strings.HasSuffix(object.Name, "/") {
			listing.Objects = append(listing.Objects, object)
		}
	}
	slices.SortFunc(listing.Objects, func(a, b storage.Object) int { return strings.Compare(a.Name, b.Name) })
	return listing, nil
}

// Stat finds no folder, since a bucket has none.
func (s *Store) Stat(ctx context.Context, name string) (object storage.Object, err error) {
	key, err := s.objectKey(name)
	if err != nil {
		return object, err
	}
	err = Retry(ctx, s.Limit, func() (err error) {
		object, err = s.Service.Head(ctx, key)
		return err
	})
	object.Name = name
	return object, err
}

// IsListed reports whether a listing shows an object, which it may do for one that Stat is denied. It is false if that fails too.
func (s *Store) IsListed(ctx context.Context, name string) bool {
	key, err := s.objectKey(name)
	if err != nil {
		return false
	}
	var page storage.Listing
	err = Retry(ctx, s.Limit, func() (err error) {
		// Of the keys that start so, this one comes first.
		page, _, err = s.Service.List(ctx, key, "", s.PageSize)
		return err
	})
	return err == nil && slices.ContainsFunc(page.Objects, func(o storage.Object) bool { return o.Name == key })
}

// Remove deletes an object.
func (s *Store) Remove(ctx context.Context, name string) error {
	key, err := s.objectKey(name)
	if err != nil {
		return err
	}
	err = Retry(ctx, s.Limit, func() error { return s.Service.Delete(ctx, key) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Parents ends with the bucket.
func (s *Store) Parents(folder string) (parents []string) {
	for strings.Contains(folder, "/") {
		folder = path.Dir(folder)
		parents = append(parents, folder)
	}
	return parents
}

// Resolve takes an encoded URL in this bucket, under any of the schemes that other programs have for it.
func (s *Store) Resolve(location string) (name string, ok bool) {
	scheme, rest, _ := strings.Cut(location, "://")
	authority, encoded, _ := strings.Cut(rest, "/")
	key, err := url.PathUnescape(encoded)
	if err != nil || s.Service.Locate(strings.ToLower(scheme), authority) != s.Bucket {
		return "", false
	}
	return path.Join(s.Bucket, path.Clean("/"+key)), true
}

// URL puts the scheme before a name.
func (s *Store) URL(name string) string { return s.Scheme + "://" + name }

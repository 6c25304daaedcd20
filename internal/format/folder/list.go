package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// Selection is the files below Root that match Pattern, or lie in a folder that does. An empty Pattern matches all.
type Selection struct {
	Store         storage.Store
	Root, Pattern string
}

// IsGlob reports whether a path has a wildcard.
func IsGlob(name string) bool { return strings.ContainsAny(name, "*[{") }

// Glob returns the files that a path with wildcards stands for.
func Glob(store storage.Store, glob string) Selection {
	root, pattern := doublestar.SplitPattern(glob)
	return Selection{Store: store, Root: path.Clean(root), Pattern: strings.TrimSuffix(pattern, "/")}
}

// Settle takes the pattern's first names literally, as far as folders have them.
func (s Selection) Settle(ctx context.Context) Selection {
	for {
		first, rest, hasMore := strings.Cut(s.Pattern, "/")
		if !hasMore || !IsGlob(first) || !Exists(ctx, s.Store, path.Join(s.Root, first)) {
			return s
		}
		below := Glob(s.Store, rest)
		s.Root = path.Join(s.Root, first, below.Root)
		s.Pattern = below.Pattern
	}
}

// Holds reports whether a file would be among the selection, given its path from the Root.
func (s Selection) Holds(relative string) bool {
	names := strings.Split(relative, "/")
	last := len(names) - 1
	if names[0] == ".." || isHiddenFile(names[last]) || slices.ContainsFunc(names[:last], isHiddenFolder) {
		return false
	}
	if s.Pattern == "" {
		return true
	}
	for end := range names {
		if doublestar.MatchUnvalidated(s.Pattern, path.Join(names[:end+1]...)) {
			return true
		}
	}
	return false
}

// mayHold reports whether the pattern can match something in a folder.
func (s Selection) mayHold(relative string) bool {
	if s.Pattern == "" {
		return true
	}
	patterns := strings.Split(s.Pattern, "/")
	for i, name := range strings.Split(relative, "/") {
		// Braces may hold a slash, and then the parts of the pattern are no patterns themselves.
		if i == len(patterns) || strings.Contains(patterns[i], "**") || !doublestar.ValidatePattern(patterns[i]) {
			return true
		}
		if !doublestar.MatchUnvalidated(patterns[i], name) {
			return false
		}
	}
	return true
}

func isHiddenFile(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || strings.HasSuffix(name, "_$folder$")
}

// isHiddenFolder allows for a partition column whose name starts with an underscore.
func isHiddenFolder(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// file is a listed object, with its path from the Root.
type file struct {
	storage.Object
	relative string
}

// list returns at least one file, always in the same order.
func (s Selection) list(ctx context.Context) ([]file, error) {
	if !doublestar.ValidatePattern(s.Pattern) {
		return nil, errors.New("no file has this name, and as a pattern it has a [ or a { that is not closed; check the path")
	}
	files, err := s.walk(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(files) > 0:
		return files, s.checkParents(ctx)
	case s.Pattern != "":
		return nil, errors.New("no file matches the pattern; check it. Names that start with . or _ are passed over")
	}
	return nil, errors.New("the folder has no files, apart from any that start with . or _; check that it was written")
}

// mostListings bounds the requests of one walk that run at once.
const mostListings = 16

// walk lists several folders at once, since in a bucket each takes a request.
func (s Selection) walk(ctx context.Context) ([]file, error) {
	return s.walkFrom(ctx, "", make(chan struct{}, mostListings))
}

func (s Selection) walkFrom(ctx context.Context, relative string, slots chan struct{}) (files []file, err error) {
	folder := path.Join(s.Root, relative)
	slots <- struct{}{}
	listing, err := s.Store.List(ctx, folder)
	<-slots
	// Some stores go on listing a folder whose files have been removed.
	if relative != "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, storage.Explain("list the folder "+s.Store.URL(folder), err)
	}
	for _, object := range listing.Objects {
		if name := path.Join(relative, path.Base(object.Name)); s.Holds(name) {
			files = append(files, file{object, name})
		}
	}
	below := make([][]file, len(listing.Folders))
	err = inParallel(len(below), func(i int) (err error) {
		own := path.Base(listing.Folders[i])
		if name := path.Join(relative, own); !isHiddenFolder(own) && s.mayHold(name) {
			below[i], err = s.walkFrom(ctx, name, slots)
		}
		return err
	})
	files = append(files, slices.Concat(below...)...)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	for _, m := range markers {
		if slices.Contains(listing.Folders, path.Join(folder, m.folder)) {
			if err := m.checkListed(ctx, s.Store, folder); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// inParallel returns the error of the first index that has one. It starts no call after a failure.
func inParallel(count int, call func(int) error) error {
	errs := make([]error, count)
	calls, failed := errgroup.WithContext(context.Background())
	calls.SetLimit(mostListings)
	for i := 0; i < count && failed.Err() == nil; i++ {
		calls.Go(func() error {
			errs[i] = call(i)
			return errs[i]
		})
	}
	_ = calls.Wait()
	return cmp.Or(errs...)
}

// checkParents refuses a part of a table whose log says which files count.
func (s Selection) checkParents(ctx context.Context) error {
	return checkAbove(ctx, s.Store, s.Root, marker.refuse)
}

// checkAbove returns the refusal for the nearest folder that holds a name and has a marker.
func checkAbove(ctx context.Context, store storage.Store, name string, refuse func(m marker, folder string) error) error {
	parents := store.Parents(name)
	return inParallel(len(parents)*len(markers), func(i int) error {
		parent := parents[i/len(markers)]
		m := markers[i%len(markers)]
		found, err := m.isIn(ctx, store, parent)
		if found {
			return refuse(m, store.URL(parent))
		}
		// Rights may well end at a folder.
		if storage.HasRemedy(err) && !storage.MayBeMissing(err) {
			return storage.Explain("list the folder "+store.URL(parent), err)
		}
		return nil
	})
}

// marker is the folder in which a table format says which files make up the table. Read as a plain folder, such a
// table would also have the rows that were deleted, replaced or never committed.
type marker struct {
	// If telltale is set, the folder's name is a common one, and it counts only if the name of a file in it has this text.
	folder, telltale string
	what, remedy     string
}

const notImplemented = "reading that is not implemented, so export the table as Parquet"

var markers = []marker{
	{"_delta_log", "", "a Delta table", "name that folder itself, without a pattern or another format"},
	{"metadata", ".metadata.json", "an Iceberg table", "name one of its metadata files, or its catalog with iceberg://"},
	{".hoodie", "", "a Hudi table", notImplemented},
	{"_spark_metadata", "", "the output of a Spark stream", notImplemented},
}

// isIn returns an error if it cannot tell.
func (m marker) isIn(ctx context.Context, store storage.Store, folder string) (bool, error) {
	name := path.Join(folder, m.folder)
	listing, err := store.List(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case m.telltale != "":
		return slices.ContainsFunc(listing.Objects, func(o storage.Object) bool { return strings.Contains(path.Base(o.Name), m.telltale) }), err
	case errors.Is(err, fs.ErrPermission):
		_, statErr := store.Stat(ctx, name)
		return statErr == nil, err
	}
	return err == nil, err
}

// checkListed is for a folder whose listing has the marker's name.
func (m marker) checkListed(ctx context.Context, store storage.Store, folder string) error {
	found, err := m.isIn(ctx, store, folder)
	switch {
	case found:
		return m.refuse(store.URL(folder))
	case err != nil:
		return storage.Explain("list the folder "+store.URL(path.Join(folder, m.folder)), err)
	}
	return nil
}

// Exists reports whether a folder is there, even one that may not be listed.
func Exists(ctx context.Context, store storage.Store, folder string) bool {
	_, err := store.List(ctx, folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		_, err = store.Stat(ctx, folder)
	}
	return err == nil
}

func (m marker) refuse(folder string) error {
	return fmt.Errorf("%s is %s, and only its %s folder says which of its files count; %s", folder, m.what, m.folder, m.remedy)
}

// verify fails unless the selection still has the same versions of the same files.
func (s Selection) verify(ctx context.Context, before []file) error {
	const changed = "the folder changed while it was being read: %s; run again once nothing writes to it"
	now, err := s.walk(ctx)
	if storage.HasRemedy(err) {
		return err
	}
	if err != nil {
		return fmt.Errorf(changed, err.Error())
	}
	versions := map[string]string{}
	for _, f := range now {
		versions[f.relative] = f.Version
	}
	for _, f := range before {
		version, found := versions[f.relative]
		if !found {
			return fmt.Errorf(changed, f.relative+" is gone")
		}
		if version != f.Version {
			return fmt.Errorf(changed, f.relative+" was written to")
		}
		delete(versions, f.relative)
	}
	for _, f := range now {
		if _, isNew := versions[f.relative]; isNew {
			return fmt.Errorf(changed, f.relative+" is new")
		}
	}
	return nil
}

// partition is what a folder named name=value says of the rows in it.
type partition struct {
	name, value string
	isNull      bool
}

// partitions reads the folders of a path as Hive and Spark write them.
func partitions(relative string) (all []partition, err error) {
	for folder := range strings.SplitSeq(path.Dir(relative), "/") {
		name, value, found := strings.Cut(folder, "=")
		if !found || name == "" {
			continue
		}
		p := partition{name: unescape(name), value: unescape(value), isNull: value == "__HIVE_DEFAULT_PARTITION__"}
		if !utf8.ValidString(p.name) || !utf8.ValidString(p.value) {
			return nil, fmt.Errorf("the name of the folder %q is not valid UTF-8; rename it", folder)
		}
		if slices.ContainsFunc(all, func(other partition) bool { return source.NamesAlike(other.name, p.name) }) {
			return nil, fmt.Errorf("two of its folders give column %q a value; rename one", p.name)
		}
		all = append(all, p)
	}
	return all, nil
}

func unescape(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}

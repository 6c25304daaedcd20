package folder

import (
	"context"
	"slices"

	"github.com/rowdrift/rowdrift/internal/source"
)

// Version is one version of a table whose log lists its files.
type Version interface {
	// SkipShared takes the files that give both tables the same rows out of both, before either is read. It does so
	// only for two versions of one table in one place, with the same schema: a copy may have been altered, and under
	// another schema the same file gives other rows.
	SkipShared(ctx context.Context, older source.Table) (Shared, error)
}

// Shared counts the files that two versions have in common, out of those of the new one, and their rows.
type Shared struct {
	// Format is the name of the table's format, for messages.
	Format    string
	Files, Of int
	Rows      int64
}

// FileComparer says which files of two versions give the same rows.
type FileComparer[Entry any, Key comparable] struct {
	Format string
	// Key is unique among the files of one version.
	Key func(Entry) Key
	// AreSame is asked about two files with one key.
	AreSame   func(older, newer Entry) bool
	CountRows func(newer Entry) (int64, error)
}

// Split returns the files that only one of the versions has, in their order, and counts the others.
func (c FileComparer[Entry, Key]) Split(older, newer []Entry) (onlyOlder, onlyNewer []Entry, _ Shared, _ error) {
	inOlder := map[Key]Entry{}
	for _, file := range older {
		inOlder[c.Key(file)] = file
	}
	shared := Shared{Format: c.Format, Of: len(newer)}
	isShared := map[Key]bool{}
	for _, file := range newer {
		other, found := inOlder[c.Key(file)]
		if !found || !c.AreSame(other, file) {
			onlyNewer = append(onlyNewer, file)
			continue
		}
		rows, err := c.CountRows(file)
		if err != nil {
			return nil, nil, Shared{}, err
		}
		isShared[c.Key(file)] = true
		shared.Files++
		shared.Rows += rows
	}
	onlyOlder = slices.DeleteFunc(slices.Clone(older), func(file Entry) bool { return isShared[c.Key(file)] })
	return onlyOlder, onlyNewer, shared, nil
}

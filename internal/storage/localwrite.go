package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rowdrift/rowdrift/internal/atomicfile"
)

// Create writes a hidden file beside the name. Of its conditions, only IsAbsent is checked in one step with the commit.
func (Local) Create(ctx context.Context, name string, condition Condition) (Upload, error) {
	path := filepath.FromSlash(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := atomicfile.CreateAmongMany(path)
	if err != nil {
		return nil, err
	}
	return &localUpload{File: file, ctx: ctx, name: name, condition: condition}, nil
}

type localUpload struct {
	*atomicfile.File
	ctx       context.Context
	name      string
	condition Condition
}

func (u *localUpload) Commit() error {
	if u.condition.IsAbsent {
		return u.CommitNew()
	}
	if u.condition.Version != "" {
		now, err := Local{}.Stat(u.ctx, u.name)
		if err != nil || now.Version != u.condition.Version {
			return ErrChanged
		}
	}
	return u.File.Commit()
}

// Remove deletes a file.
func (Local) Remove(_ context.Context, name string) error {
	err := os.Remove(filepath.FromSlash(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

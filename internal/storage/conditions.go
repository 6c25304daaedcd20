package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path"
)

// ErrIgnoresConditions refuses a store on which two writers could lose each other's changes.
var ErrIgnoresConditions = errors.New("the store ignores conditional writes (If-None-Match and If-Match), so one run could overwrite " +
	"the changes of another; use a store that enforces them, or a target on a disk or in a database")

// CheckConditions tries both conditions on a hidden object in a folder, which it then removes. It returns
// ErrIgnoresConditions if the store lets a write through that it should have refused.
func CheckConditions(ctx context.Context, store Store, folder string) error {
	name := ProbeIn(folder)
	if err := Write(ctx, store, name, Condition{}, []byte("first")); err != nil {
		return err
	}
	defer func() { _ = store.Remove(context.WithoutCancel(ctx), name) }()
	refusals := []struct {
		condition Condition
		want      error
	}{
		{Condition{IsAbsent: true}, fs.ErrExist},
		{Condition{Version: "0123456789abcdef0123456789abcdef"}, ErrChanged},
	}
	for _, refusal := range refusals {
		err := Write(ctx, store, name, refusal.condition, []byte("second"))
		if err == nil {
			return ErrIgnoresConditions
		}
		if !errors.Is(err, refusal.want) {
			return err
		}
	}
	return nil
}

// ProbeIn returns a new name in a folder, which readers pass over.
func ProbeIn(folder string) string { return path.Join(folder, ".rowdrift-"+rand.Text()[:10]+".probe") }

// Write creates an object from content that is in memory.
func Write(ctx context.Context, store Store, name string, condition Condition, content []byte) error {
	upload, err := store.Create(ctx, name, condition)
	if err != nil {
		return err
	}
	defer upload.Discard()
	if _, err := upload.Write(content); err != nil {
		return err
	}
	return upload.Commit()
}

// ReadAll returns the content of an object. The caller has checked its Size.
func ReadAll(ctx context.Context, store Opener, object Object) ([]byte, error) {
	stream, err := store.Stream(ctx, object)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(stream)
	return content, errors.Join(err, stream.Close())
}

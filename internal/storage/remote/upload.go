package remote

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"path"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/storage"
)

// Parts is an upload in parts, which nobody sees until it is complete.
type Parts interface {
	// Put is called for one part at a time, with numbers from 1 up. It may be repeated.
	Put(ctx context.Context, number int, content []byte) error
	Complete(ctx context.Context, condition storage.Condition) error
	Abort(ctx context.Context)
}

const (
	firstPartSize = 8 << 20
	// S3 takes 10,000 parts. With a size that doubles after so many, an object can have over 1 TB.
	partsPerSize = 1600
)

// Create makes no request.
func (s *Store) Create(ctx context.Context, name string, condition storage.Condition) (storage.Upload, error) {
	u, err := s.newUpload(ctx, name, condition)
	if err != nil {
		return nil, err
	}
	return u, nil
}

func (s *Store) newUpload(ctx context.Context, name string, condition storage.Condition) (*upload, error) {
	key, err := s.objectKey(name)
	if err != nil {
		return nil, err
	}
	u := &upload{store: s, name: name, key: key, condition: condition}
	u.ctx, u.cancel = context.WithCancel(ctx)
	return u, nil
}

// upload fills one buffer while it sends another. What fits into the first goes in one request.
type upload struct {
	ctx       context.Context //nolint:containedctx // io.Writer takes none
	cancel    context.CancelFunc
	store     *Store
	name, key string
	condition storage.Condition

	// size and sum are of all that was written.
	size int64
	sum  maphash.Hash

	filling, spare []byte
	// parts is nil before the first part, and once they are complete.
	parts   Parts
	count   int
	sending errgroup.Group
	// err is the first failure, after which nothing can be committed.
	err error
}

func (u *upload) Write(data []byte) (written int, err error) {
	for u.err == nil && written < len(data) {
		room := firstPartSize<<(u.count/partsPerSize) - len(u.filling)
		if room == 0 {
			u.err = u.sendPart()
			continue
		}
		taken := min(room, len(data)-written)
		u.filling = append(u.filling, data[written:written+taken]...)
		written += taken
	}
	u.size += int64(written)
	_, _ = u.sum.Write(data[:written])
	return written, u.err
}

func (u *upload) retry(request func() error) error { return Retry(u.ctx, u.store.Limit, request) }

func (u *upload) sendPart() error {
	if u.parts == nil {
		if err := u.begin(); err != nil {
			return err
		}
	}
	if err := u.sending.Wait(); err != nil {
		return err
	}
	u.count++
	number := u.count
	content := u.filling
	u.filling, u.spare = u.spare[:0], content
	u.sending.Go(func() error {
		return u.retry(func() error { return u.parts.Put(u.ctx, number, content) })
	})
	return nil
}

func (u *upload) begin() error {
	if u.condition != (storage.Condition{}) {
		if err := u.checkConditionOnParts(); err != nil {
			return err
		}
	}
	return u.retry(func() (err error) {
		u.parts, err = u.store.Service.BeginParts(u.ctx, u.key)
		return err
	})
}

// checkConditionOnParts refuses a store that has conditions only for single requests, which storage.CheckConditions
// would not notice. It tries the upload's condition on a probe that exists, and has another version.
func (u *upload) checkConditionOnParts() error {
	name := storage.ProbeIn(path.Dir(u.name))
	if err := storage.Write(u.ctx, u.store, name, storage.Condition{}, []byte("first")); err != nil {
		return err
	}
	defer func() { _ = u.store.Remove(context.WithoutCancel(u.ctx), name) }()
	probe, err := u.store.newUpload(u.ctx, name, storage.Condition{})
	if err != nil {
		return err
	}
	defer probe.Discard()
	if err := probe.begin(); err != nil {
		return err
	}
	probe.condition = u.condition
	_, _ = probe.Write([]byte("second")) // it fits the buffer
	err = probe.Commit()
	if err == nil {
		return storage.ErrIgnoresConditions
	}
	if errors.Is(err, storage.ErrChanged) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (u *upload) Commit() error {
	if u.err != nil {
		return u.err
	}
	u.err = fs.ErrClosed
	if u.parts == nil {
		return u.publish(func() error { return u.store.Service.Put(u.ctx, u.key, u.filling, u.condition) })
	}
	if err := u.sendPart(); err != nil {
		return err
	}
	if err := u.sending.Wait(); err != nil {
		return err
	}
	if err := u.publish(func() error { return u.parts.Complete(u.ctx, u.condition) }); err != nil {
		return err
	}
	u.parts = nil
	return nil
}

// publish makes the request after which the object is seen. If that was repeated, a try whose reply was lost may have
// succeeded, and so have failed the next one's condition.
func (u *upload) publish(request func() error) error {
	tries := 0
	err := u.retry(func() error {
		tries++
		return request()
	})
	if err == nil || tries == 1 || storage.IsTransient(err) {
		return u.explain(err)
	}
	isThere, readErr := u.isThere()
	if isThere {
		return nil
	}
	if storage.IsTransient(readErr) {
		return readErr
	}
	return u.explain(err)
}

// isThere reports whether the object has just what was written.
func (u *upload) isThere() (bool, error) {
	object, err := u.store.Stat(u.ctx, u.name)
	if err != nil || object.Size != u.size {
		return false, err
	}
	stream, err := u.store.Stream(u.ctx, object)
	if err != nil {
		return false, err
	}
	defer stream.Close() //nolint:errcheck // it was only read
	var sum maphash.Hash
	sum.SetSeed(u.sum.Seed())
	_, err = io.Copy(&sum, stream)
	return err == nil && sum.Sum64() == u.sum.Sum64(), err
}

// explain gives a failed condition the error that the contract has for it.
func (u *upload) explain(err error) error {
	switch {
	case u.condition.IsAbsent && errors.Is(err, storage.ErrChanged):
		return fs.ErrExist
	case u.condition.Version != "" && errors.Is(err, fs.ErrNotExist):
		return storage.ErrChanged
	}
	return err
}

func (u *upload) Discard() {
	u.err = fs.ErrClosed
	u.cancel()
	_ = u.sending.Wait()
	if u.parts != nil {
		// It tries only briefly, since it delays the report of an error.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), 2*time.Second)
		defer cancel()
		u.parts.Abort(ctx)
		u.parts = nil
	}
}

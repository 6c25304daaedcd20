package lake

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"strings"

	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
)

const segmentPrefix = "observed-"

// newSegment returns an empty one that follows some others. Its name begins with its Start.
func newSegment(earlier []state.Segment) state.Segment {
	var start int64
	for _, segment := range earlier {
		start += segment.Size
	}
	return state.Segment{Name: fmt.Sprint(start, "-", strings.ToLower(rand.Text())), Start: start, Latest: math.MinInt64}
}

// nameOf keeps a state that has been tampered with to the folder.
func (s *shelf) nameOf(segment state.Segment) string {
	return path.Join(s.target.root, ownFolder, segmentPrefix+path.Base(filepath.ToSlash(segment.Name))+".jsonl")
}

func (s *shelf) damaged(segment state.Segment) error {
	return fmt.Errorf("its file %s is damaged; restore that, or delete it to go by the versions alone", s.nameOf(segment))
}

// read gives a segment's content to use, which must read all of it. It passes over one that is gone.
func (s *shelf) read(ctx context.Context, segment state.Segment, use func(io.Reader) error) error {
	object, err := s.target.store.Stat(ctx, s.nameOf(segment))
	if errors.Is(err, fs.ErrNotExist) {
		return s.readJoined(ctx, segment, use)
	}
	if err != nil {
		return storage.Explain("read "+s.nameOf(segment), err)
	}
	if object.Size != segment.Size {
		return s.damaged(segment)
	}
	isWhole, err := s.readAt(ctx, object, 0, segment, use)
	if err == nil && !isWhole {
		return s.damaged(segment)
	}
	return err
}

// readJoined looks for a segment within a later one that has taken it in. That is where it is once the table
// has been restored to an earlier state, or another run has committed since this one read the state.
func (s *shelf) readJoined(ctx context.Context, segment state.Segment, use func(io.Reader) error) error {
	listing, err := s.target.store.List(ctx, path.Join(s.target.root, ownFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return storage.Explain("list "+ownFolder, err)
	}
	discard := func(content io.Reader) error {
		_, err := io.Copy(io.Discard, content)
		return err
	}
	for _, object := range listing.Objects {
		var start int64
		_, err := fmt.Sscanf(path.Base(object.Name), segmentPrefix+"%d-", &start)
		offset := segment.Start - start
		if err != nil || offset < 0 || segment.Size > object.Size-offset {
			continue
		}
		// A killed run, or one that a restore has undone, may have left other content for the same place.
		isIn, err := s.readAt(ctx, object, offset, segment, discard)
		if isIn {
			_, err = s.readAt(ctx, object, offset, segment, use)
		}
		if isIn || err != nil {
			return err
		}
	}
	return nil
}

// readAt gives use a segment's length of a file, and reports whether that had the segment's sum.
func (s *shelf) readAt(ctx context.Context, object storage.Object, offset int64, segment state.Segment, use func(io.Reader) error) (isWhole bool, _ error) {
	content, err := s.target.store.Stream(ctx, object)
	if errors.Is(err, fs.ErrNotExist) {
		return false, overtakenError{err}
	}
	if err == nil {
		defer content.Close() //nolint:errcheck // it was only read
		_, err = io.CopyN(io.Discard, content, offset)
	}
	if err != nil {
		return false, storage.Explain("read "+object.Name, err)
	}
	sum := crc32.NewIEEE()
	err = use(io.TeeReader(io.LimitReader(content, segment.Size), sum))
	return err == nil && sum.Sum32() == segment.Sum, err
}

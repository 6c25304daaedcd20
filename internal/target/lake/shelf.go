package lake

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"hash/crc32"
	"io"
	"slices"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/observed"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/internal/storage"
)

// ownFolder lies in the table's. Readers and VACUUM pass over a name that starts with an underscore.
const ownFolder = "_rowdrift"

// shelf is the observed.Shelf of a table: the files that its state names. Each run's is written before its commit.
type shelf struct {
	target   *Target
	segments []state.Segment
	// joined are the earlier ones that the last segment has taken in. That one is being written to upload.
	joined []state.Segment
	upload storage.Upload
}

func (t *Target) shelfOf(m *mapping.Mapping) *shelf {
	s := &shelf{target: t}
	if m.Observed.Runs > 0 {
		s.segments = slices.Clone(t.property.Segments)
	} else {
		s.joined = t.property.Segments
	}
	return s
}

// Name fulfils observed.Shelf.
func (*shelf) Name() string { return ownFolder }

// Each fulfils observed.Shelf.
func (s *shelf) Each(ctx context.Context, filter observed.Filter, visit func(*observed.Part) error) error {
	for _, segment := range s.segments {
		if segment.Latest < filter.Since {
			continue
		}
		err := s.read(ctx, segment, func(content io.Reader) error {
			lines := bufio.NewScanner(content)
			lines.Buffer(nil, 2*record.MaxSize)
			for lines.Scan() {
				var part observed.Part
				if json.Unmarshal(lines.Bytes(), &part) != nil {
					return cmp.Or(lines.Err(), s.damaged(segment))
				}
				if !filter.Takes(&part) {
					continue
				}
				if err := visit(&part); err != nil {
					return err
				}
			}
			return lines.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// save writes a segment with a plan's observations. It begins with those of the last segments, for as long as
// each is at most twice the size of what follows it. So there are few, and a byte is copied only a few times.
func (s *shelf) save(ctx context.Context, p *plan.Plan) (err error) {
	const smallest, largestJoined = 4 << 10, 16 << 20
	first := len(s.segments)
	for size := int64(smallest); first > 0 && s.segments[first-1].Size <= min(2*size, largestJoined); first-- {
		size += s.segments[first-1].Size
	}
	taken := slices.Clone(s.segments[first:])
	s.joined = append(slices.Clip(s.joined), taken...)
	s.segments = append(s.segments[:first], newSegment(s.segments[:first]))
	if s.upload, err = s.target.store.Create(ctx, s.nameOf(*s.last()), storage.Condition{}); err != nil {
		return storage.Explain("write to "+ownFolder, err)
	}
	for _, segment := range taken {
		s.last().Latest = max(s.last().Latest, segment.Latest)
		err := s.read(ctx, segment, func(content io.Reader) error {
			_, err := io.Copy(s, content)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err = p.SaveObservations(ctx, s); err == nil {
		err = s.upload.Commit()
	}
	if err != nil {
		return storage.Explain("write to "+ownFolder, err)
	}
	return nil
}

func (s *shelf) last() *state.Segment { return &s.segments[len(s.segments)-1] }

// Put fulfils observed.Shelf, during save.
func (s *shelf) Put(_ context.Context, part *observed.Part) error {
	line, err := json.Marshal(part)
	if err != nil {
		return err
	}
	s.last().Latest = max(s.last().Latest, part.Latest)
	_, err = s.Write(append(line, '\n'))
	return err
}

// Write adds to the last segment, during save.
func (s *shelf) Write(data []byte) (int, error) {
	s.last().Size += int64(len(data))
	s.last().Sum = crc32.Update(s.last().Sum, crc32.IEEETable, data)
	return s.upload.Write(data)
}

// close deletes the files that the table's state does not name. One that stays only takes room.
func (s *shelf) close(ctx context.Context, hasCommitted, mayHaveCommitted bool) {
	var unused []state.Segment
	if hasCommitted {
		unused = s.joined
	}
	if s.upload != nil {
		s.upload.Discard()
		if !mayHaveCommitted {
			unused = []state.Segment{*s.last()}
		}
	}
	for _, segment := range unused {
		_ = s.target.store.Remove(context.WithoutCancel(ctx), s.nameOf(segment))
	}
}

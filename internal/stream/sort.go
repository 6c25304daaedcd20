package stream

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Sorter holds changes, on disk if need be, and gives them back in order.
type Sorter struct {
	sorter *spill.Sorter
	limits spill.Limits
	// Omitted is passed on with the last batch.
	Omitted int64
}

// NewSorter returns a Sorter that must be closed.
func NewSorter(limits spill.Limits) *Sorter {
	return &Sorter{sorter: spill.NewSorter(limits), limits: limits}
}

// Close releases the sorter's disk space.
func (s *Sorter) Close() { s.sorter.Close() }

// AppendSortable appends a change and the bytes that order it, in the form that Add takes.
func AppendSortable(dst, order []byte, c *change.Change) []byte {
	dst = spill.AppendField(dst, order)
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	dst = c.Append(dst)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// Add takes any number of changes from AppendSortable. Those with equal order bytes stay in the order in which they
// were added.
func (s *Sorter) Add(sortable []byte) error {
	for len(sortable) > 0 {
		order, rest := spill.Field(sortable)
		end := 4 + binary.LittleEndian.Uint32(rest)
		if err := s.sorter.Add(order, rest[4:end]); err != nil {
			return err
		}
		sortable = rest[end:]
	}
	return nil
}

type sortedJob struct {
	changes []byte
	batch   Batch
	decoder change.Decoder
}

// Drain sends the changes to the sink, in order.
func (s *Sorter) Drain(ctx context.Context, sink Sink) error {
	sorted, err := s.sorter.Sorted(ctx)
	if err != nil {
		return err
	}
	err = pipeline.Run(ctx, s.limits.Workers, pipeline.Stages[sortedJob]{
		Read: func(_ context.Context, job *sortedJob) error {
			job.changes = job.changes[:0]
			for len(job.changes) < s.limits.BlockSize && sorted.Next() {
				job.changes = spill.AppendField(job.changes, sorted.Value())
			}
			if sorted.Err() == nil && len(job.changes) == 0 {
				return io.EOF
			}
			return sorted.Err()
		},
		NewWorker: func() func(*sortedJob) error {
			encode := sink.Encoder()
			return func(job *sortedJob) error {
				job.decode()
				job.batch.Encode(encode)
				return nil
			}
		},
		Deliver: func(job *sortedJob) error { return sink.Consume(&job.batch) },
	})
	if err != nil {
		return err
	}
	return sink.Consume(&Batch{Omitted: s.Omitted})
}

func (j *sortedJob) decode() {
	j.batch.Reset()
	for rest := j.changes; len(rest) > 0; {
		var encoded []byte
		encoded, rest = spill.Field(rest)
		j.batch.AddChange(j.decoder.Decode(encoded))
	}
}

// SortedBy returns the stream reordered by the bytes that an encoder of newOrder makes of each change.
func (s Stream) SortedBy(newOrder func() Encoder, limits spill.Limits) Stream {
	unsorted := s.Run
	s.Run = func(ctx context.Context, sink Sink) error {
		sorter := NewSorter(limits)
		defer sorter.Close()
		err := unsorted(ctx, Sink{
			NewEncoder: func() Encoder {
				appendOrder := newOrder()
				var order []byte
				return func(dst []byte, c *change.Change) []byte {
					order = appendOrder(order[:0], c)
					return AppendSortable(dst, order, c)
				}
			},
			Consume: func(batch *Batch) error {
				sorter.Omitted += batch.Omitted
				return sorter.Add(batch.Encoded)
			},
		})
		if err != nil {
			return err
		}
		return sorter.Drain(ctx, sink)
	}
	return s
}

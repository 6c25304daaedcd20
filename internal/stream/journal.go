package stream

import (
	"context"
	"sync"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// Journal collects the changes that a run makes to a mirror, with whole rows.
type Journal struct {
	// Columns are the source's. In the records, every cell is tagged as in a Mixed column.
	Columns     []source.Column
	Key         []string
	NullIsEmpty bool

	mutex  sync.Mutex
	sorter *Sorter
	err    error
}

// NewJournal returns a Journal without columns, which must be closed.
func NewJournal(limits spill.Limits) *Journal { return &Journal{sorter: NewSorter(limits)} }

// Add takes what AppendSortable wrote, from any goroutine. If it fails, the method Each returns the error.
func (j *Journal) Add(sortable []byte) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.err == nil {
		j.err = j.sorter.Add(sortable)
	}
}

// Each visits the changes by transaction and then by key, whatever the number of workers was.
func (j *Journal) Each(ctx context.Context, visit func(*change.Change) error) error {
	if j.err != nil {
		return j.err
	}
	return j.sorter.Drain(ctx, Sink{Consume: func(batch *Batch) (err error) {
		for i := 0; i < len(batch.Changes) && err == nil; i++ {
			err = visit(&batch.Changes[i])
		}
		return err
	}})
}

// Close releases the journal's disk space.
func (j *Journal) Close() { j.sorter.Close() }

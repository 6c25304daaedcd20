package apply

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// lookAhead fetches the target's rows of a fold's wanted keys, a batch at a time, while more
// are still coming. The target's connection has nothing else to do meanwhile.
type lookAhead struct {
	*fold
	rows *spill.List
	// asked counts the keys of the batches, which the fold no longer has.
	asked, batches int64
	// fetched gives the outcome of the batch that is under way, if there is one.
	fetched chan error
	off     bool
}

// looksUp reports whether all the keys so far are few enough to be fetched one by one.
func (a *lookAhead) looksUp() bool {
	d, inDatabase := a.job.target.(write.Table)
	return inDatabase && d.LooksUp(a.asked+a.keys.Counts[decide.Remove]) && a.canLookUp()
}

// poll starts a batch if one is due.
func (a *lookAhead) poll(ctx context.Context) error {
	// Each batch takes a temporary table, so they grow.
	if a.off || a.keys.Counts[decide.Remove] < max(int64(a.job.Limits.BlockSize/16), a.asked/8) || a.fetched != nil && len(a.fetched) == 0 {
		return nil
	}
	err := a.wait()
	a.off = !a.looksUp()
	if a.off || err != nil {
		return err
	}
	which := a.takeBatch()
	fetched := make(chan error, 1)
	a.fetched = fetched
	go func() { fetched <- a.fetch(ctx, which) }()
	return nil
}

func (a *lookAhead) takeBatch() write.Selection {
	batch := a.keys
	a.keys = decide.NewActions(a.job.Limits.TempDir)
	a.asked += batch.Counts[decide.Remove]
	a.batches++
	return write.Selection{Keys: batch, Stage: fmt.Sprint(write.WantedStage, "_", a.batches)}
}

func (a *lookAhead) fetch(ctx context.Context, which write.Selection) error {
	defer which.Keys.Close()
	r := a.job
	current, err := r.target.Read(ctx, r.Layout, which)
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	return eachRow(ctx, current, r.Limits, func(row *record.Record, _ int64) error { return a.rows.Add(row.Raw) })
}

func (a *lookAhead) wait() (err error) {
	if a.fetched != nil {
		err = <-a.fetched
		a.fetched = nil
	}
	return err
}

// read is readTarget, once all the keys are known.
func (a *lookAhead) read(ctx context.Context, all bool) (source.Table, error) {
	if err := a.wait(); err != nil {
		return nil, err
	}
	if a.asked == 0 || all || !a.looksUp() {
		return a.readTarget(ctx, all || a.asked > 0)
	}
	if err := a.fetch(ctx, a.takeBatch()); err != nil {
		return nil, err
	}
	return source.NewProduced(&a.job.Info, a.rows.Each), nil
}

func (a *lookAhead) close() {
	_ = a.wait() // a run that needed the rows has seen it
	a.rows.Close()
}

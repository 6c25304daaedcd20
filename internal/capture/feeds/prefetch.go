package feeds

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/plan"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/target"
)

// prefetcher looks up the target's rows of a feed's keys, a batch at a time, while
// more keys are still coming. The target's connection has nothing else to do meanwhile.
type prefetcher struct {
	mapping *mapping.Mapping
	planner *plan.Planner
	target  *target.Table
	// keys have yet to be looked up. fetched has the rows of the others, which number asked, in so many batches.
	keys           *plan.Keys
	fetched        *spill.List
	asked, batches int64
	// underWay gives the outcome of the batch that is being fetched, if there is one.
	underWay chan error
	// gaveUp is set once the keys are so many that all rows will be read.
	gaveUp bool
}

func newPrefetcher(planner *plan.Planner, t *target.Table) *prefetcher {
	m := planner.Mapping()
	return &prefetcher{mapping: m, planner: planner, target: t, keys: planner.NewKeys(), fetched: m.Run.Limits.NewList()}
}

func (p *prefetcher) close() {
	_ = p.wait() // a run that needed the rows has seen it
	p.keys.Close()
	p.fetched.Close()
}

// want takes the key of one of the feed's records, and starts a batch if one is due.
func (p *prefetcher) want(ctx context.Context, image []byte) error {
	if err := p.keys.Add(image); err != nil {
		return err
	}
	// Each batch takes a temporary table, so they grow.
	batchSize := max(int64(p.mapping.Run.Limits.BlockSize/16), p.asked/8)
	isBusy := p.underWay != nil && len(p.underWay) == 0
	if p.gaveUp || p.keys.Count() < batchSize || isBusy {
		return nil
	}
	if err := p.wait(); err != nil {
		return err
	}
	p.gaveUp = !p.looksUp()
	if p.gaveUp {
		return nil
	}
	which := p.takeBatch()
	underWay := make(chan error, 1)
	p.underWay = underWay
	go func() { underWay <- p.fetch(ctx, which) }()
	return nil
}

// looksUp reports whether all the keys so far can be looked up, and are few enough.
func (p *prefetcher) looksUp() bool {
	database := p.target.Database
	return database != nil && database.LooksUpByKey(p.asked+p.keys.Count()) && p.mapping.KeysCanBeLookedUp()
}

func (p *prefetcher) takeBatch() target.Selection {
	batch := p.keys
	p.keys = p.planner.NewKeys()
	p.asked += batch.Count()
	p.batches++
	return target.Selection{Keys: batch, Stage: fmt.Sprint(target.WantedStage, "_", p.batches)}
}

func (p *prefetcher) fetch(ctx context.Context, which target.Selection) error {
	defer which.Keys.Close()
	current, err := p.target.Rows.Lookup(ctx, p.mapping, which)
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	return p.mapping.EachRow(ctx, current, func(row *record.Record, _ int64) error { return p.fetched.Add(row.Raw) })
}

// wait frees the target's connection.
func (p *prefetcher) wait() (err error) {
	if p.underWay != nil {
		err = <-p.underWay
		p.underWay = nil
	}
	return err
}

// rows follows the last key and a wait. It returns at least the rows of all the keys or, if asked, every row.
func (p *prefetcher) rows(ctx context.Context, all bool) (source.Table, error) {
	switch {
	case !all && p.asked == 0 && p.mapping.KeysCanBeLookedUp():
		return p.target.Rows.Lookup(ctx, p.mapping, target.Selection{Keys: p.keys})
	case all || !p.looksUp():
		return p.target.Rows.Lookup(ctx, p.mapping, target.Selection{})
	}
	if err := p.fetch(ctx, p.takeBatch()); err != nil {
		return nil, err
	}
	return source.NewProduced(&p.mapping.Info, p.fetched.Each), nil
}

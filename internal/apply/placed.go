package apply

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/ledger"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// placed holds back the changes of a file that has positions, until it is known which were applied before.
type placed struct {
	job      *run
	info     *source.Info
	ledger   *ledger.Ledger
	digester *ledger.Digester
	// held has the changes as the file has them.
	held           *spill.List
	order, spelled []byte
	// hasPositions is false while their column has been empty.
	hasPositions bool
}

func newPlaced(r *run, info *source.Info, limits spill.Limits) *placed {
	return &placed{job: r, info: info, ledger: ledger.New(r.Settings.Windows, limits), digester: ledger.NewDigester(info), held: limits.NewList()}
}

func (p *placed) close() {
	p.ledger.Close()
	p.held.Close()
}

func (p *placed) hold(c *change, position []byte) error {
	digest := p.digester.Add(uint64(c.op), c.row, func(column int, isNull bool) bool { return !isNull && !layout.IsField(p.info.Columns[column].Name) })
	p.hasPositions = p.hasPositions || len(position) > 0
	p.order = feed.AppendOrder(p.order[:0], position)
	if err := p.ledger.Note(p.order, string(position), c.at, digest); err != nil {
		return err
	}
	p.spelled = c.append(p.spelled[:0], nil)
	return p.held.Add(p.spelled)
}

// release gives the fold the changes that are new.
func (p *placed) release(ctx context.Context, to *fold) error {
	if err := p.job.settle(ctx, p.ledger); err != nil {
		return err
	}
	p.job.Order.IsLog = p.hasPositions
	p.job.Settings.Windows = p.ledger.Windows(0)
	var number int64
	return p.held.Each(ctx, func(spelled []byte) error {
		next, _ := decodeChange(spelled)
		number++
		if p.ledger.Skips(number) {
			return nil
		}
		return to.addStated(next)
	})
}

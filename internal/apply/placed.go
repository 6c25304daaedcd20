package apply

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/dedup"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
)

// placed holds back the changes of a file that has positions, until it is known which were applied before.
type placed struct {
	job      *run
	info     *source.Info
	detector *dedup.Detector
	digester *dedup.Digester
	// held has the changes as the file has them.
	held           *spill.List
	order, spelled []byte
	// hasPositions is false while their column has been empty.
	hasPositions bool
}

func newPlaced(r *run, info *source.Info, limits spill.Limits) *placed {
	return &placed{job: r, info: info, detector: dedup.New(r.Settings.Windows, limits), digester: dedup.NewDigester(info), held: limits.NewList()}
}

func (p *placed) close() {
	p.detector.Close()
	p.held.Close()
}

func (p *placed) hold(c *change.Change, position []byte) error {
	digest := p.digester.Add(uint64(c.Op), c.Row(), func(column int, isNull bool) bool { return !isNull && !layout.IsField(p.info.Columns[column].Name) })
	p.hasPositions = p.hasPositions || len(position) > 0
	p.order = feed.AppendOrder(p.order[:0], position)
	if err := p.detector.Add(p.order, position, c.Meta.At, digest); err != nil {
		return err
	}
	p.spelled = c.Append(p.spelled[:0])
	return p.held.Add(p.spelled)
}

// release gives the fold the changes that are new.
func (p *placed) release(ctx context.Context, to *fold) error {
	found, err := p.job.detect(ctx, p.detector)
	if err != nil {
		return err
	}
	p.job.Order.IsLog = p.hasPositions
	p.job.Settings.Windows = found.Windows(0)
	var decoder change.Decoder
	var number int64
	return p.held.Each(ctx, func(spelled []byte) error {
		number++
		if found.IsDuplicate(number) {
			return nil
		}
		return to.addStated(decoder.Decode(spelled))
	})
}

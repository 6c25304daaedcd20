package dedup

import (
	"cmp"
	"slices"

	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// FeedDetector is a Detector whose records are the events of a feed.
type FeedDetector struct {
	*Detector
	digester *Digester
	order    []byte
}

// NewForFeed is New for the events of a feed.
func NewForFeed(stored []state.Window, events feed.Feed, limits spill.Limits) *FeedDetector {
	properties := events.Properties()
	d := New(stored, limits)
	d.keysArriveInOrder = properties.KeysArriveInOrder
	d.table = properties.TableName
	isLegacy := func(w state.Window) bool { return w.Version == 0 }
	if properties.HasLegacy && slices.ContainsFunc(stored, isLegacy) {
		d.legacy = New(stored, limits.WithMemory(limits.Memory/8*3))
	}
	return &FeedDetector{Detector: d, digester: NewDigester(events.Info())}
}

// AddEvent is Add for the feed's next event.
func (f *FeedDetector) AddEvent(e *feed.Event) error {
	if err := f.addTo(f.Detector, e); err != nil {
		return err
	}
	if f.legacy == nil {
		return nil
	}
	return f.addTo(f.legacy, cmp.Or(e.Legacy, e))
}

// addTo counts a NULL only in the new row of an update. Which NULLs an insert or an
// old row has can depend on the other records of its window.
func (f *FeedDetector) addTo(d *Detector, e *feed.Event) error {
	digest := f.digester.Add(uint64(e.Op), e.Before, func(column int, null bool) bool {
		return e.HasBefore(column) && !null
	})
	digest = f.digester.Add(digest, e.After, func(column int, null bool) bool {
		return e.HasAfter(column) && (!null || e.Op == table.Update)
	})
	f.order = e.AppendSortKey(f.order[:0])
	return d.Add(f.order, e.Meta.Position, e.Meta.At, digest)
}

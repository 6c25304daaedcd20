package postgres

import (
	"testing"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Whatever the server sends, an event's images have a cell for each column.
func FuzzDecoder(f *testing.F) {
	const (
		id       = "\x00\x00\x00\x01"
		relation = "R" + id + "s\x00t\x00d\x00\x02" + "\x01a\x00" + id + id + "\x00b\x00" + id + id
		tuple    = "\x00\x02t" + id + ",u"
	)
	for _, change := range []string{"I" + id + "N" + tuple, "U" + id + "K" + tuple + "N" + tuple, "D" + id + "O" + tuple, "T" + id + "\x00" + id} {
		f.Add([]byte(relation), []byte(change))
	}
	layout := source.TypedLayout(2)
	columns := []engine.Column{{Column: source.Column{Name: "a"}}, {Column: source.Column{Name: "b"}}}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		row := record.New(&layout)
		d := newDecoder(columns, &definition{leaves: map[uint32]bool{1: true}, types: []uint32{1, 1}}, 1, func(e *feed.Event) error {
			for _, image := range [][]byte{e.Before, e.After} {
				if image != nil && (row.Split(image) != nil || row.Len() != len(columns)) {
					t.Errorf("got %q", image)
				}
			}
			return nil
		})
		if d.decode(t.Context(), &message{data: first}) == nil {
			_ = d.decode(t.Context(), &message{data: second})
		}
	})
}

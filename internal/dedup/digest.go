package dedup

import (
	"strings"

	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Digests are stored, so none of this may change.

const prime = 0x100000001b3

// hash is FNV-1a.
func hash(data []byte) uint64 {
	sum := uint64(0xcbf29ce484222325)
	for _, b := range data {
		sum = (sum ^ uint64(b)) * prime
	}
	return sum
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Digester digests rows by the names and the text of their cells, so that neither a file's format
// nor the order of its columns matters.
type Digester struct {
	columns []source.Column
	names   []uint64
	row     *record.Record
}

// NewDigester is for a table's records.
func NewDigester(info *source.Info) *Digester {
	d := &Digester{columns: info.Columns, row: record.New(&info.Layout)}
	for _, column := range info.Columns {
		d.names = append(d.names, hash([]byte(strings.ToLower(column.Name))))
	}
	return d
}

// Add returns a digest extended by those cells of a record for which counts is true. raw may be nil.
func (d *Digester) Add(digest uint64, raw []byte, counts func(column int, null bool) bool) uint64 {
	digest = mix(digest)
	if raw == nil {
		return digest
	}
	d.row.Load(raw)
	for i := range d.columns {
		text, null := d.row.Cell(i)
		if d.columns[i].Mixed {
			_, text = source.CutMixed(text)
		}
		if !counts(i, null) {
			continue
		}
		digest += mix(d.names[i])
		if !null {
			digest += mix(d.names[i]*prime + hash(text))
		}
	}
	return digest
}

package parquet

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

// A stub serves only to find a repeated key. So where the key is one integer, a Pair first reads both tables to their
// ends, notes the keys of the stubs in place of formatting them, and checks all keys itself. If that proves that none
// repeats, the stubs stay dropped. In every other case they are restored, and the comparison finds what there is.

// readWithoutStubs reads and holds both tables for as long as their stubs may be dropped.
func (p *Pair) readWithoutStubs(ctx context.Context, size int) error {
	older := p.tables[oldSide]
	newer := p.tables[newSide]
	err := pipeline.Run(ctx, p.options.Limits.Workers, pipeline.Stages[func()]{
		Read: func(ctx context.Context, finish *func()) error {
			p.dropsStubs = p.dropsStubs && !p.isStopped && !p.hasFailed.Load()
			if !p.dropsStubs {
				return io.EOF
			}
			if older.end == nil {
				if h := older.readEarly(ctx, size); h != nil {
					p.pairUp(ctx, h.block, h.batch, size)
					*finish = func() { older.release(h) }
					return nil
				}
			}
			p.aligner.older = nil
			p.isStopped = !isAtEnd(older) || !p.pays() || !p.fillPending(ctx, size)
			if p.isStopped || len(p.pending) == 0 {
				return io.EOF
			}
			meetings := p.meet(nil, len(p.aligner.newer))
			p.aligner.newer = nil
			*finish = func() { p.release(meetings) }
			return nil
		},
		NewWorker: func() func(*func()) error {
			return func(finish *func()) error {
				(*finish)()
				return nil
			}
		},
		Deliver: func(*func()) error { return nil },
	})
	isWhole := err == nil && p.dropsStubs && !p.isStopped && !p.hasFailed.Load() && isAtEnd(older) && isAtEnd(newer)
	p.hasUniqueKeys = isWhole && older.keys.isUnique() && newer.keys.isUnique()
	p.dropsStubs = false
	older.keys = nil
	newer.keys = nil
	return err
}

func isAtEnd(t *pairedTable) bool { return t.end == io.EOF } //nolint:errorlint // a failed read may wrap io.EOF

// Dropped returns the number of unchanged rows that neither table has given. It is known after the first Next.
func (p *Pair) Dropped() int64 {
	if !p.hasUniqueKeys {
		return 0
	}
	return p.tables[newSide].stubs.Load()
}

// noteKeys lets a batch drop its stubs, if the numbers of its keys are the keys themselves and there is room for them.
func (t *pairedTable) noteKeys(b *batch, keys []uint64) {
	const bytesPerRange = 16
	p := t.pair
	n := b.schema.columns[p.options.Key[0][t.side]]
	p.dropsStubs = p.dropsStubs && n.isFlat() && b.leaves[n.first][0].page.hasOnlySigned() &&
		bytesPerRange*int64(len(t.keys)) <= p.options.Limits.Memory/32
	if !p.dropsStubs {
		return
	}
	b.dropsStubs = true
	next := 0
	for _, row := range b.deleted {
		t.keys.add(keys[next:row])
		next = row + 1
	}
	t.keys.add(keys[next:])
}

// hasOnlySigned reports whether each slot of a decoded page is a signed integer, and is given as one.
func (p *page) hasOnlySigned() bool {
	l := p.leaf
	isSigned := l.stored.Kind == table.Integer && !l.stored.Unsigned && (l.physical == format.Int32 || l.physical == format.Int64)
	return isSigned && l.Kind == table.Integer && (p.definitions == nil || !slices.Contains(p.index, absent))
}

// keyRange includes both its ends.
type keyRange struct{ first, last uint64 }

// keySet holds numbers, as ranges in the order in which they were added.
type keySet []keyRange

func (s *keySet) add(keys []uint64) {
	for len(keys) > 0 {
		count := 1
		for count < len(keys) && keys[count] == keys[count-1]+1 && keys[count] > 0 {
			count++
		}
		*s = append(*s, keyRange{keys[0], keys[count-1]})
		keys = keys[count:]
	}
}

// isUnique sorts the ranges.
func (s *keySet) isUnique() bool {
	ranges := *s
	slices.SortFunc(ranges, func(a, b keyRange) int { return cmp.Compare(a.first, b.first) })
	for i := 1; i < len(ranges); i++ {
		if ranges[i].first <= ranges[i-1].last {
			return false
		}
	}
	return true
}

// dropStubs notes the stubs in b.dropped. Each run of them whose keys count up is three numbers: the whole rows before
// it, its first key, and its length. The deleted rows must have their state.
func (w *workspace) dropStubs(b *batch) {
	s := b.leaves[b.schema.columns[slices.Index(b.kept, true)].first][0]
	w.keys = append(w.keys[:0], make([]uint64, b.rows)...)
	keys := w.keys
	s.addToKeys(keys)
	wholes := uint64(0)
	for row := 0; row < b.rows; row++ {
		switch b.states[row] {
		case whole:
			wholes++
		case stub:
			first := row
			for row+1 < b.rows && b.states[row+1] == stub && keys[row+1] == keys[row]+1 {
				row++
			}
			b.dropped = binary.AppendUvarint(b.dropped, wholes)
			b.dropped = binary.AppendUvarint(b.dropped, keys[first]^signBit)
			b.dropped = binary.AppendUvarint(b.dropped, uint64(row+1-first))
			wholes = 0
		case omitted:
		}
	}
}

// restoreStubs appends the records with the stubs that dropStubs has noted between them.
func restoreStubs(dst, records, dropped []byte, keyColumn, columns int) []byte {
	var rows record.Scanner
	rows.Reset(records)
	row := record.New(new(source.TypedLayout(columns)))
	in := input{data: dropped}
	for len(in.data) > 0 {
		for range in.uvarint() {
			rows.NextAny(row)
			dst = append(append(dst, row.Raw...), '\n')
		}
		first := in.uvarint()
		for i := range in.uvarint() {
			dst = appendCommas(appendInt(appendCommas(dst, keyColumn), int64(first+i)), columns-keyColumn)
			dst[len(dst)-1] = '\n'
		}
	}
	return append(dst, rows.Rest()...)
}

func appendCommas(dst []byte, count int) []byte {
	dst = slices.Grow(dst, count+slack)
	return dst[:putCommas(dst[:cap(dst)], len(dst), count)]
}

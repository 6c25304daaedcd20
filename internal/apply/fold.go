package apply

import (
	"bytes"
	"context"
	"hash/maphash"
	"slices"

	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/table"
)

// cutEntry decodes what a fold sorts: a key and a change, which has a Meta. The change's rows are
// the source's records, but its Op is Unchanged for the target's own row, in the target's layout.
func cutEntry(decoder *change.Decoder, entry []byte) (c *change.Change, key []byte) {
	key, entry = spill.Field(entry)
	return decoder.Decode(entry), key
}

// fold brings each key's changes together with its row in the target, in their order.
type fold struct {
	job *run
	// checks is set when the changes were stated, and so can conflict with the target.
	checks  bool
	sorter  *spill.Sorter
	policy  *decide.Policy
	matcher *equality.Matcher
	records [2]*record.Record
	// keys are those of the changes, as the target spells them. seen is a filter of their hashes.
	keys *decide.Actions
	seen []uint64
	seed maphash.Seed

	// order is the place in a file of the key that is being settled.
	order int64

	key, entry, spare []byte
	decoders          [2]change.Decoder
}

func (r *run) newFold(memory int64) *fold {
	f := &fold{
		job: r, sorter: spill.NewSorter(r.Limits.WithMemory(memory / 8 * 7)), policy: r.NewPolicy(), matcher: r.Plan.NewMatcher(),
		records: [2]*record.Record{r.Plan.NewRecord(equality.Old), r.Plan.NewRecord(equality.New)},
		keys:    decide.NewActions(r.Limits.TempDir), seen: make([]uint64, min(memory/64, 1<<19)+1), seed: maphash.MakeSeed(),
	}
	f.policy.KeepsRows = true
	return f
}

func (f *fold) close() {
	f.sorter.Close()
	f.keys.Close()
}

func (f *fold) keyOf(dst []byte, side equality.Side, row []byte) []byte {
	f.records[side].Load(row)
	return f.matcher.AppendKey(dst, side, f.records[side])
}

func (f *fold) filterBit(key []byte) (word *uint64, bit uint64) {
	hash := maphash.Bytes(f.seed, key)
	return &f.seen[hash>>6%uint64(len(f.seen))], 1 << (hash & 63)
}

// add sorts a change under f.key, after the target's row.
func (f *fold) add(c *change.Change) error {
	f.entry = c.Append(spill.AppendField(f.entry[:0], f.key))
	rank := byte(0)
	if c.Op != table.Unchanged {
		word, bit := f.filterBit(f.key)
		*word |= bit
		rank = 1
	}
	return f.sorter.Add(append(f.key, rank), f.entry)
}

// addStated takes a change from a file. One that moves a row to another key is a delete and an insert.
func (f *fold) addStated(c *change.Change) error {
	f.key = f.keyOf(f.key[:0], equality.New, c.Row())
	if c.Op == table.Update && c.Before != nil && !bytes.Equal(f.key, f.keyOf(nil, equality.New, c.Before)) {
		if err := f.addStated(&change.Change{Op: table.Delete, Before: c.Before, Meta: c.Meta}); err != nil {
			return err
		}
		return f.addStated(&change.Change{Op: table.Insert, After: c.After, Meta: c.Meta})
	}
	if err := f.policy.NoteKey(f.keys, c.Row()); err != nil {
		return err
	}
	return f.add(c)
}

// addFound takes a row whose digest differs, or that one side lacks.
func (f *fold) addFound(found *change.Change) error {
	if found.Op == table.Delete {
		f.key = f.keyOf(f.key[:0], equality.Old, found.Before)
	} else {
		f.key = f.keyOf(f.key[:0], equality.New, found.After)
	}
	if found.Op != table.Insert {
		if err := f.policy.NoteStoredKey(f.keys, found.Before); err != nil {
			return err
		}
	}
	return f.add(&change.Change{Op: found.Op, After: found.After, Meta: &change.Meta{}})
}

// readTarget returns at least the target's rows whose keys are wanted, or all.
func (f *fold) readTarget(ctx context.Context, all bool) (source.Table, error) {
	which := write.Selection{Keys: f.keys}
	if all || !f.canLookUp() {
		which.Keys = nil
	}
	return f.job.target.Read(ctx, f.job.Layout, which)
}

// canLookUp is false where only the rules here can tell which rows the keys stand for.
func (f *fold) canLookUp() bool {
	isDocument := slices.ContainsFunc(f.job.Plan.Pairs(), func(pair equality.Pair) bool { return pair.Key && pair.Kind == table.JSON })
	return !isDocument && (!f.checks || f.job.KeysCanBeLookedUp())
}

// addTarget sorts in the target's rows that the changes touch or, from a file, all.
func (f *fold) addTarget(ctx context.Context) error {
	r := f.job
	current, err := f.readTarget(ctx, false)
	if err != nil {
		return err
	}
	defer current.Close() //nolint:errcheck // it was only read
	rows, done := r.Plan.Read(equality.Old, current, r.Limits)
	defer done()
	return eachRow(ctx, rows, r.Limits, func(row *record.Record, line int64) error {
		f.key = f.matcher.AppendKey(f.key[:0], equality.Old, row)
		if word, bit := f.filterBit(f.key); *word&bit == 0 && !f.policy.IsFile {
			return nil
		}
		return f.add(&change.Change{Op: table.Unchanged, After: row.Raw, Meta: &change.Meta{Line: line}})
	})
}

func eachRow(ctx context.Context, t source.Table, limits spill.Limits, visit func(row *record.Record, line int64) error) error {
	return source.EachRow(ctx, t, limits.Workers, limits.BlockSize, visit)
}

// run turns the changes into the run's actions.
func (f *fold) run(ctx context.Context) error {
	if err := f.addTarget(ctx); err != nil {
		return err
	}
	return f.eachKey(ctx, func(changes *history) error { return f.settle(ctx, changes) })
}

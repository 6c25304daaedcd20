package pushdown

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
)

// KeySums finds where two tables differ in their keys, and in any other column that the plan compares, by counts and
// sums per bucket. It is designed to put little load on the new table's server, which is the source of a sync.
//
// A row that the two sides format differently makes its bucket differ, as does a row that ExpectInsert or
// ExpectUpdate hashes differently from its server. That costs time, but hides no change.
type KeySums struct {
	checksum
	modulus int64
	// hash is nil when only the local rules can match the rows.
	hash *keyHash
	// readOld is set for an old table that is in no database.
	readOld func(cells []int) source.Produce
	// totals and buckets are what has been read of each side.
	totals  [2]*bucketSum
	buckets [2]map[int64]bucketSum

	mutex sync.Mutex
	rows  *stream.Rows
	// expected is what the writes that are to come add to the old table's buckets.
	expected map[int64]bucketSum
}

// NewKeySums prepares sums over the columns that the plan compares.
func NewKeySums(ctx context.Context, tables [2]*engine.Table, plan *equality.Plan) (_ *KeySums, err error) {
	c := &Comparison{tables: tables, plan: plan}
	for _, pair := range plan.Pairs() {
		if pair.Key {
			c.identity = append(c.identity, pair)
		} else {
			c.payload = append(c.payload, pair)
		}
	}
	k := &KeySums{checksum: checksum{Comparison: c}, rows: stream.NewRows(&plan.Shape), expected: map[int64]bucketSum{}}
	k.modulus = primeFrom(k.firstModulus()/2 + rand.Int64N(64)) //nolint:gosec // nothing is secret
	if k.hash, err = c.newKeyHash(ctx); err != nil {
		return nil, err
	}
	if k.hash != nil {
		k.bucketKey = k.hash.bucketKey
	}
	return k, nil
}

// NewKeySumsOutside is NewKeySums for an old table that is in no database. read gives its rows, with NULL in all but some cells.
func NewKeySumsOutside(ctx context.Context, columns []engine.Column, read func(cells []int) source.Produce, newer *engine.Table, plan *equality.Plan) (*KeySums, error) {
	// It is hashed in Go, as one of the new table's engine would be there. The session is never asked for its rows.
	older := &engine.Table{Relation: engine.Relation{Columns: columns}, Session: newer.Session}
	*older.Info() = *plan.Tables[equality.Old]
	k, err := NewKeySums(ctx, [2]*engine.Table{older, newer}, plan)
	if err != nil {
		return nil, err
	}
	k.readOld = read
	if k.hash != nil {
		k.hash.sum[equality.Old] = ""
	}
	return k, nil
}

// NewKeysAreDistinct reports whether the new table has as many keys as rows.
func (k *KeySums) NewKeysAreDistinct() bool {
	return k.provenUnique(equality.New) && !slices.ContainsFunc(k.identity, func(pair equality.Pair) bool {
		return pair.Lenient || k.column(equality.New, pair).Kind != pair.Kind
	})
}

// ScanResult is what a first scan of both tables shows.
type ScanResult struct {
	// Same is set if their sums agree.
	Same bool
	// Recent selects the same rows of the new table as the condition that was given, if possible by an index.
	Recent string
}

// Scan sums both tables, as a whole where that is cheaper than by bucket. It is optional, and must come before
// ExpectInsert, ExpectUpdate and Compare.
func (k *KeySums) Scan(ctx context.Context, recent string) (ScanResult, error) {
	found := ScanResult{Recent: recent}
	if k.hash == nil {
		return found, nil
	}
	err := k.onBothSides(ctx, func(ctx context.Context, side equality.Side) (err error) {
		switch {
		case !k.hash.isQuick || k.isHashedInGo(side):
			return k.readBuckets(ctx, side)
		case side == equality.New:
			found.Recent, err = k.readNewTotal(ctx, recent)
		default:
			_, err = k.readTotal(ctx, side)
		}
		return err
	})
	found.Same = err == nil && *k.totals[equality.Old] == *k.totals[equality.New]
	return found, err
}

func (k *KeySums) onBothSides(ctx context.Context, work func(context.Context, equality.Side) error) error {
	both, ctx := errgroup.WithContext(ctx)
	for _, side := range sides {
		both.Go(func() error {
			if err := work(ctx, side); err != nil {
				return k.tables[side].Info().ErrorAt(0, err)
			}
			return nil
		})
	}
	return both.Wait()
}

// isHashedInGo reports whether a side's server cannot compute the hash, so that its keys have to be fetched.
func (k *KeySums) isHashedInGo(side equality.Side) bool { return k.hash.sum[side] == "" }

// readTotal also returns the values of some more aggregates.
func (k *KeySums) readTotal(ctx context.Context, side equality.Side, more ...string) ([]string, error) {
	t := k.tables[side]
	list := append(slices.Clip(more), "COUNT(*)", k.hash.sum[side])
	cells, err := engine.One(ctx, t.Session, t.Select(list, ""), len(list))
	if err != nil {
		return nil, err
	}
	total, err := parseSum(cells[len(more)], cells[len(more)+1])
	k.totals[side] = &total
	return cells[:len(more)], err
}

// readNewTotal returns ScanResult.Recent.
func (k *KeySums) readNewTotal(ctx context.Context, recent string) (string, error) {
	t := k.tables[equality.New]
	finder := t.Session.Dialect().Abilities().RowFinder
	indexed := slices.IndexFunc(t.Columns, func(column engine.Column) bool { return len(t.Key) > 0 && column.Name == t.Key[0] })
	var note string
	if finder != nil && indexed >= 0 {
		note = finder.NoteRows(t.Operand(indexed), recent)
	}
	if note == "" {
		_, err := k.readTotal(ctx, equality.New)
		return recent, err
	}
	noted, err := k.readTotal(ctx, equality.New, note)
	if err != nil {
		return "", err
	}
	if among := finder.NotedRows(t.Operand(indexed), noted[0]); among != "" {
		return among + " AND " + recent, nil
	}
	return recent, nil
}

func (k *KeySums) readBuckets(ctx context.Context, side equality.Side) (err error) {
	switch {
	case k.buckets[side] != nil:
		return nil
	case k.isHashedInGo(side):
		k.buckets[side], err = k.sumOldInGo(ctx)
	default:
		k.buckets[side], err = k.sumInServer(ctx, side)
	}
	var total bucketSum
	for _, sum := range k.buckets[side] {
		total = total.plus(sum)
	}
	k.totals[side] = &total
	return err
}

func (k *KeySums) sumInServer(ctx context.Context, side equality.Side) (map[int64]bucketSum, error) {
	t := k.tables[side]
	traits := k.dialect(side).Traits()
	if traits.ForFewGroups != "" {
		if err := t.Session.Exec(ctx, traits.ForFewGroups); err != nil {
			return nil, err
		}
	}
	bucket := k.bucketSQL(side, k.modulus)
	return readSums(ctx, t.Session, t.Select([]string{bucket, "COUNT(*)", k.hash.sum[side]}, "")+"\n"+traits.GroupByFirst(bucket))
}

func (k *KeySums) sumOldInGo(ctx context.Context) (map[int64]bucketSum, error) {
	sums := map[int64]bucketSum{}
	return sums, k.keyReader(equality.Old, "", "")(ctx, func(row []byte) error {
		bucket, term := k.bucketOf(k.rows.Before.Load(row))
		sums[bucket] = sums[bucket].plus(bucketSum{1, term})
		return nil
	})
}

func (k *KeySums) bucketOf(row *stream.Row) (bucket, term int64) {
	bucketKey, term := k.hash.ofRow(row)
	bucket = bucketKey % k.modulus
	return max(bucket, -bucket), term
}

func (b bucketSum) plus(other bucketSum) bucketSum {
	return bucketSum{b.rows + other.rows, (b.sum + other.sum + engine.SumModulus) % engine.SumModulus}
}

// ExpectInsert adds a row that is about to be inserted into the old table to that table's sums.
func (k *KeySums) ExpectInsert(row []byte) {
	if k.hash == nil {
		return
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	bucket, term := k.bucketOf(k.rows.After.Load(row))
	k.expected[bucket] = k.expected[bucket].plus(bucketSum{1, term})
}

// ExpectUpdate adjusts the old table's sums for an update that is about to be written to it.
func (k *KeySums) ExpectUpdate(before, after []byte) {
	if k.hash == nil || len(k.payload) == 0 {
		return
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	// An update does not rewrite the key, so the row stays in its bucket.
	bucket, oldTerm := k.bucketOf(k.rows.Before.Load(before))
	_, newTerm := k.bucketOf(k.rows.After.Load(after))
	k.expected[bucket] = k.expected[bucket].plus(bucketSum{0, newTerm - oldTerm})
}

// KeyBuckets are the rows among which two tables differ.
type KeyBuckets struct {
	// Differ is false if there are none.
	Differ bool
	// Rows counts each whole table, or is -1.
	Rows [2]int64
	// InNew selects them in the new table. It is empty for all rows.
	InNew string

	inOld string
	// listed holds the buckets in order, unless all are meant.
	listed []int64
}

// Compare returns the buckets that would still differ after the expected writes. Call it after the last ExpectInsert
// or ExpectUpdate.
func (k *KeySums) Compare(ctx context.Context) (KeyBuckets, error) {
	found := KeyBuckets{Differ: true, Rows: [2]int64{-1, -1}}
	if k.hash == nil {
		return found, nil
	}
	if k.buckets[equality.New] == nil && k.totals[equality.New] != nil {
		older := *k.totals[equality.Old]
		newer := *k.totals[equality.New]
		found.Rows = [2]int64{older.rows, newer.rows}
		for _, expected := range k.expected {
			older = older.plus(expected)
		}
		found.Differ = older != newer
		// With so many deletes nearly every bucket differs, so summing by bucket would be wasted.
		if !found.Differ || older.rows-newer.rows > 2*k.modulus {
			return found, nil
		}
	}
	if err := k.onBothSides(ctx, k.readBuckets); err != nil {
		return found, err
	}
	found.Rows = [2]int64{k.totals[equality.Old].rows, k.totals[equality.New].rows}
	older := maps.Clone(k.buckets[equality.Old])
	for bucket, expected := range k.expected {
		older[bucket] = older[bucket].plus(expected)
	}
	sums := levelOf([2]map[int64]bucketSum{older, k.buckets[equality.New]})
	found.Differ = len(sums.differing) > 0
	if found.Differ && len(sums.differing) <= sums.buckets*3/4 && k.canList(sums.differing) {
		conditions := k.inBuckets(k.modulus, sums.differing)
		found.listed = sums.differing
		found.inOld = conditions[equality.Old]
		found.InNew = conditions[equality.New]
	}
	return found, nil
}

// OldKeys reads the old table's rows in some buckets, with NULL in the cells that are not summed.
func (k *KeySums) OldKeys(buckets KeyBuckets) source.Produce {
	if buckets.listed == nil || !k.isHashedInGo(equality.Old) {
		return k.keyReader(equality.Old, buckets.inOld, "")
	}
	return func(ctx context.Context, emit func([]byte) error) error {
		return k.keyReader(equality.Old, "", "")(ctx, func(row []byte) error {
			bucket, _ := k.bucketOf(k.rows.Before.Load(row))
			if _, isListed := slices.BinarySearch(buckets.listed, bucket); !isListed {
				return nil
			}
			return emit(row)
		})
	}
}

// NewKeys is OldKeys for the new table, whose rows get one more cell: that of an integer expression.
func (k *KeySums) NewKeys(buckets KeyBuckets, more string) source.Produce {
	return k.keyReader(equality.New, buckets.InNew, more)
}

func (k *KeySums) keyReader(side equality.Side, condition, more string) source.Produce {
	t := k.tables[side]
	var positions []int
	for _, pair := range k.all() {
		positions = append(positions, pair.Cells[side])
	}
	slices.Sort(positions)
	if side == equality.Old && k.readOld != nil {
		return k.readOld(positions)
	}
	var list []string
	var columns []*engine.Column
	for _, position := range positions {
		list = append(list, k.dialect(side).Output(t.Operand(position)))
		columns = append(columns, t.Operand(position).Column)
	}
	width := len(t.Columns)
	if more != "" {
		list = append(list, more)
		columns = append(columns, nil)
		positions = append(positions, width)
		width++
	}
	return func(ctx context.Context, emit func([]byte) error) error {
		return t.Session.Query(ctx, t.Select(list, condition), columns, source.Widen(width, positions, t.Masked(emit)))
	}
}

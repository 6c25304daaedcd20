package pushdown

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// A row's bucket is a number made from its key, modulo a prime. Each further level multiplies the modulus by another
// prime, which splits every bucket of the level before.
const (
	rowsPerBucket = 128
	minBuckets    = 251
	maxBuckets    = 65521
	// A level that would compare more sums than this is not worth it.
	maxSums = 250_000
	// Differing buckets are fetched rather than split once they average fetchedPerBucket rows, or have fetchedInAll
	// rows together.
	fetchedPerBucket = 8
	fetchedInAll     = 2000
)

type checksum struct {
	*Comparison
	digester *digester
	// bucketKey is each side's SQL for the number from which a row's bucket is computed.
	bucketKey [2]string
	// integerKey is set when that number is the key itself.
	integerKey bool
}

// Checksum compares counts and sums of digests by bucket, and fetches only the
// buckets that differ. Where many do, it reads both tables after all.
func (c *Comparison) Checksum(ctx context.Context) (Strategy, error) {
	digester, err := c.newDigester(ctx)
	if err != nil {
		return Strategy{}, err
	}
	k := &checksum{Comparison: c, digester: digester}
	first := c.identity[0]
	isInteger := func(side equality.Side) bool {
		return c.column(side, first).Kind == table.Integer && !c.column(side, first).Mixed
	}
	k.integerKey = c.plan.Keyed() && len(c.identity) == 1 && isInteger(equality.Old) && isInteger(equality.New)
	for _, side := range sides {
		t := c.tables[side]
		if k.integerKey {
			k.bucketKey[side] = c.dialect(side).Integer(t.Operand(first.Cells[side]))
		} else {
			k.bucketKey[side] = digester.digest(side, c.cells(side, c.identity, t.Operand))
		}
	}
	modulus := k.firstModulus()
	statements := append([]string{k.sumsSQL(equality.Old, modulus, ""), k.sumsSQL(equality.New, modulus, "")}, c.keyStatements()...)
	return c.orLocal("checksum", statements, func(ctx context.Context, sink stream.Sink) error {
		suspects, oldRows, err := k.narrow(ctx)
		if err == nil {
			err = c.checkKeys(ctx)
		}
		if err != nil {
			return err
		}
		return c.finish(ctx, suspects, oldRows, sink)
	}), nil
}

func (k *checksum) estimatedRows() int64 {
	return max(k.tables[equality.Old].Rows, k.tables[equality.New].Rows)
}

func (k *checksum) firstModulus() int64 {
	if k.estimatedRows() == 0 {
		return primeFrom(maxBuckets / 4)
	}
	return primeFrom(min(max(k.estimatedRows()/rowsPerBucket, minBuckets), maxBuckets))
}

// primeFrom returns the first prime from n on. With a prime modulus, keys such as 10, 20, 30 still spread over all
// buckets.
func primeFrom(n int64) int64 {
	for !big.NewInt(n).ProbablyPrime(0) {
		n++
	}
	return n
}

// narrow returns readers of the rows in the buckets that differ, and the old table's size.
func (k *checksum) narrow(ctx context.Context) (suspects [2]source.Produce, oldRows int64, err error) {
	if k.options.Unchanged {
		return suspects, 0, errReadAll
	}
	if err := k.prepareGrouping(ctx); err != nil {
		return suspects, 0, err
	}
	modulus := k.firstModulus()
	if err := k.checkSample(ctx, modulus); err != nil {
		return suspects, 0, err
	}
	found, err := k.compareSums(ctx, modulus, [2]string{})
	if err != nil {
		return suspects, 0, err
	}
	oldRows = found.oldRows
	if found.suspectRows > fetchedInAll && len(found.differing) > found.buckets*9/10 {
		return suspects, 0, errReadAll
	}
	for previous := int64(math.MaxInt64); found.suspectRows < previous; {
		buckets := int64(len(found.differing))
		if found.suspectRows <= max(fetchedInAll, fetchedPerBucket*buckets) {
			break
		}
		// Aim at a few rows a bucket, in steps that keep the sums few.
		factor := primeFrom(max(min(found.suspectRows/buckets/4, maxSums/buckets, 1000), 2))
		if modulus > math.MaxInt64/8/factor || buckets*factor > 2*maxSums || !k.canList(found.differing) {
			break
		}
		within := k.inBuckets(modulus, found.differing)
		previous = found.suspectRows
		modulus *= factor
		if found, err = k.compareSums(ctx, modulus, within); err != nil {
			return suspects, 0, err
		}
	}
	if len(found.differing) == 0 {
		return [2]source.Produce{source.NoRows, source.NoRows}, oldRows, nil
	}
	if len(found.differing) > maxSums/2 || !k.canList(found.differing) {
		return suspects, 0, errReadAll
	}
	for side, condition := range k.inBuckets(modulus, found.differing) {
		suspects[side] = k.tables[side].Reader(condition)
	}
	return suspects, oldRows, nil
}

func (k *checksum) prepareGrouping(ctx context.Context) error {
	for side, t := range k.tables {
		if statement := k.dialect(equality.Side(side)).Traits().ForFewGroups; statement != "" {
			if err := t.Session.Exec(ctx, statement); err != nil {
				return t.Info().ErrorAt(0, err)
			}
		}
	}
	return nil
}

// bucketSQL puts a row whose key is NULL, or too long for its engine to digest, in bucket 0.
func (k *checksum) bucketSQL(side equality.Side, modulus int64) string {
	return "COALESCE(ABS(" + k.dialect(side).Traits().Remainder(k.bucketKey[side], modulus) + "), 0)"
}

// canList reports whether both engines take a condition on so many buckets. Each list repeats the bucket's expression.
func (k *checksum) canList(buckets []int64) bool {
	const maxLists = 10
	return !slices.ContainsFunc(sides[:], func(side equality.Side) bool {
		longest := k.dialect(side).Traits().LongestList
		return longest > 0 && len(buckets) > maxLists*longest
	})
}

func (k *checksum) inBuckets(modulus int64, buckets []int64) (conditions [2]string) {
	for _, side := range sides {
		conditions[side] = k.dialect(side).Traits().In(k.bucketSQL(side, modulus), buckets)
	}
	return conditions
}

func (k *checksum) sumsSQL(side equality.Side, modulus int64, condition string) string {
	t := k.tables[side]
	digest := k.digester.digest(side, k.cells(side, k.all(), t.Operand))
	bucket := k.bucketSQL(side, modulus)
	return t.Select([]string{bucket, "COUNT(*)", k.dialect(side).Sum(digest)}, condition) + "\n" + k.dialect(side).Traits().GroupByFirst(bucket)
}

type bucketSum struct{ rows, sum int64 }

// level is the outcome of comparing the sums of some buckets.
type level struct {
	buckets   int
	differing []int64
	// suspectRows counts the rows of the differing buckets, on the side that has more.
	oldRows, newRows, suspectRows int64
}

func (k *checksum) compareSums(ctx context.Context, modulus int64, conditions [2]string) (level, error) {
	sums, err := k.readBothSums(ctx, [2]string{k.sumsSQL(equality.Old, modulus, conditions[equality.Old]), k.sumsSQL(equality.New, modulus, conditions[equality.New])})
	if err != nil {
		return level{}, err
	}
	return levelOf(sums), nil
}

func (k *checksum) readBothSums(ctx context.Context, queries [2]string) (sums [2]map[int64]bucketSum, err error) {
	both, ctx := errgroup.WithContext(ctx)
	for _, side := range sides {
		both.Go(func() (err error) {
			if sums[side], err = readSums(ctx, k.tables[side].Session, queries[side]); err != nil {
				return k.tables[side].Info().ErrorAt(0, err)
			}
			return nil
		})
	}
	err = both.Wait()
	return sums, err
}

func levelOf(sums [2]map[int64]bucketSum) level {
	for bucket := range sums[equality.New] {
		if _, inOld := sums[equality.Old][bucket]; !inOld {
			sums[equality.Old][bucket] = bucketSum{}
		}
	}
	found := level{buckets: len(sums[equality.Old])}
	for bucket, older := range sums[equality.Old] {
		found.oldRows += older.rows
		found.newRows += sums[equality.New][bucket].rows
		if newer := sums[equality.New][bucket]; newer != older {
			found.differing = append(found.differing, bucket)
			found.suspectRows += max(older.rows, newer.rows)
		}
	}
	slices.Sort(found.differing)
	return found
}

func readSums(ctx context.Context, session engine.Session, query string) (map[int64]bucketSum, error) {
	sums := map[int64]bucketSum{}
	return sums, engine.Each(ctx, session, query, 3, func(cells []string) error {
		bucket, err := strconv.ParseInt(cells[0], 10, 64)
		if err != nil {
			return unreadableSum(cells...)
		}
		sums[bucket], err = parseSum(cells[1], cells[2])
		return err
	})
}

var sumModulus = big.NewInt(engine.SumModulus)

func parseSum(count, digits string) (bucketSum, error) {
	rows, err := strconv.ParseInt(count, 10, 64)
	sum, ok := new(big.Int).SetString(digits, 10)
	if !ok || err != nil {
		return bucketSum{}, unreadableSum(count, digits)
	}
	return bucketSum{rows, sum.Mod(sum, sumModulus).Int64()}, nil
}

func unreadableSum(cells ...string) error {
	return fmt.Errorf("the server gave %s for a checksum; use --strategy local", strings.Join(cells, ", "))
}

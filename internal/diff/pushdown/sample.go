package pushdown

import (
	"context"
	"fmt"
	"math/big"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/equality"
)

const (
	// Below this many rows, the sums of all cost little more than a sample.
	minSampledRows = 100_000
	// A sample is sampleRanges ranges of about rangeRows keys each.
	sampleRanges = 64
	rangeRows    = 16
	// sampleModulus gives nearly every sampled row a bucket of its own.
	sampleModulus = 1_000_003
)

// checkSample fails with errReadAll if a sample shows that the sums of the whole
// tables would be wasted: when over a twentieth of its rows differ.
func (k *checksum) checkSample(ctx context.Context, modulus int64) error {
	if k.estimatedRows() < minSampledRows {
		return nil
	}
	conditions, err := k.sampleByIndex(ctx)
	if err != nil {
		return err
	}
	if conditions[equality.Old] == "" {
		for _, side := range sides {
			conditions[side] = fmt.Sprintf("%s < %d", k.bucketSQL(side, modulus), max(sampleRanges*rangeRows*modulus/k.estimatedRows(), 1))
		}
	}
	found, err := k.compareSums(ctx, sampleModulus, conditions)
	if err == nil && found.buckets > sampleRanges && len(found.differing) > found.buckets/20 {
		return errReadAll
	}
	return err
}

// sampleByIndex spreads the sample over the range of an indexed integer key, so
// that neither table is scanned. It returns no conditions for any other key.
func (k *checksum) sampleByIndex(ctx context.Context) (conditions [2]string, err error) {
	if !k.integerKey || !k.KeysIndexed() {
		return conditions, nil
	}
	old := k.tables[equality.Old]
	key := k.bucketKey[equality.Old]
	bounds, err := engine.One(ctx, old.Session, old.Select([]string{"MIN(" + key + ")", "MAX(" + key + ")"}, ""), 2)
	if err != nil {
		return conditions, old.Info().ErrorAt(0, err)
	}
	lowest, lowOK := new(big.Int).SetString(bounds[0], 10)
	span, highOK := new(big.Int).SetString(bounds[1], 10)
	if !lowOK || !highOK {
		return conditions, nil
	}
	span.Sub(span, lowest)
	part := func(numerator, denominator int64) *big.Int {
		scaled := new(big.Int).Mul(span, big.NewInt(numerator))
		return scaled.Div(scaled, big.NewInt(denominator))
	}
	for _, side := range sides {
		var ranges []string
		for i := range int64(sampleRanges) {
			from := part(2*i+1, 2*sampleRanges)
			from.Add(from, lowest)
			ranges = append(ranges, fmt.Sprintf("%s BETWEEN %d AND %d", k.bucketKey[side], from, new(big.Int).Add(from, part(rangeRows, k.estimatedRows()))))
		}
		conditions[side] = engine.Nest(ranges, "(", " OR ", ")")
	}
	return conditions, nil
}

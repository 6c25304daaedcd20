package parquet

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/value"
)

func TestDigitsMatchTheStandardForms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []int64{math.MinInt64, math.MaxInt64, 253402300799, 253402300800}
	for power := int64(1); power < 1e18; power *= 10 {
		numbers = append(numbers, power-1, power, -power)
	}
	for n := range int64(10_000) {
		numbers = append(numbers, n*10_001, int64(random.Uint64())>>random.IntN(64))
	}
	for _, n := range numbers {
		scale := random.IntN(1 << random.IntN(6))
		want := value.AppendScaled([]byte("x"), strconv.AppendInt(nil, n, 10), scale)
		if got := appendDecimal([]byte("x"), n, scale); string(got) != string(want) {
			t.Fatalf("%d with a scale of %d is %s, want %s", n, scale, got, want)
		}
		nanoseconds := random.Int64N(11e8) - 5e7
		nanoseconds -= nanoseconds % int64(math.Pow10(random.IntN(10)))
		want = value.AppendTimestamp([]byte("x"), time.Unix(n, nanoseconds).UTC())
		if got := appendTimestamp([]byte("x"), n, nanoseconds); string(got) != string(want) {
			t.Fatalf("%d s and %d ns is %s, want %s", n, nanoseconds, got, want)
		}
	}
}

package spill_test

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/internal/spill"
)

func TestMain(m *testing.M) { difftest.Main(m, 300) }

func limits(t *rapid.T, dir string) spill.Limits {
	return spill.Limits{Memory: rapid.SampledFrom([]int64{1, 300, 20_000, 1 << 20}).Draw(t, "memory"), TempDir: dir}
}

func TestSorterIsStable(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.SliceOfN(rapid.ByteRange(0, 1), 0, 100), 0, 300).Draw(t, "keys")
		sorter := spill.NewSorter(limits(t, dir))
		defer sorter.Close()
		var want, got []int
		for i, key := range keys {
			if err := sorter.Add(key, []byte(strconv.Itoa(i))); err != nil {
				t.Fatal(err)
			}
			want = append(want, i)
		}
		slices.SortStableFunc(want, func(a, b int) int { return bytes.Compare(keys[a], keys[b]) })
		sorted, err := sorter.Sorted(context.Background())
		for err == nil && sorted.Next() {
			i, _ := strconv.Atoi(string(sorted.Value()))
			got = append(got, i)
		}
		if err != nil || sorted.Err() != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestPartitionsKeepTheOrderOfArrival(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		partitions := spill.NewPartitions(limits(t, dir))
		defer partitions.Close()
		var want [3][]byte
		for _, entry := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 200), 0, 400).Draw(t, "entries") {
			if err := partitions.Add(entry[0]%3, 1, entry[:1], entry[1:]); err != nil {
				t.Fatal(err)
			}
			want[entry[0]%3] = append(want[entry[0]%3], entry...)
		}
		for index := range want {
			var got []byte
			err := partitions.Read(uint8(index), func(chunk []byte) error {
				got = append(got, chunk...)
				return nil
			})
			if err != nil || !bytes.Equal(got, want[index]) {
				t.Fatalf("partition %d: got %x, %v; want %x", index, got, err, want[index])
			}
		}
	})
}

func TestBufferGivesBackWholePieces(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		buffer := limits(t, dir).NewBuffer()
		defer buffer.Close()
		var want, chunks []byte
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, 500), 0, 50).Draw(t, "sizes") {
			piece := append(bytes.Repeat([]byte{byte('a' + size%26)}, size), '.')
			if err := buffer.Add(piece); err != nil {
				t.Fatal(err)
			}
			want = append(want, piece...)
		}
		err := buffer.Each(context.Background(), func(chunk []byte) error {
			chunks = append(chunks, chunk...)
			if len(chunk) > 0 && chunk[len(chunk)-1] != '.' {
				t.Fatalf("the chunk %q ends inside a piece", chunk)
			}
			return nil
		})
		whole, wholeErr := buffer.Bytes()
		if err != nil || wholeErr != nil || !bytes.Equal(chunks, want) || !bytes.Equal(whole, want) || buffer.Len() != int64(len(want)) {
			t.Fatalf("got %q, %v in chunks and %q, %v whole; want %q", chunks, err, whole, wholeErr, want)
		}
	})
}

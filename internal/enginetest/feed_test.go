//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestFeedAgainstTypedTable(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		var rows []string
		view := "OPERATION$,RSID$,region,id,amount,note\n"
		for id := range 600 {
			rows = append(rows, fmt.Sprintf("'o''k', %d, 1.5, 'kept'", id))
			view += fmt.Sprintf("UO,%d,o'k,%[1]d,1.50,\nUN,%[1]d,o'k,%[1]d,2.25,\n", id)
		}
		address := db.create(t, "fed", "region varchar(9), id integer, amount decimal(9,2), note varchar(9), PRIMARY KEY (region, id)", rows...)
		open := func() rowdrift.Source { return rowdrift.Reader("view.csv", strings.NewReader(view)) }
		changes, err := rowdrift.Rebuild(t.Context(), open(), rowdrift.Address(address), rowdrift.RebuildOptions{})
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		err = changes.Write(&out, rowdrift.WriteOptions{Format: rowdrift.FormatCSV})
		changes.Close()
		if err != nil || strings.Count(out.String(), ",2.25,kept,") != len(rows) {
			t.Fatalf("%v: %.200s", err, out.String())
		}
		for _, updated := range []int{len(rows), 0} {
			if result, err := rowdrift.Apply(t.Context(), open(), address, rowdrift.ApplyOptions{}); err != nil || result.Stats.Updated != int64(updated) {
				t.Fatalf("%v: %+v", err, result)
			}
		}
		want := rowdrift.Reader("want.csv", strings.NewReader(out.String()))
		same, err := rowdrift.Diff(t.Context(), rowdrift.Address(address), want, rowdrift.DiffOptions{Ignore: []string{"_op", "_at", "_position"}})
		if err != nil {
			t.Fatal(err)
		}
		defer same.Close()
		if stats, err := same.Stats(); err != nil || !stats.Equal() {
			t.Errorf("%v: %+v", err, stats)
		}
	})
}

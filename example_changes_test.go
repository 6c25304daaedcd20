package rowdrift_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/rowdrift/rowdrift"
)

func diffExamples() *rowdrift.Changes {
	changes, err := rowdrift.Diff(context.Background(),
		rowdrift.Address("examples/customers_old.csv"), rowdrift.Address("examples/customers_new.csv"), rowdrift.DiffOptions{Key: []string{"id"}})
	if err != nil {
		log.Fatal(err)
	}
	return changes
}

func ExampleChanges_Schema() {
	changes := diffExamples()
	defer changes.Close()

	schema := changes.Schema()
	fmt.Println(len(schema.Columns), "columns, keyed by", schema.Columns[schema.Key[0]].Name)
	// Output: 5 columns, keyed by id
}

func ExampleChanges_Explain() {
	changes := diffExamples()
	defer changes.Close()

	fmt.Println(changes.Explain().Strategy)
	// Output: local
}

func ExampleChanges_Progress() {
	changes := diffExamples()
	defer changes.Close()

	_, err := changes.Stats()
	done, total := changes.Progress()
	fmt.Println(100*done/total, "percent", err)
	// Output: 100 percent <nil>
}

func ExampleChanges_Rejected() {
	var rejects strings.Builder
	feed := rowdrift.Reader("feed.csv", strings.NewReader("OPERATION$,id,city\nUO,9,Oslo\nUN,9,Lyon\n"))
	base := rowdrift.Records("base", [][]string{{"id", "city"}, {"1", "Bonn"}})
	changes, err := rowdrift.Rebuild(context.Background(), feed, base,
		rowdrift.RebuildOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}, Feed: rowdrift.FeedOptions{Rejects: &rejects}})
	if err != nil {
		log.Fatal(err)
	}
	defer changes.Close()

	_, err = changes.Stats()
	fmt.Println(changes.Rejected(), err)
	// Output: 1 <nil>
}

func ExampleByColumn() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder

	ctx := context.Background()
	source := dir + "/shop.db#orders"
	options := rowdrift.SyncOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}}
	follow := rowdrift.SyncOptions{Diff: options.Diff, By: rowdrift.ByColumn("revision")}
	for _, orders := range []string{`{"id":1,"revision":1}`, `{"id":1,"revision":2}`} {
		if _, err := rowdrift.Sync(ctx, rowdrift.Reader("orders.jsonl", strings.NewReader(orders)), source, options); err != nil {
			log.Print(err)
		}
		result, err := rowdrift.Sync(ctx, rowdrift.Address(source), dir+"/warehouse.db#orders", follow)
		fmt.Println(result.Stats.Strategy, result.Stats.Inserted, result.Stats.Updated, err)
	}
	// Output:
	// local 1 0 <nil>
	// column 0 1 <nil>
}

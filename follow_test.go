package rowdrift_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/rowdrift/rowdrift"
)

func ExampleFollow() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder

	from := rowdrift.Address("examples/customers_old.csv")
	options := rowdrift.SyncOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}}
	for result, err := range rowdrift.Follow(context.Background(), from, dir+"/warehouse.db#customers", time.Millisecond, options) {
		fmt.Println(result.Stats.Inserted, result.Stats.Unchanged, err)
		if result.Stats.Inserted == 0 {
			break
		}
	}
	// Output:
	// 6 0 <nil>
	// 0 6 <nil>
}

func ExampleStatus() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder

	ctx := context.Background()
	options := rowdrift.SyncOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}}
	_, _ = rowdrift.Sync(ctx, rowdrift.Address("examples/customers_old.csv"), dir+"/shop.db#customers", options)
	options.By = rowdrift.ByColumn("id")
	_, _ = rowdrift.Sync(ctx, rowdrift.Address(dir+"/shop.db#customers"), dir+"/warehouse.db#customers", options)

	all, err := rowdrift.Status(ctx, dir+"/warehouse.db")
	for _, status := range all {
		fmt.Println(status.Table, status.By, status.Position, status.Inserted, err)
	}
	// Output: customers column:id 1006 6 <nil>
}

package rowdrift_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/rowdrift/rowdrift"
)

// twoShops returns a folder with old.db and new.db, of which only the second has a table leads.
func twoShops() (dir string, remove func()) {
	dir, _ = os.MkdirTemp("", "example")
	for target, extract := range map[string]string{"old.db#customers": "old", "new.db#customers": "new", "new.db#leads": "old"} {
		_, err := rowdrift.Sync(context.Background(), rowdrift.Address("examples/customers_"+extract+".csv"), dir+"/"+target,
			rowdrift.SyncOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}})
		if err != nil {
			log.Fatal(err)
		}
	}
	return dir, func() { _ = os.RemoveAll(dir) }
}

func ExampleDiffTables() {
	dir, remove := twoShops()
	defer remove()

	results, err := rowdrift.DiffTables(context.Background(), dir+"/old.db#*", dir+"/new.db#*", rowdrift.DiffTablesOptions{})
	for _, result := range results {
		fmt.Println(result.Name, result.Status, result.Stats.Updated)
	}
	fmt.Println(err)
	// Output:
	// customers different 3
	// leads only_new 0
	// <nil>
}

func ExampleSyncTables() {
	dir, remove := twoShops()
	defer remove()

	history := rowdrift.SyncOptions{Target: rowdrift.TargetOptions{SCD: 2}}
	for _, shop := range []string{"/old.db#*", "/new.db#*"} {
		results, err := rowdrift.SyncTables(context.Background(), dir+shop, dir+"/warehouse.db#*", rowdrift.SyncTablesOptions{Sync: history})
		fmt.Println(len(results), results[0].Name, results[0].Status, err)
	}
	// Output:
	// 1 customers created <nil>
	// 2 customers different <nil>
}

func ExampleSyncTables_perTable() {
	dir, remove := twoShops()
	defer remove()

	options := rowdrift.SyncTablesOptions{
		Sync:          rowdrift.SyncOptions{Target: rowdrift.TargetOptions{SCD: 2}},
		ExcludeTables: []string{"lead*"},
		PerTable: map[string]func(*rowdrift.SyncOptions){
			"customers": func(own *rowdrift.SyncOptions) { own.Target.Track = []string{"city"} },
		},
	}
	results, err := rowdrift.SyncTables(context.Background(), dir+"/new.db#*", dir+"/warehouse.db#*", options)
	fmt.Println(len(results), results[0].Name, results[0].Status, err)
	// Output: 1 customers created <nil>
}

func ExampleFollowTables() {
	dir, remove := twoShops()
	defer remove()

	for results, err := range rowdrift.FollowTables(context.Background(), dir+"/new.db#*", dir+"/old.db#*", time.Millisecond, rowdrift.SyncTablesOptions{}) {
		if err != nil {
			break
		}
		fmt.Println(results[0].Status, results[1].Status)
		if results[0].Status == rowdrift.TableEqual {
			break
		}
	}
	// Output:
	// different created
	// equal equal
}

func ExampleDiffOptions_Check() {
	fmt.Println(rowdrift.DiffOptions{Strategy: "jion"}.Check())
	// Output: unknown --strategy "jion"; did you mean "join"?
}

func ExampleSyncOptions_Check() {
	fmt.Println(rowdrift.SyncOptions{Target: rowdrift.TargetOptions{Track: []string{"city"}}}.Check())
	// Output: --track needs history; add --scd 2 or --scd 3
}

func ExampleDiffTablesOptions_Check() {
	fmt.Println(rowdrift.DiffTablesOptions{Diff: rowdrift.DiffOptions{Columns: []string{"city"}}}.Check())
	// Output: --columns is for one table; with *, leave columns out with --ignore
}

func ExampleSyncTablesOptions_Check() {
	fmt.Println(rowdrift.SyncTablesOptions{Sync: rowdrift.SyncOptions{By: rowdrift.ByRowVersion}}.Check())
	// Output: <nil>
}

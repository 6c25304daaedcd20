package rowdrift_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

func ExampleSubscriptions() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	ctx := context.Background()
	subscriptions := rowdrift.Subscriptions{State: dir + "/rowdrift.db"}

	options := rowdrift.SubscribeOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}}
	fmt.Println(subscriptions.Create(ctx, "customers", rowdrift.Address("examples/customers_old.csv"), options))
	result, err := subscriptions.Extend(ctx, "customers", rowdrift.ExtendOptions{Source: rowdrift.Address("examples/customers_new.csv")})
	fmt.Println(result.Stats.Updated, err)

	changes, err := subscriptions.Read(ctx, "customers", rowdrift.ReadOptions{})
	if err != nil {
		log.Print(err)
		return
	}
	defer changes.Close()
	var stored string
	for change, err := range changes.All() {
		if err != nil {
			log.Print(err)
			return
		}
		fmt.Println(change.Op, change.Row()[0])
		stored = change.Position
	}
	fmt.Println(subscriptions.Purge(ctx, "customers", rowdrift.PurgeOptions{Through: stored}))

	all, _ := subscriptions.List(ctx)
	fmt.Println(all[0].Name, all[0].Pending)
	fmt.Println(subscriptions.Drop(ctx, "customers", rowdrift.DropOptions{}))
	// Output:
	// 6 <nil>
	// 3 <nil>
	// U 1002
	// U 1003
	// D 1005
	// U 1006
	// I 1007
	// 5 <nil>
	// customers 0
	// <nil>
}

func windowOf(ctx context.Context, subscriptions rowdrift.Subscriptions, name string) (window []table.Change, err error) {
	changes, err := subscriptions.Read(ctx, name, rowdrift.ReadOptions{})
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	for change, err := range changes.All() {
		if err != nil {
			return nil, err
		}
		window = append(window, change)
	}
	return window, nil
}

var spellings = [][]string{
	table.Text: {"", "007", "a,\"b\"\r\n", "nul\x00led", " é😀 "}, table.Boolean: {"true", "false"}, table.Integer: {"-1", "123456789012345678901234"},
	table.Decimal: {"40.00", "0.10", "NaN"}, table.Float: {"0.1", "1e+21", "-Infinity"}, table.Date: {"2026-01-05", "infinity"},
	table.Time: {"08:00:00.12"}, table.Timestamp: {"2026-01-05T00:00:00"}, table.Instant: {"2026-01-05T08:00:00.123456789Z"}, table.Interval: {"P1Y2M"},
	table.UUID: {"123e4567-e89b-12d3-a456-426614174000"}, table.JSON: {`{"b":1.50,"a":[]}`, "7"}, table.Binary: {`\x`, `\x00ff`},
}

func drawRow(t *rapid.T, id string) table.Row {
	row := table.Row{table.NewValue(table.Integer, id)}
	for kind, texts := range spellings {
		if choice := rapid.IntRange(0, len(texts)).Draw(t, "choice"); choice < len(texts) {
			row = append(row, table.NewValue(table.Kind(kind), texts[choice]))
		} else {
			row = append(row, table.Null())
		}
	}
	return row
}

// replayWindow applies changes whose old rows must be those that the reader has.
func replayWindow(t *rapid.T, reader map[string]table.Row, window []table.Change) {
	for _, change := range window {
		id := change.Row()[0].Text()
		if diff := cmp.Diff(reader[id], change.Before, cmp.AllowUnexported(table.Value{})); diff != "" {
			t.Fatal(diff)
		}
		reader[id] = change.After
		if change.Op == table.Delete {
			delete(reader, id)
		}
	}
}

// A reader that follows the windows must hold the source's rows exactly as they were spelled.
func TestWindowsReplayToTheSource(t *testing.T) {
	schema := table.Schema{Columns: []table.Column{{Name: "id", Kind: table.Integer}}, Key: []int{0}}
	for kind := range spellings {
		schema.Columns = append(schema.Columns, table.Column{Name: table.Kind(kind).String(), Kind: table.Kind(kind)})
	}
	ctx := t.Context()
	same := cmp.AllowUnexported(table.Value{})
	subscriptions := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state")}
	runs := 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		name := fmt.Sprint("it's ", runs)
		rows := map[string]table.Row{}
		write := func() rowdrift.Source {
			for _, id := range rapid.SliceOfN(rapid.SampledFrom([]string{"1", "2", "10"}), 0, 3).Draw(t, "ids") {
				rows[id] = drawRow(t, id)
				if rapid.IntRange(0, 3).Draw(t, "deletes") == 0 {
					delete(rows, id)
				}
			}
			return rowdrift.Rows("rows", schema, rowsOf(nil, slices.Collect(maps.Values(rows))...))
		}
		if _, err := subscriptions.Create(ctx, name, write(), rowdrift.SubscribeOptions{}); err != nil {
			t.Fatal(err)
		}
		reader := maps.Clone(rows)
		for range 2 {
			for range rapid.IntRange(1, 2).Draw(t, "extensions") {
				if _, err := subscriptions.Extend(ctx, name, rowdrift.ExtendOptions{Source: write(), MaxDeletes: "100%"}); err != nil {
					t.Fatal(err)
				}
			}
			window, err := windowOf(ctx, subscriptions, name)
			if again, _ := windowOf(ctx, subscriptions, name); err != nil || !cmp.Equal(window, again, same) {
				t.Fatal("the second reading differs: ", err)
			}
			replayWindow(t, reader, window)
			if purged, err := subscriptions.Purge(ctx, name, rowdrift.PurgeOptions{}); err != nil || purged != int64(len(window)) || !cmp.Equal(rows, reader, same) {
				t.Fatal(purged, err, cmp.Diff(rows, reader, same))
			}
		}
		if err := subscriptions.Drop(ctx, name, rowdrift.DropOptions{}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSubscriptionFollowsAChangeOfType(t *testing.T) {
	ctx := t.Context()
	subscriptions := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")}
	rows := func(kind table.Kind, text string) rowdrift.Source {
		schema := table.Schema{Columns: []table.Column{{Name: "id"}, {Name: "v", Kind: kind}}, Key: []int{0}}
		return rowdrift.Rows("rows", schema, rowsOf(nil, table.Row{table.NewValue(table.Text, "a"), table.NewValue(kind, text)}))
	}
	if _, err := subscriptions.Create(ctx, "s", rows(table.Text, "none"), rowdrift.SubscribeOptions{}); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"7", "8"} {
		if _, err := subscriptions.Extend(ctx, "s", rowdrift.ExtendOptions{Source: rows(table.Integer, text)}); err != nil {
			t.Fatal(err)
		}
	}
	window, err := windowOf(ctx, subscriptions, "s")
	var got []string
	for _, change := range window {
		got = append(got, fmt.Sprint(change.Before[1].Kind(), " ", change.Before[1], " to ", change.After[1].Kind(), " ", change.After[1]))
	}
	if want := "text none to integer 7; integer 7 to integer 8"; err != nil || strings.Join(got, "; ") != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if _, err := subscriptions.Extend(ctx, "s", rowdrift.ExtendOptions{}); err == nil || !strings.Contains(err.Error(), "came from a program") {
		t.Errorf("without its rows: %v", err)
	}
}

func TestSubscriptionStopsAtAKeyOfAnotherType(t *testing.T) {
	subscriptions := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")}
	rows := func(kind table.Kind, id string) rowdrift.Source {
		return rowdrift.Rows("rows", table.Schema{Columns: []table.Column{{Name: "id", Kind: kind}}, Key: []int{0}}, rowsOf(nil, table.Row{table.NewValue(kind, id)}))
	}
	if _, err := subscriptions.Create(t.Context(), "s", rows(table.Float, "7"), rowdrift.SubscribeOptions{}); err != nil {
		t.Fatal(err)
	}
	_, err := subscriptions.Extend(t.Context(), "s", rowdrift.ExtendOptions{Source: rows(table.Text, "007")})
	if err == nil || !strings.Contains(err.Error(), `"id" has changed from float to text`) {
		t.Error(err)
	}
}

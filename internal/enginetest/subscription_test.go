//go:build unix

package enginetest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func readWindow(t *testing.T, subscriptions rowdrift.Subscriptions) (window []string) {
	t.Helper()
	changes, err := subscriptions.Read(t.Context(), "s", rowdrift.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	for change, err := range changes.All() {
		if err != nil || change.At.IsZero() || change.Position == "" {
			t.Fatal(change, err)
		}
		window = append(window, fmt.Sprintf("%s%v %v", change.Op, change.Before, change.After))
	}
	return window
}

func TestSubscriptionByEachMethod(t *testing.T) {
	const net = "U[1 1.50 1] [1 3.00 3]; D[2 NULL 1] []; I[] [5 NULL 4]"
	onEach(t, engines, func(t *testing.T, db *database) {
		wants := map[rowdrift.By]string{rowdrift.ByDiff: net, rowdrift.ByColumn("n"): net}
		amount := "decimal(6,2)"
		switch db.testEngine {
		case sqlite:
			amount = "text"
		case postgres:
			wants[rowdrift.ByRowVersion] = net
			fallthrough
		default:
			wants[rowdrift.ByLog] = "U[1 1.50 1] [1 2.00 2]; U[1 2.00 2] [1 3.00 3]; D[2 NULL 1] []; I[] [5 NULL 4]"
		}
		for by, want := range wants {
			ctx := t.Context()
			subscriptions := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")}
			source := db.create(t, "s", "id integer PRIMARY KEY, amount "+amount+", n integer", "1, '1.50', 1", "2, NULL, 1", "3, '0.00', 1")
			if rows, err := subscriptions.Create(ctx, "s", rowdrift.Address(source), rowdrift.SubscribeOptions{By: by}); err != nil || rows != 3 {
				t.Fatal(by, rows, err)
			}
			db.run(t, "UPDATE s SET amount = '2.00', n = 2 WHERE id = 1", "UPDATE s SET amount = '3.00', n = 3 WHERE id = 1", "UPDATE s SET id = 5, n = 4 WHERE id = 2")
			for range 2 {
				_, err := subscriptions.Extend(ctx, "s", rowdrift.ExtendOptions{})
				if got := strings.Join(readWindow(t, subscriptions), "; "); err != nil || got != want {
					t.Errorf("%s: got %s, %v; want %s", by, got, err, want)
				}
			}
			if err := subscriptions.Drop(ctx, "s", rowdrift.DropOptions{}); err != nil {
				t.Error(by, err)
			}
		}
		var slots int
		if db.testEngine == postgres {
			if err := db.QueryRowContext(t.Context(), "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()").Scan(&slots); err != nil || slots > 0 {
				t.Errorf("%d slots are left: %v", slots, err)
			}
		}
	})
}

func TestSubscriptionStoresNoPassword(t *testing.T) {
	db := postgres.newDatabase(t, "")
	ctx := t.Context()
	user := db.dbName + "_subscriber"
	source := strings.Replace(db.create(t, "s", "id integer PRIMARY KEY", "1"), "postgres@", user+":secret@", 1)
	db.run(t, "CREATE ROLE "+user+" LOGIN PASSWORD 'secret'", "GRANT SELECT ON s TO "+user)
	subscriptions := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")}
	if _, err := subscriptions.Create(ctx, "s", rowdrift.Address(source), rowdrift.SubscribeOptions{By: rowdrift.ByRowVersion}); err != nil {
		t.Fatal(err)
	}
	if _, err := subscriptions.Extend(ctx, "s", rowdrift.ExtendOptions{}); err == nil || !strings.Contains(err.Error(), "PGPASSWORD") {
		t.Errorf("without the password: %v", err)
	}
	if _, err := subscriptions.Extend(ctx, "s", rowdrift.ExtendOptions{Source: rowdrift.Address(source)}); err != nil {
		t.Error(err)
	}
	t.Setenv("PGPASSWORD", "secret")
	if result, err := subscriptions.Extend(ctx, "s", rowdrift.ExtendOptions{}); err != nil || result.Stats.Strategy != "rowversion" {
		t.Error(result, err)
	}
	if stored, err := os.ReadFile(subscriptions.State); err != nil || bytes.Contains(stored, []byte("secret")) {
		t.Errorf("the state file has the password, or %v", err)
	}
}

//go:build unix

package enginetest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

func TestNeedsOnlySelectAndKeepsThePassword(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.create(t, "a", "id int primary key, v int", "1, 1", "2, 2")
		db.create(t, "b", "id int primary key, v int", "1, 1", "2, 3")
		db.create(t, "hidden", "id int primary key, v int")
		reader := db.dbName + "_reader"
		user := reader
		create := "CREATE USER " + user + " PASSWORD 'secret#/@'"
		variable := "PGPASSWORD"
		if db.isMySQL() {
			user = reader + "@'%'"
			create = "CREATE USER " + user + " IDENTIFIED BY 'secret#/@'"
			variable = "MYSQL_PWD"
		} else {
			db.run(t, "REVOKE TEMPORARY ON DATABASE "+db.dbName+" FROM PUBLIC")
		}
		db.run(t, create, "GRANT SELECT ON a TO "+user, "GRANT SELECT ON b TO "+user)
		as := func(login string) string { return strings.Replace(db.url, "//"+db.server.User+"@", "//"+login+"@", 1) }
		right := as(reader + ":secret%23%2F%40")
		expect(t, waysTogether, right+"#a", right+"#b", byID, "U2")
		expectError(t, onlyLocal, right+"#a", right+"#hidden", byID, "#hidden (new)", map[bool]string{true: "may not see it", false: "permission denied"}[db.isMySQL()])
		expectError(t, onlyLocal, as(reader+":secret-wrong")+"#a", right+"#b", byID, "(old): cannot connect", variable)
		expectError(t, onlyLocal, as(reader)+"?password=secret-wrong#a", right+"#b", byID, "(old): cannot connect")
		expectError(t, onlyLocal, as(reader+":secret#/@")+"#a", right+"#b", byID, "%23")
		expectError(t, onlyLocal, right+"?sslmode=bogus#a", right+"#b", byID, "ssl")
		expectError(t, onlyLocal, right+"x#a", right+"#b", byID, "database's name")

		home := t.TempDir()
		t.Setenv("HOME", home)
		t.Setenv("PGPASSFILE", filepath.Join(home, ".pgpass"))
		t.Setenv(variable, "secret#/@")
		expect(t, onlyLocal, as(reader)+"#a", right+"#b", byID, "U2")
		t.Setenv(variable, "")
		for file, content := range map[string]string{".pgpass": "*:*:*:" + reader + ":secret#/@\n", ".my.cnf": "[client]\npassword = \"secret#/@\"\n"} {
			if err := os.WriteFile(filepath.Join(home, file), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, onlyLocal, as(reader)+"#a", right+"#b", byID, "U2")
	})
}

func TestQueriesCannotWrite(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.run(t, "CREATE SEQUENCE s")
	query := db.url + "#(select nextval('s') as id)"
	expectError(t, onlyLocal, query, query, byID, "read-only")
}

func TestLostConnectionIsNotTheEnd(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.fill(t, "a", "int", "n", 10)
		db.create(t, "b", "id int primary key, n int, v varchar(200)")
		for _, w := range waysTogether[1:5] {
			proxy, err := db.server.Proxy()
			if err != nil {
				t.Fatal(err)
			}
			proxy.CutAfter.Store(1 << 20)
			url := proxy.Server.URL(db.dbName)
			expectError(t, []way{w}, url+"#a", url+"#b", byID, "the connection was lost")
			proxy.Close()
			expectError(t, []way{w}, url+"#a", url+"#b", byID, "cannot connect", "server is running")
		}
	})
}

func TestCancellingStopsTheQueryOnTheServer(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		newer := db.create(t, "a", "id int primary key", "1")
		slow := "select id from a where pg_sleep(600)::text = ''"
		running := "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
		if db.isMySQL() {
			slow = "select id from a where benchmark(1e12, sha2(id + rand(), 256)) = 0"
			running = "SELECT count(*) FROM information_schema.processlist WHERE info LIKE '%benchmark(1%' AND info NOT LIKE '%processlist%' AND info NOT LIKE '%LIMIT 0'"
		}
		await := func(want int) {
			got := -1
			for deadline := time.Now().Add(time.Minute); got != want && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
				_ = db.QueryRowContext(t.Context(), running).Scan(&got)
			}
			if got != want {
				t.Errorf("%d queries are running, want %d", got, want)
			}
		}
		for _, w := range waysTogether[1:5] {
			ctx, cancel := context.WithCancel(t.Context())
			changes, err := rowdrift.Diff(ctx, rowdrift.Address(db.url+"#("+slow+")"), rowdrift.Address(newer), rowdrift.DiffOptions{Strategy: w.strategy})
			if err != nil {
				t.Fatal(err)
			}
			go func() {
				await(1)
				cancel()
			}()
			if _, err := changes.Stats(); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: got %v", w, err)
			}
			_ = changes.Close()
			await(0)
		}
	})
}

func TestSQLiteFaults(t *testing.T) {
	db := sqlite.newDatabase(t, "")
	good := db.create(t, "a", "id integer primary key, v text", "1, 'x'")
	expectError(t, onlyLocal, good, db.create(t, "b", "id integer primary key, v text", "1, CAST(x'ff' AS text)"), byID, `column "v"`, "not valid")
	missing := filepath.Join(t.TempDir(), "missing.db")
	expectError(t, onlyLocal, missing+"#a", good, byID, "cannot open the database file")
	if _, err := os.Stat(missing); err == nil {
		t.Error("comparing made a file")
	}
	if err := os.WriteFile(missing, []byte(strings.Repeat("id,v\n", 200)), 0o600); err != nil {
		t.Fatal(err)
	}
	expectError(t, onlyLocal, missing+"#a", good, byID, "not a database")
}

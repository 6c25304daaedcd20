//go:build unix

package enginetest_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
)

// reader makes a role that may read every table so far, and returns its name and its URL.
func (db *database) reader(t *testing.T, suffix string) (role, url string) {
	role = db.dbName + "_" + suffix
	db.run(t, "CREATE ROLE "+role+" LOGIN PASSWORD 'pw'", "GRANT SELECT ON ALL TABLES IN SCHEMA public TO "+role)
	return role, strings.Replace(db.url, "//postgres@", "//"+role+":pw@", 1)
}

// secured follows a table of ten rows as a user who does not own it.
func secured(t *testing.T, options syncing) (f *following, role, url string) {
	f = follows(postgres.newDatabase(t, ""), sqlite.newDatabase(t, ""), options)
	f.from.create(t, "s", "id int PRIMARY KEY, n int", numbered(10, "%d, %[1]d")...)
	role, url = f.from.reader(t, "reader")
	f.source = url + "#s"
	return f, role, url
}

// stopsUntilForced runs statements, after which a pass needs --force once.
func (f *following) stopsUntilForced(t *testing.T, want string, statements ...string) {
	t.Helper()
	before := f.to.rows(t, all)
	f.from.run(t, statements...)
	if _, err := f.sync(t); err == nil || !says(err, "row security") || !says(err, "--force") {
		t.Fatalf("after %q: got %v; want a stop", statements, err)
	}
	f.to.holds(t, all, before)
	f.options.Force = true
	f.gives(t, want)
	f.options.Force = false
	f.gives(t, "+0 ~0 -0")
}

// gives is after, by whatever strategy.
func (f *following) gives(t *testing.T, want string, statements ...string) {
	t.Helper()
	f.from.run(t, statements...)
	if result, err := f.sync(t); err != nil || counts(result.Stats) != want {
		t.Fatalf("after %q: got %s, %v; want %s", statements, counts(result.Stats), err, want)
	}
}

const (
	enableRowSecurity = "ALTER TABLE s ENABLE ROW LEVEL SECURITY"
	showSix           = "CREATE POLICY p ON s USING (id <= 6)"
)

func TestRowSecurityStopsEachMethod(t *testing.T) {
	for name, options := range map[string]syncing{"diff": {}, "rowversion": byVersion, "column": byCounter} {
		t.Run(name, func(t *testing.T) {
			f, _, _ := secured(t, options)
			f.gives(t, "+10 ~0 -0")
			f.stopsUntilForced(t, "+0 ~0 -4", enableRowSecurity, showSix)
			f.gives(t, "+0 ~0 -1", "DELETE FROM s WHERE id = 1")
			// As many old rows appear as vanish.
			f.stopsUntilForced(t, "+1 ~0 -1", "ALTER POLICY p ON s USING (id BETWEEN 3 AND 7)")
			f.stopsUntilForced(t, "+4 ~0 -0", "ALTER TABLE s DISABLE ROW LEVEL SECURITY")
		})
	}
}

func TestRowSecurityThatShowsTheSameRowsDoesNotStop(t *testing.T) {
	f, _, _ := secured(t, syncing{})
	other, _ := f.from.reader(t, "other")
	f.gives(t, "+6 ~0 -0", enableRowSecurity, showSix)
	f.gives(t, "+0 ~0 -0", "DROP POLICY p ON s", "CREATE POLICY renamed ON s USING (id<=6)")
	f.gives(t, "+0 ~0 -0", "CREATE POLICY others ON s TO "+other+" USING (true)", "CREATE POLICY writes ON s FOR UPDATE USING (true)")

	exempt := follows(f.from, sqlite.newDatabase(t, ""), syncing{})
	exempt.gives(t, "+10 ~0 -0")
	exempt.gives(t, "+0 ~0 -1", "DROP POLICY others ON s", "DELETE FROM s WHERE id = 10")
}

func TestRowSecurityCoversWhatAPolicyReads(t *testing.T) {
	f, role, url := secured(t, syncing{})
	const function = "CREATE OR REPLACE FUNCTION highest() RETURNS int LANGUAGE sql AS "
	f.gives(t, "+9 ~0 -0", enableRowSecurity, function+"'SELECT 9'", "CREATE POLICY p ON s USING (id <= highest())")
	f.stopsUntilForced(t, "+0 ~0 -1", function+"$$SELECT current_setting('app.highest')::int$$", "ALTER ROLE "+role+" SET app.highest = 8")
	f.source = url + "?app.highest=7#s"
	f.stopsUntilForced(t, "+0 ~0 -1")

	group, groupURL := f.from.reader(t, "group")
	f.gives(t, "+0 ~0 -0", "CREATE POLICY narrow ON s AS RESTRICTIVE TO "+group+" USING (id > 1)")
	f.stopsUntilForced(t, "+0 ~0 -1", "GRANT "+group+" TO "+role)
	f.source = groupURL + "?app.highest=7#s"
	f.stopsUntilForced(t, "+0 ~0 -0")
}

func TestRowSecurityUnderViewsAndQueries(t *testing.T) {
	for name, source := range map[string]string{
		"query": "#(select * from s)", "invoker's view": "#invoked", "owner's view": "#owned", "view of a view": "#outermost", "query of a view": "#(select * from owned)",
	} {
		t.Run(name, func(t *testing.T) {
			f, role, url := secured(t, syncing{})
			owner, _ := f.from.reader(t, "owner")
			f.from.run(t, "CREATE VIEW invoked WITH (security_invoker = on) AS SELECT * FROM s", "CREATE VIEW exempt AS SELECT * FROM s",
				"CREATE VIEW owned AS SELECT * FROM s", "ALTER VIEW owned OWNER TO "+owner, "CREATE VIEW outermost AS SELECT * FROM owned",
				"GRANT SELECT ON invoked, exempt, owned, outermost TO "+role)
			exempt := follows(f.from, sqlite.newDatabase(t, ""), syncing{})
			exempt.source = url + "#exempt"
			f.source = url + source
			exempt.gives(t, "+10 ~0 -0")
			f.gives(t, "+10 ~0 -0")
			f.stopsUntilForced(t, "+0 ~0 -4", enableRowSecurity, showSix)
			exempt.gives(t, "+0 ~0 -0")
		})
	}
}

func TestRowSecurityWithoutARecord(t *testing.T) {
	const forget = "UPDATE rowdrift_state SET settings = json_remove(settings, '$.visibility')"
	f, _, _ := secured(t, syncing{})
	f.gives(t, "+10 ~0 -0")
	f.to.run(t, forget)
	f.stopsUntilForced(t, "+0 ~0 -4", enableRowSecurity, showSix)
	f.to.run(t, forget)
	f.gives(t, "+0 ~1 -0", "UPDATE s SET n = 0 WHERE id = 1")
	f.gives(t, "+0 ~0 -1", "DELETE FROM s WHERE id = 1")
}

func TestRowSecurityStopsASubscription(t *testing.T) {
	f, _, _ := secured(t, syncing{})
	subscriptions := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")}
	from := rowdrift.Address(f.source)
	if _, err := subscriptions.Create(t.Context(), "s", from, rowdrift.SubscribeOptions{}); err != nil {
		t.Fatal(err)
	}
	f.from.run(t, enableRowSecurity, showSix)
	if _, err := subscriptions.Extend(t.Context(), "s", rowdrift.ExtendOptions{Source: from}); err == nil || !says(err, "row security") {
		t.Errorf("got %v; want a stop", err)
	}
	if result, err := subscriptions.Extend(t.Context(), "s", rowdrift.ExtendOptions{Source: from, Force: true}); err != nil || result.Stats.Deleted != 4 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestRowSecurityThatChangesWhileTheRunWaits(t *testing.T) {
	for name, change := range map[string]string{
		"altered": "ALTER POLICY p ON s USING (id <= 4)", "added": "CREATE POLICY narrow ON s AS RESTRICTIVE USING (id <= 4)",
	} {
		t.Run(name, func(t *testing.T) {
			f, _, _ := secured(t, syncing{})
			f.gives(t, "+6 ~0 -0", enableRowSecurity, showSix)
			migration := f.from.begin(t, change)
			failed := make(chan error, 1)
			go func() {
				_, err := f.sync(t)
				failed <- err
			}()
			for f.from.rows(t, "SELECT 1 FROM pg_locks WHERE relation = 's'::regclass AND NOT granted") == "" && len(failed) == 0 {
				time.Sleep(5 * time.Millisecond)
			}
			commit(t, migration)
			if err := <-failed; err == nil || !says(err, "row security") {
				t.Errorf("got %v; want a stop", err)
			}
			f.to.holds(t, "SELECT COUNT(*) FROM t", "6")
		})
	}
}

func TestHiddenRowsStayInAFile(t *testing.T) {
	f, _, _ := secured(t, syncing{})
	file := filepath.Join(t.TempDir(), "mirror.csv")
	mustCopy(t, f.source, file, syncing{}, "+10 ~0 -0")
	f.from.run(t, "ALTER TABLE s ENABLE ROW LEVEL SECURITY", "CREATE POLICY most ON s USING (id <> 1)")
	syncFails(t, f.source, file, syncing{}, "row security", "--force")
	mustCopy(t, f.source, file, syncing{Force: true}, "+0 ~0 -1")
}

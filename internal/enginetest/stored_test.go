//go:build unix

package enginetest_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// firstSlotName is how the first release named the slot from a table s to a target. Its state names no owner.
func (db *database) firstSlotName(host, server, database, schema, table string) string {
	target := fmt.Sprintf("%q {%q %q} {%q %q}", host, server, database, schema, table)
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", [][]string{{"/" + db.dbName, `"public"."s"`, target}}))
	return fmt.Sprintf("rowdrift_%x", digest[:10])
}

// restoreSample replaces a file that follows the table s with a sample that the first
// release wrote. Only the source's address and the position in its log are carried over.
func (db *database) restoreSample(t *testing.T, sample, path, table string) {
	t.Helper()
	live := openFile(t, path)
	position := live.rows(t, "SELECT settings ->> '$.capture.position' FROM rowdrift_state WHERE target = '"+table+"'")
	host, _ := os.Hostname()
	if want := db.firstSlotName(host, "sqlite "+path, "", "main", table); !strings.Contains(position, want) {
		t.Fatalf("the position %s is not in slot %s", position, want)
	}
	if err := os.Rename(copyFile(t, filepath.Join("testdata", "v1", sample)), path); err != nil {
		t.Fatal(err)
	}
	openFile(t, path).run(t, "UPDATE rowdrift_state SET settings = json_set(settings, '$.capture.source', '"+db.url+"#s', '$.capture.position', '"+position+"')")
}

func TestFirstReleaseStateFollowsItsSlot(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "s", "id integer PRIMARY KEY, v text", "1, 'b'")
	for _, onlyDetaches := range []bool{true, false} {
		path := filepath.Join(t.TempDir(), "followed.db")
		original := follows(db, openFile(t, path), byLogHistory)
		original.after(t, "+1 ~0 -0 local")
		db.restoreSample(t, "followed.db", path, "t")

		copied := follows(db, openFile(t, copyFile(t, path)), byLogHistory)
		copied.refused(t, "--moved")
		copied.detach(t, rowdrift.DetachOptions{Copied: true})
		db.holds(t, leftOver, "1,1")
		if !onlyDetaches {
			original.after(t, "+0 ~2 -0 log", "UPDATE s SET v = 'c'", "UPDATE s SET v = 'd'")
			original.to.holds(t, versions, "1,a / 2,b / 3,c / 4,d")
		}
		original.detach(t, rowdrift.DetachOptions{})
		db.holds(t, leftOver, "0,0")
	}
}

func TestFirstReleaseSubscriptionFollowsItsSlot(t *testing.T) {
	db := postgres.newDatabase(t, "")
	ctx := t.Context()
	source := db.create(t, "s", "id integer PRIMARY KEY, v text", "1, 'b'")
	original := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "subscribed.db")}
	if _, err := original.Create(ctx, "s", rowdrift.Address(source), rowdrift.SubscribeOptions{By: rowdrift.ByLog}); err != nil {
		t.Fatal(err)
	}
	db.restoreSample(t, "subscribed.db", original.State, "rowdrift_rows_043a718774c572bd")
	openFile(t, original.State).run(t, "UPDATE rowdrift_subscriptions SET settings = json_set(settings, '$.origin.address', '"+source+"')")
	db.run(t, "UPDATE s SET v = 'c'", "UPDATE s SET v = 'd'")

	copied := rowdrift.Subscriptions{State: copyFile(t, original.State)}
	_, err := copied.Extend(ctx, "s", rowdrift.ExtendOptions{})
	wantError(t, err, "--moved")
	if err := copied.Drop(ctx, "s", rowdrift.DropOptions{Copied: true}); err != nil {
		t.Error(err)
	}

	// The file does not say what was read, so nothing was.
	if purged, err := original.Purge(ctx, "s", rowdrift.PurgeOptions{}); err != nil || purged != 0 {
		t.Errorf("purged %d, %v", purged, err)
	}
	_, err = original.Extend(ctx, "s", rowdrift.ExtendOptions{})
	const want = "U[1 a] [1 b]; U[1 b] [1 c]; U[1 c] [1 d]"
	if got := strings.Join(readWindow(t, original), "; "); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestFirstReleaseSlotOfAServerTarget(t *testing.T) {
	onEach(t, servers, func(t *testing.T, to *database) {
		f := follows(postgres.newDatabase(t, ""), to, byLogHistory)
		f.from.create(t, "s", "id INTEGER PRIMARY KEY, v INTEGER", "1, 0")
		name := f.from.firstSlotName("", fmt.Sprintf("mysql root@127.0.0.1:%dmap[]", to.server.Port), to.dbName, to.dbName, "t")
		if to.testEngine == postgres {
			server := fmt.Sprintf("postgres[postgres 127.0.0.1 %d %s] map[application_name:rowdrift]", to.server.Port, to.dbName)
			name = f.from.firstSlotName("", server, "", "public", "t")
		}
		// Have the target follow a slot of that name, with no owner on record.
		f.after(t, "+1 ~0 -0 local")
		f.detach(t, rowdrift.DetachOptions{})
		record := fmt.Sprintf(`{"table":"t","slots":[{"name":%q,"source":%q}]}`, name, f.source)
		to.run(t, "INSERT INTO rowdrift_state VALUES ('rowdrift slots d4974f2dab6de7a6d854', 1, '"+record+"', '')")
		f.after(t, "+0 ~0 -0 local")
		to.run(t, "DELETE FROM rowdrift_state WHERE target <> 't'")
		f.from.holds(t, "SELECT slot_name"+ownSlots, name)

		f.after(t, "+0 ~2 -0 log", "UPDATE s SET v = 1", "UPDATE s SET v = 2")
	})
}

//go:build unix

package enginetest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

func TestAnErrorOfUnknownCauseHasNoRemedy(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		db.create(t, "t", "id int")
		query := db.url + "#(SELECT nope)"
		_, _, err := way{}.diff(query, query, byID)
		if err == nil || !says(err, "nope") || strings.Contains(err.Error(), ";") {
			t.Errorf("got %v", err)
		}
	})
}

func TestTimesThatDoNotExistAreNamed(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	db := postgres.newDatabase(t, "")
	db.create(t, "t", "id int PRIMARY KEY, v timestamptz")
	db.refuses(t, "id,v / 1,2026-03-08 02:30", syncing{Diff: rowdrift.DiffOptions{Timezone: newYork}}, "2026-03-08 02:30", "the clocks skip")
	for _, sqlType := range []string{"date", "timestamp", "timestamptz"} {
		db.create(t, "t", "id int PRIMARY KEY, v "+sqlType)
		db.refuses(t, "id,v / 1,0000-00-00", syncing{}, "0000-00-00", "--zero-dates null")
		db.refuses(t, "id,v / 1,2031-00-09", syncing{}, "2031-00-09", "--zero-dates null")
		db.sync(t, "id,v / 1,0000-00-00", syncing{Diff: rowdrift.DiffOptions{ZeroDatesAreNull: true}}, "+1 ~0 -0")
	}
}

func TestADamagedHistoryIsNamed(t *testing.T) {
	db := sqlite.newDatabase(t, "")
	db.create(t, "t", "id int, v text, valid_from timestamp, valid_to timestamp")
	db.sync(t, "id,v / 1,a", history(1), "+1 ~0 -0")
	db.run(t, "INSERT INTO t VALUES (1, 'b', '2020-01-02T00:00:00', NULL)")
	const words = "the history is damaged: key id=1 has more than one current version"
	db.refuses(t, "id,v / 1,c", history(3), words)
	db.apply(t, "_op,id,v / U,1,c", rowdrift.ApplyOptions{Target: rowdrift.TargetOptions{SCD: 2}}, words)
	_, _, err := way{}.diff(db.url+"#t", fileOf(t, "in.csv", "id,v", "1,c"), byID)
	if repeated, ok := errors.AsType[*table.DuplicateKeyError](err); !ok || !repeated.InHistory {
		t.Errorf("got %v", err)
	}
}

func TestACycleOfForeignKeysIsNamed(t *testing.T) {
	from := sqlite.newDatabase(t, "")
	from.create(t, "a", "id integer PRIMARY KEY, other int", "1, 1")
	from.create(t, "b", "id integer PRIMARY KEY, other int", "1, 1")
	onEach(t, servers, func(t *testing.T, db *database) {
		db.create(t, "a", "id int PRIMARY KEY, other int NOT NULL")
		db.create(t, "b", "id int PRIMARY KEY, other int NOT NULL, FOREIGN KEY (other) REFERENCES a (id)")
		db.run(t, "ALTER TABLE a ADD FOREIGN KEY (other) REFERENCES b (id)")
		said := db.syncAll(t, from, syncing{}, "a failed, b failed")
		if !strings.Contains(said, "NOT NULL foreign keys") || strings.Contains(said, "correct the row") || strings.Contains(said, "DEFERRABLE") != (db.testEngine == postgres) {
			t.Errorf("got %s", said)
		}
	})
}

func (v *vendor) unreadableTypes(t *testing.T) {
	db := v.newDatabase(t, "")
	from := db.create(t, "a", "id int primary key, v int, shape ="+v.pick("BFILE", "sql_variant"), "1, 2, NULL")
	expectError(t, onlyLocal, from, from, byID, "cannot read", "--ignore")
	for i, options := range []rowdrift.DiffOptions{{Ignore: []string{"shape"}}, {Columns: []string{"v"}}} {
		expect(t, onlyLocal, from, from, options, "")
		mustCopy(t, from, fmt.Sprint(db.url, "#copy", i), syncing{Diff: options}, "+1 ~0 -0")
		mustCopy(t, db.create(t, "b", "id int primary key, v int", fmt.Sprint("1, ", i)), from, syncing{Diff: options}, "+0 ~1 -0")
	}
}

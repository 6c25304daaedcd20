//go:build unix

package enginetest_test

import (
	"strings"
	"testing"
)

func TestUniqueValuesMoveWithoutStandIns(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		db.create(t, "t", "id INTEGER PRIMARY KEY, seat INTEGER NOT NULL UNIQUE, CHECK (seat < 7)", "1, 1", "2, 2", "3, 3", "4, 4")
		db.sync(t, "id,seat / 1,2 / 2,3 / 3,4 / 4,5 / 5,1", syncing{}, "+1 ~4 -0")
		db.holds(t, all, "1,2 / 2,3 / 3,4 / 4,5 / 5,1")
		db.refuses(t, "id,seat / 1,3 / 2,2 / 3,4 / 4,5 / 5,1", syncing{}, `swap the values of column "seat"`)
		// The first row only waits for the second.
		db.refuses(t, "id,seat / 1,3 / 2,9 / 3,4 / 4,5 / 5,1", syncing{}, "id=2")
	})
}

func TestStandInsAvoidRealValues(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.create(t, "t", "id INTEGER PRIMARY KEY, n SMALLINT NOT NULL UNIQUE", "1, 1", "2, 2", "3, 32767", "4, 32762")
		db.sync(t, "id,n / 1,2 / 2,1 / 3,32767 / 4,32762", syncing{}, "+0 ~2 -0")

		db.create(t, "t", "id INTEGER PRIMARY KEY, opens TIME NOT NULL UNIQUE", "1, '08:00:00'", "2, '09:00:00'")
		db.sync(t, "id,opens / 1,09:00:00 / 2,08:00:00", syncing{}, "+0 ~2 -0")
	})
}

func TestKeyThatUpdatesItselfStays(t *testing.T) {
	onEach(t, binlogServers, func(t *testing.T, db *database) {
		db.create(t, "t", "id DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP PRIMARY KEY, v INTEGER", "'2020-01-01', 1")
		db.sync(t, "id,v / 2020-01-01,2", syncing{}, "+0 ~1 -0")
		db.holds(t, all, "d1,2")
	})
}

func TestRowsThatMustReferToEachOther(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		db.create(t, "t", "id INTEGER PRIMARY KEY, boss INTEGER NOT NULL, FOREIGN KEY (boss) REFERENCES t (id) ON DELETE CASCADE", "7, 7", "6, 7")
		db.sync(t, "id,boss / 1,2 / 2,3 / 3,3 / 6,1", syncing{}, "+3 ~1 -1")
		db.holds(t, all, "1,2 / 2,3 / 3,3 / 6,1")
	})
}

func TestWidestRowsAreReadBack(t *testing.T) {
	db := postgres.newDatabase(t, "")
	columns := "id INTEGER PRIMARY KEY, " + strings.Join(numbered(900, "c%d SMALLINT"), ", ") + ", last SMALLINT"
	source := db.create(t, "s", columns, "1")
	target := db.create(t, "t", columns)
	db.run(t, "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.last = 1; RETURN NEW; END $$",
		"CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION stamp()")
	syncFails(t, source, target, syncing{}, `column "last" holds 1`)
}

func TestSwapWhereNullsAreNotDistinct(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "t", "id INTEGER PRIMARY KEY, n INTEGER UNIQUE NULLS NOT DISTINCT", "1, 1", "2, 2")
	db.sync(t, "id,n / 1,2 / 2,1", syncing{}, "+0 ~2 -0")
}

func TestCascadeFromAKeyOfMoney(t *testing.T) {
	db := postgres.newDatabase(t, "")
	db.create(t, "t", "id MONEY PRIMARY KEY", "1.25", "2")
	db.create(t, "children", "up MONEY REFERENCES t ON DELETE CASCADE", "1.25", "2")
	db.sync(t, "id / 2", syncing{}, "+0 ~0 -1")
	db.holds(t, "SELECT COUNT(*) FROM children", "1")
}

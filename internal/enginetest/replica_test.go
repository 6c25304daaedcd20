//go:build unix

package enginetest_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// isReplica checks whether sync and apply refuse a table of the columns id and v, which they would leave empty.
func isReplica(t *testing.T, target string, want bool) {
	t.Helper()
	_, syncErr := rowdrift.Sync(t.Context(), lines("id,v / "), target, keyed(syncing{}))
	_, applyErr := rowdrift.Apply(t.Context(), lines("_op,id,v / "), target, rowdrift.ApplyOptions{Diff: byID})
	for _, err := range []error{syncErr, applyErr} {
		if want && (err == nil || !says(err, "which is running") || !says(err, "--force")) || !want && err != nil {
			t.Errorf("%s: got %v; want a refusal: %t", target, err, want)
		}
	}
}

// overridesReplica checks that a dry run and --force pass. It leaves the table t empty.
func (db *database) overridesReplica(t *testing.T) {
	t.Helper()
	db.sync(t, "id,v / 1,a / ", syncing{Target: rowdrift.TargetOptions{DryRun: true}}, "+1 ~0 -0")
	db.sync(t, "id,v / 1,a / ", syncing{Force: true}, "+1 ~0 -0")
	if _, err := rowdrift.Apply(t.Context(), lines("_op,id,v / D,1,a / "), db.url+"#t", rowdrift.ApplyOptions{Force: true}); err != nil {
		t.Error(err)
	}
	db.holds(t, all, "")
}

func TestRefusesATableOfARunningSubscription(t *testing.T) {
	primary := postgres.newDatabase(t, "")
	replica := postgres.newDatabase(t, "")
	const columns = "id int PRIMARY KEY, v text"
	for _, db := range []*database{primary, replica} {
		db.create(t, "t", columns)
		db.run(t, "CREATE TABLE whole ("+columns+") PARTITION BY RANGE (id)", "CREATE TABLE part PARTITION OF whole DEFAULT")
	}
	// Within one server, a subscription that made its own slot would wait for itself.
	name := replica.dbName
	primary.run(t, "CREATE PUBLICATION p FOR TABLE t, part", "SELECT pg_create_logical_replication_slot('"+name+"', 'pgoutput')")
	replica.run(t, fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION '%s' PUBLICATION p WITH (create_slot = false, copy_data = false)", name, primary.url))
	defer replica.run(t, "DROP SUBSCRIPTION "+name)

	role, asRole := replica.reader(t, "writer")
	replica.run(t, "GRANT ALL ON t TO "+role)
	isReplica(t, asRole+"#t", true)
	isReplica(t, replica.url+"#whole", true)
	isReplica(t, replica.url+"#other", false)
	replica.overridesReplica(t)
	replica.run(t, "ALTER SUBSCRIPTION "+name+" DISABLE")
	isReplica(t, replica.url+"#t", false)
}

func TestRefusesATableOfARunningReplica(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		// Only the thread that applies is started, so the primary can be a port that answers nothing.
		primary, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer primary.Close() //nolint:errcheck // nothing was sent
		change := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d"
		if db.testEngine == mariaDB {
			change = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d"
		}
		target := db.create(t, "t", "id int PRIMARY KEY, v text")
		db.run(t, fmt.Sprintf(change, primary.Addr().(*net.TCPAddr).Port))
		defer db.run(t, "STOP REPLICA", "RESET REPLICA ALL")
		isReplica(t, target, false)
		db.run(t, "START REPLICA SQL_THREAD")
		isReplica(t, target, true)
		db.overridesReplica(t)
		for _, value := range []string{"a", "b"} {
			if _, err := rowdrift.Sync(t.Context(), lines("id,v / 1,"+value+" / "), db.url+"#own", keyed(syncing{})); err != nil {
				t.Errorf("a table that is created on the replica: %v", err)
			}
		}

		user := db.dbName + "_writer"
		db.run(t, "CREATE USER "+user+"@'%'", "GRANT ALL ON "+db.dbName+".* TO "+user+"@'%'")
		asUser := strings.Replace(target, "//root@", "//"+user+"@", 1)
		for _, test := range []struct {
			filter, rule string
			takes        bool
		}{
			{"do_db", "other", false}, {"do_db", db.dbName, true}, {"ignore_db", db.dbName, false},
			{"do_table", db.dbName + ".u", false}, {"do_table", db.dbName + ".t", true}, {"ignore_table", db.dbName + ".t", false},
			{"wild_do_table", "te_t%.%", true}, {"wild_do_table", `te\\_t%.%`, false}, {"wild_ignore_table", "%.t", false}, {"wild_ignore_table", "%.t_", true},
		} {
			db.run(t, "STOP REPLICA", db.replicationFilter(test.filter, test.rule), "START REPLICA SQL_THREAD")
			isReplica(t, target, test.takes)
			// MySQL shows nothing of its replication to a user without REPLICATION CLIENT.
			isReplica(t, asUser, test.takes && db.testEngine == mariaDB)
			db.run(t, "STOP REPLICA", db.replicationFilter(test.filter, ""))
		}
	})
}

// replicationFilter is the statement that gives a filter one rule, or none.
func (db *database) replicationFilter(filter, rule string) string {
	if db.testEngine == mariaDB {
		return fmt.Sprintf("SET GLOBAL replicate_%s = '%s'", filter, rule)
	}
	if strings.HasPrefix(filter, "wild") && rule != "" {
		rule = "'" + rule + "'"
	}
	return fmt.Sprintf("CHANGE REPLICATION FILTER replicate_%s = (%s)", filter, rule)
}

//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// The runs on a schema's tables have a lock each, and share its state table.

func TestFirstRunsInASchemaStartTogether(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		const targets = 6
		for round := range 5 {
			// Half of the targets exist, and so are read before the state table is made.
			for i := range targets / 2 {
				db.create(t, fmt.Sprintf("t%d_%d", round, i), "id integer PRIMARY KEY, v integer", "1, 0")
			}
			var runs sync.WaitGroup
			for i := range targets {
				runs.Go(func() {
					if _, err := rowdrift.Sync(t.Context(), lines("id,v / 1,1"), fmt.Sprintf("%s#t%d_%d", db.url, round, i), keyed(syncing{})); err != nil {
						t.Error(err)
					}
				})
			}
			runs.Wait()
			db.holds(t, "SELECT COUNT(*) FROM rowdrift_state", fmt.Sprint(targets))
			db.run(t, "DROP TABLE rowdrift_state")
		}
	})
}

// oneRowThen is a source with the row "1,b", which calls a function before it ends.
func oneRowThen(call func()) rowdrift.Source {
	schema := table.Schema{Columns: []table.Column{{Name: "id", Kind: table.Text}, {Name: "v", Kind: table.Text}}}
	return rowdrift.Rows("rows", schema, func(yield func(table.Row, error) bool) {
		yield(table.Row{table.NewValue(table.Text, "1"), table.NewValue(table.Text, "b")}, nil)
		call()
	})
}

func TestStateTableIsMadeDuringARun(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		target := db.create(t, "t", "id varchar(9) PRIMARY KEY, v varchar(9)", "'1', 'a'")
		from := oneRowThen(func() {
			// By then the target is being read.
			time.Sleep(200 * time.Millisecond)
			if _, err := rowdrift.Sync(t.Context(), lines("id / 1"), db.url+"#other", keyed(syncing{})); err != nil {
				t.Error(err)
			}
		})
		if _, err := rowdrift.Sync(t.Context(), from, target, syncing{}); err != nil {
			t.Error(err)
		}
		db.holds(t, all, "1,b")
		db.holds(t, "SELECT target FROM rowdrift_state", "other / t")
	})
}

func TestStateThatIsLockedIsNotTakenForNone(t *testing.T) {
	onEach(t, servers, func(t *testing.T, db *database) {
		db.sync(t, "id,v / 1,a", syncing{Target: rowdrift.TargetOptions{SCD: 3, Track: []string{"v"}}}, "+1 ~0 -0")
		before := db.rows(t, all)
		lock := "BEGIN; LOCK TABLE rowdrift_state"
		unlock := "ROLLBACK"
		impatient := "lock_timeout=100"
		if db.isMySQL() {
			lock = "LOCK TABLES rowdrift_state WRITE"
			unlock = "UNLOCK TABLES"
			impatient = "lock_wait_timeout=1"
		}
		holder, err := db.Conn(t.Context())
		if err == nil {
			_, err = holder.ExecContext(t.Context(), lock)
		}
		if err != nil {
			t.Fatal(err)
		}
		release := sync.OnceFunc(func() {
			_, _ = holder.ExecContext(t.Context(), unlock)
			_ = holder.Close()
		})
		separator := map[bool]string{true: "&", false: "?"}[strings.Contains(db.url, "?")]
		_, err = rowdrift.Sync(t.Context(), oneRowThen(release), db.url+separator+impatient+"#t", keyed(syncing{}))
		release()
		if err == nil || !says(err, "run again") {
			t.Errorf("got %v; want to be told to run again", err)
		}
		db.holds(t, all, before)
	})
}

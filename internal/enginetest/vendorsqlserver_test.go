//go:build unix

package enginetest_test

import (
	"fmt"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// coarseTimes has a history in the types that hold only some of the times that a clock gives.
func (v *vendor) coarseTimes(t *testing.T) {
	for _, declared := range []string{"datetime", "smalldatetime"} {
		db := v.newDatabase(t, "")
		db.create(t, "t", "id int, v int, valid_from ="+declared+", valid_to ="+declared)
		options := syncing{Target: rowdrift.TargetOptions{SCD: 2}}
		db.sync(t, "id,v / 1,0", options, "+1 ~0 -0")
		for i := 1; i <= 3; i++ {
			db.sync(t, fmt.Sprint("id,v / 1,", i), options, "+0 ~1 -0")
		}
		db.holds(t, "SELECT v FROM t WHERE valid_to IS NULL", "3")
	}
}

// roundedPosition follows a datetime, whose .007 is a little less in the server. H2 needs an earlier time for that.
func (v *vendor) roundedPosition(t *testing.T) {
	db := v.newDatabase(t, "")
	f := follows(db, db, syncing{By: rowdrift.ByColumn("seen"), Overlap: "0s"})
	db.create(t, "s", "id int PRIMARY KEY, v int, seen =datetime", "1, 0, '2020-01-01T00:00:00.007'", "2, 0, '2020-01-01T00:00:00.003'", "3, 0, '2019-01-01T00:00:00'")
	f.after(t, "+3 ~0 -0 local")
	f.after(t, "+0 ~2 -0 column", "UPDATE s SET v = 1")
}

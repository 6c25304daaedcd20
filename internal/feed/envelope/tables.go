package envelope

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/feed"
)

// tables is what the records have said of their tables.
type tables struct {
	// table is the name in the first record that has one, and was not passed over.
	table string
	// otherCount is the number of records that Options.Table has passed over, and others has some of their tables.
	otherCount int64
	others     []string
}

var errNoTable = errors.New("the record names no table; leave out --feed-table, or have the connector add the table's name")

// checkTable passes over the tables that were not asked for. It refuses a record of another
// table than the first, whose keys would be mixed up.
func (d *decoder) checkTable(text []byte) error {
	if len(text) == 0 && d.Table != "" {
		return errNoTable
	}
	if len(text) == 0 || string(text) == d.table {
		return nil
	}
	name := string(text)
	switch {
	case d.Table != "" && !feed.NamesTable(d.Table, name):
		const maxShown = 8
		d.otherCount++
		if len(d.others) < maxShown && !slices.Contains(d.others, name) {
			d.others = append(d.others, name)
		}
		return errNoChange
	case d.table == "":
		d.table = name
		// The output of a diff is named for its files, which differ from day to day.
		if d.connector != rowdrift {
			d.properties.TableName = name
		}
		return nil
	}
	return fmt.Errorf("the record is of table %s, and the first of %s; pick one, as in --feed-table %s",
		display.Text(name), display.Text(d.table), display.ShellWord(d.table))
}

// reportOtherTables fails if no record is of the table that was asked for, since its name may be
// misspelled. If the target's last window was of that table, the name is right and the table is only quiet.
func (d *decoder) reportOtherTables() error {
	if d.otherCount == 0 {
		return nil
	}
	others := display.Text(strings.Join(d.others, ", "))
	if d.table == "" && !feed.NamesTable(d.Table, d.LastTable) {
		return d.info.ErrorAt(0, fmt.Errorf("no record is of table %s, but some are of %s; check --feed-table, or skip this window", display.Text(d.Table), others))
	}
	d.Notify(fmt.Sprintf("%s: passed over %s of other tables: %s", d.info.Name, display.Counted(d.otherCount, "record"), others))
	return nil
}

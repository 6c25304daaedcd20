package rowdrift_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/internal/scd"
	"github.com/rowdrift/rowdrift/table"
)

// The same random extracts go into two SQLite tables: through rowdrift.Sync, which carries the policy
// out in Go, and through statements made of its SQL form. Both must agree after each, as must their counts.
func TestSQLFormEqualsGoForm(t *testing.T) {
	for scdType := 1; scdType <= 3; scdType++ {
		for seed := range uint64(4) {
			t.Run(fmt.Sprintf("scd%d/seed%d", scdType, seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, uint64(scdType)))
				tables := newTwins(t, scdType)
				if scdType == 2 && seed%2 == 1 {
					tables.openEnd = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
				}
				for round := range rounds {
					tables.load(t, random, round)
				}
			})
		}
	}
}

// twins is the two tables, by_go and by_sql.
type twins struct {
	db      *sql.DB
	path    string
	scdType int
	openEnd time.Time
	names   []string
	columns []scd.Column
}

// The source has these. Only a and c are tracked, and note is ignored. Column c comes only in a later round.
var (
	sourceNames = []string{"id", "a", "b", "note", "c"}
	tracked     = []string{"a", "c"}
)

const (
	rounds           = 10
	roundOfNewColumn = 4
)

// The rounds are dated in the future, except the last, which reads the clock. So its time is before that of
// the versions which it closes. That reading is then replaced by clockTime, which the SQL form is given.
var (
	firstDay  = time.Date(time.Now().Year()+2, 1, 1, 0, 0, 0, 0, time.UTC)
	clockTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

func newTwins(t *testing.T, scdType int) *twins {
	w := &twins{path: filepath.Join(t.TempDir(), "twins.db"), scdType: scdType}
	var err error
	if w.db, err = sql.Open("sqlite", w.path); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.db.Close() })
	w.db.SetMaxOpenConns(1)
	w.exec(t, "PRAGMA synchronous = OFF; CREATE TABLE by_sql (id)")
	w.names = []string{"id"}
	w.columns = []scd.Column{{Role: scd.Key}}
	w.addData(t, "a")
	w.addData(t, "b")
	w.add(t, "note", scd.Column{Role: scd.Ignored})
	w.add(t, "deleted_at", scd.Column{Role: scd.DeletedAt})
	if scdType == 2 {
		w.add(t, "valid_from", scd.Column{Role: scd.ValidFrom})
		w.add(t, "valid_to", scd.Column{Role: scd.ValidTo})
		w.add(t, "is_current", scd.Column{Role: scd.IsCurrent})
		w.add(t, "row_version", scd.Column{Role: scd.Version})
	}
	return w
}

func (w *twins) add(t *testing.T, name string, column scd.Column) {
	w.exec(t, "ALTER TABLE by_sql ADD "+name)
	w.names = append(w.names, name)
	w.columns = append(w.columns, column)
}

func (w *twins) addData(t *testing.T, name string) {
	index := len(w.columns)
	w.add(t, name, scd.Column{Role: scd.Compared, IsNew: true})
	if w.scdType == 3 && slices.Contains(tracked, name) {
		w.add(t, name+"_previous", scd.Column{Role: scd.Previous, Of: index})
		w.add(t, name+"_changed_at", scd.Column{Role: scd.ChangedAt, Of: index})
	}
}

func (w *twins) exec(t *testing.T, statement string) {
	t.Helper()
	if _, err := w.db.ExecContext(t.Context(), statement); err != nil {
		t.Fatal(statement, err)
	}
}

func (w *twins) query(t *testing.T, query string) (lines []string) {
	t.Helper()
	rows, err := w.db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(query, err)
	}
	defer rows.Close() //nolint:errcheck // they were only read
	for rows.Next() {
		var line string
		if err := rows.Scan(&line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return lines
}

// load puts one extract into both tables, and compares them.
func (w *twins) load(t *testing.T, random *rand.Rand, round int) {
	names := sourceNames
	track := tracked
	if round < roundOfNewColumn {
		names = names[:len(names)-1]
		track = track[:1]
	}
	if round == roundOfNewColumn {
		w.addData(t, "c")
	}
	// The first round makes the column for flags.
	deletes := []string{"flag", "apply", "ignore"}[random.IntN(3)*min(round, 1)]
	w.makeExtract(t, random, names)
	if round > 0 {
		w.editCarried(t, round)
	}

	at := firstDay.AddDate(0, 0, round)
	var stats table.Stats
	if round < rounds-1 {
		stats = w.syncByGo(t.Context(), t, track, deletes, at)
	} else {
		stats = w.syncByGo(t.Context(), t, track, deletes, time.Time{})
		w.replaceClock(t)
		at = clockTime
	}
	counts := w.syncBySQL(t, track, deletes, at)
	if want := fmt.Sprint(stats.Inserted, stats.Updated, stats.Deleted, stats.Unchanged); counts != want {
		t.Fatalf("round %d: SQL counts %s, and Go %s", round, counts, want)
	}
	cells := "quote(" + strings.Join(w.names, ") || ' ' || quote(") + ")"
	byGo := w.query(t, "SELECT "+cells+" FROM by_go ORDER BY 1")
	bySQL := w.query(t, "SELECT "+cells+" FROM by_sql ORDER BY 1")
	if diff := cmp.Diff(byGo, bySQL); diff != "" || len(byGo) == 0 {
		t.Fatalf("round %d, --deletes %s, columns %s (-Go +SQL):\n%s", round, deletes, w.names, diff)
	}
	for i := range w.columns {
		w.columns[i].IsNew = false
	}
}

// editCarried fills some rows of a column that only the targets have.
func (w *twins) editCarried(t *testing.T, round int) {
	if !slices.Contains(w.names, "remark") {
		w.exec(t, "ALTER TABLE by_go ADD remark TEXT")
		w.add(t, "remark", scd.Column{Role: scd.Carried})
	}
	for _, name := range []string{"by_go", "by_sql"} {
		w.exec(t, fmt.Sprintf("UPDATE %s SET remark = 'round %d' WHERE id %% 3 = %d", name, round, round%3))
	}
}

func (w *twins) replaceClock(t *testing.T) {
	for i, column := range w.columns {
		if slices.Contains([]scd.Role{scd.ValidFrom, scd.ValidTo, scd.ChangedAt, scd.DeletedAt}, column.Role) {
			w.exec(t, fmt.Sprintf("UPDATE by_go SET %[1]s = %s WHERE %[1]s < %[3]s", w.names[i], timeSQL(clockTime), timeSQL(firstDay)))
		}
	}
}

func timeSQL(at time.Time) string {
	if at.IsZero() {
		return "NULL"
	}
	return "'" + at.Format(time.DateTime) + "'"
}

// makeExtract uses so few keys and values that rows often stay, return, and change in one column only.
func (w *twins) makeExtract(t *testing.T, random *rand.Rand, names []string) {
	var rows []string
	for id := range 30 {
		cells := []string{fmt.Sprint(id)}
		for range names[1:] {
			cells = append(cells, []string{"NULL", "'x'", "'x'", "'x'", "'y'"}[random.IntN(5)])
		}
		if random.IntN(4) > 0 {
			rows = append(rows, "("+strings.Join(cells, ", ")+")")
		}
	}
	w.exec(t, "DROP TABLE IF EXISTS extract; CREATE TABLE extract (id INTEGER PRIMARY KEY, "+strings.Join(names[1:], " TEXT, ")+" TEXT); "+
		"INSERT INTO extract VALUES "+strings.Join(rows, ", "))
}

func (w *twins) syncByGo(ctx context.Context, t *testing.T, track []string, deletes string, at time.Time) table.Stats {
	options := rowdrift.SyncOptions{
		Diff:   rowdrift.DiffOptions{Ignore: []string{"note"}},
		Target: rowdrift.TargetOptions{SCD: w.scdType, Deletes: rowdrift.Deletes(deletes), AsOf: at, OpenEnd: w.openEnd, AddColumns: true},
	}
	if w.scdType > 1 {
		options.Target.Track = track
	}
	result, err := rowdrift.Sync(ctx, rowdrift.Address(w.path+"#extract"), w.path+"#by_go", options)
	if err != nil {
		t.Fatal(err)
	}
	return result.Stats
}

// syncBySQL returns the numbers of inserted, updated, deleted and unchanged keys.
func (w *twins) syncBySQL(t *testing.T, track []string, deletes string, at time.Time) string {
	policy := scd.Policy{Type: w.scdType, Deletes: deletes, Columns: w.columns}
	o := operands{names: w.names, at: at, openEnd: w.openEnd}
	facts := scd.SQLFacts{HasRow: "stored IS NOT NULL", IsFlagged: "old_deleted_at IS NOT NULL", InSource: "new_id IS NOT NULL", Differs: "0", TrackedDiffers: "0"}
	for i, column := range w.columns {
		if column.Role == scd.Compared {
			facts.Differs += " OR " + o.Changed(i)
		}
		if slices.Contains(track, w.names[i]) {
			facts.TrackedDiffers += " OR " + o.Changed(i)
		}
	}
	w.exec(t, fmt.Sprintf("DROP TABLE IF EXISTS keys; CREATE TABLE keys AS SELECT *, %s AS op, %s AS step FROM (%s)", policy.OpSQL(facts), policy.StepSQL(facts), w.keysSQL()))
	for _, step := range policy.UpdateSteps() {
		var assignments []string
		for _, a := range policy.Write(step).Update {
			assignments = append(assignments, w.names[a.Column]+" = "+a.SQL(o))
		}
		if step == scd.Delete {
			w.exec(t, fmt.Sprintf("DELETE FROM by_sql WHERE rowid IN (SELECT stored FROM keys WHERE step = %d)", step))
		} else {
			w.exec(t, fmt.Sprintf("UPDATE by_sql SET %s FROM keys WHERE by_sql.rowid = stored AND step = %d", strings.Join(assignments, ", "), step))
		}
	}
	var names, values []string
	for _, a := range policy.Write(policy.InsertStep()).Insert {
		names = append(names, w.names[a.Column])
		values = append(values, a.SQL(o))
	}
	w.exec(t, fmt.Sprintf("INSERT INTO by_sql (%s) SELECT %s FROM keys WHERE step = %d", strings.Join(names, ", "), strings.Join(values, ", "), policy.InsertStep()))
	return w.query(t, "SELECT printf('%d %d %d %d', SUM(op IS 'I'), SUM(op IS 'U'), SUM(op IS 'D'), SUM(op IS 'S')) FROM keys")[0]
}

// keysSQL has a row for each key, with its cells in the extract and in its current row.
func (w *twins) keysSQL() string {
	list := []string{"t.rowid AS stored"}
	for i, name := range w.names {
		switch w.columns[i].Role {
		case scd.Key, scd.Compared, scd.Ignored:
			list = append(list, "e."+name+" AS new_"+name, "t."+name+" AS old_"+name)
		case scd.Version:
			list = append(list, "(SELECT MAX(row_version) FROM by_sql WHERE id = k.id) AS old_"+name)
		default:
			list = append(list, "t."+name+" AS old_"+name)
		}
	}
	isCurrent := "1"
	if w.scdType == 2 {
		isCurrent = "t.valid_to IS " + timeSQL(w.openEnd)
		list = append(list, "COALESCE(t.valid_from, (SELECT MAX(valid_to) FROM by_sql WHERE id = k.id)) AS last")
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM (SELECT id FROM extract UNION SELECT id FROM by_sql) k " +
		"LEFT JOIN extract e ON e.id = k.id LEFT JOIN by_sql t ON t.id = k.id AND " + isCurrent
}

// operands are those of a row of keysSQL.
type operands struct {
	names       []string
	at, openEnd time.Time
}

func (o operands) Stored(column int) string   { return "old_" + o.names[column] }
func (o operands) Incoming(column int) string { return "new_" + o.names[column] }
func (o operands) ChangeTime() string         { return timeSQL(o.at) }
func (o operands) OpenEnd() string            { return timeSQL(o.openEnd) }

func (o operands) Changed(column int) string {
	return "(" + o.Stored(column) + " IS NOT " + o.Incoming(column) + ")"
}

func (operands) NotBeforeLast(time string) string {
	return "MAX(" + time + ", COALESCE(last, " + time + "))"
}

func (operands) Flag(_ int, isTrue bool) string  { return fmt.Sprint(isTrue) }
func (operands) Cast(_ int, value string) string { return value }

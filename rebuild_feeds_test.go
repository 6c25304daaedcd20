package rowdrift_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"pgregory.net/rapid"
)

// version is a row of the table id, a, b, c. Its cells may be the word NULL.
type version [4]string

var versionColumns = version{"id", "a", "b", "c"}

func (v version) String() string {
	for i, cell := range v {
		v[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		if cell == "NULL" {
			v[i] = ""
		}
	}
	return strings.Join(v[:], ",")
}

// rowChange lacks a row where the zero version stands. A truncate lacks both.
type rowChange struct{ before, after version }

// transaction is a commit of the source.
type transaction struct {
	number  int
	at      time.Time
	changes []rowChange
	// rows is the table after it, by id.
	rows map[string]version
}

// feedWriter writes a transaction as lines of a feed, in which each position starts with its number.
type feedWriter struct {
	name, file, header string
	// hasEmptyText and truncates say what the source can do.
	hasEmptyText, truncates bool
	write                   func(*rapid.T, transaction) []string
}

var feedWriters = []feedWriter{
	{"oracle-cdc", "feed.csv?null=", "OPERATION$,CSCN$,COMMIT_TIMESTAMP$,RSID$,ID,A,B,C", false, false, writeOracle},
	{"sqlserver-cdc", "feed.csv?null=", "__$start_lsn,__$seqval,__$operation,id,a,b,c,tran_end_time", true, false, writeSQLServer},
	{"debezium", "feed.jsonl", "", true, true, writeDebezium},
	{"goldengate", "feed.json", "", true, true, writeGoldenGate},
}

var noRow version

// sparse has blank in the cells that an update leaves alone, outside the key.
func (c rowChange) sparse(blank string) rowChange {
	for i := 1; i < len(c.before); i++ {
		if c.before != noRow && c.after != noRow && c.before[i] == c.after[i] {
			c.before[i] = blank
			c.after[i] = blank
		}
	}
	return c
}

// withoutKeyChanges turns those into deletes, which come first, and inserts.
func withoutKeyChanges(changes []rowChange) (split []rowChange) {
	var inserts []rowChange
	for _, c := range changes {
		if c.before != noRow && c.after != noRow && c.before[0] != c.after[0] {
			inserts = append(inserts, rowChange{after: c.after})
			c.after = noRow
		}
		split = append(split, c)
	}
	return append(split, inserts...)
}

// halves writes a change's rows under the codes for an insert, a delete, and an update's two.
func (c rowChange) halves(codes [4]string, line func(code string, row version) string) []string {
	switch {
	case c.before == noRow:
		return []string{line(codes[0], c.after)}
	case c.after == noRow:
		return []string{line(codes[1], c.before)}
	}
	return []string{line(codes[2], c.before), line(codes[3], c.after)}
}

func writeOracle(t *rapid.T, tx transaction) (lines []string) {
	for i, c := range tx.changes {
		if rapid.IntRange(0, 3).Draw(t, "logging") > 0 {
			c = c.sparse("NULL")
		}
		lines = append(lines, c.halves([4]string{"I ", "D", "UO", "UN"}, func(code string, row version) string {
			return fmt.Sprintf("%s,%d,%s,%d,%s", code, tx.number, tx.at.Format(time.DateTime), i+9, row)
		})...)
	}
	return lines
}

func writeSQLServer(_ *rapid.T, tx transaction) (lines []string) {
	for i, c := range withoutKeyChanges(tx.changes) {
		// The last column is large, so its old value is there only if it changes.
		if c.before != noRow && (c.after == noRow || c.before[3] == c.after[3]) {
			c.before[3] = "NULL"
		}
		lines = append(lines, c.halves([4]string{"2", "1", "3", "4"}, func(code string, row version) string {
			return fmt.Sprintf("0x%020d,0x%020X,%s,%s,%s", tx.number, i+9, code, row, tx.at.Format(time.DateTime))
		})...)
	}
	return lines
}

func (v version) json() string {
	if v == noRow {
		return "null"
	}
	fields := []string{`"id":` + v[0]}
	for i := 1; i < len(v); i++ {
		text, _ := json.Marshal(v[i])
		if v[i] != "absent" {
			fields = append(fields, strconv.Quote(versionColumns[i])+":"+strings.Replace(string(text), `"NULL"`, "null", 1))
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// code picks among those for an insert, a delete, an update and a truncate.
func (c rowChange) code(codes string) byte {
	return codes[map[[2]bool]int{{false, true}: 0, {true, false}: 1, {true, true}: 2, {false, false}: 3}[[2]bool{c.before != noRow, c.after != noRow}]]
}

func writeDebezium(t *rapid.T, tx transaction) (lines []string) {
	const schema = `{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"type":"int32","field":"id"},` +
		`{"type":"string","field":"a"},{"type":"string","field":"b"},{"type":"string","field":"c"}]}]}`
	for i, c := range withoutKeyChanges(tx.changes) {
		op := c.code("cdut")
		if op == 'u' && rapid.Bool().Draw(t, "toast") {
			c = rowChange{after: c.sparse("__debezium_unavailable_value").after}
		}
		line := fmt.Sprintf(`{"before":%s,"after":%s,"source":{"connector":"postgresql","table":"t","sequence":"[\"%d\",\"%d\"]","ts_ms":%d},"op":"%c","ts_ms":1}`,
			c.before.json(), c.after.json(), tx.number, i+9, tx.at.UnixMilli(), op)
		if tx.at.Minute()%2 == 0 {
			line = `{"schema":` + schema + `,"payload":` + line + "}"
		}
		lines = append(lines, line)
		if op == 'd' {
			lines = append(lines, "null")
		}
	}
	return lines
}

func writeGoldenGate(t *rapid.T, tx transaction) (lines []string) {
	for i, c := range tx.changes {
		op := c.code("IDUT")
		c = c.sparse("absent")
		if op != 'I' && op != 'T' && rapid.Bool().Draw(t, "no old values") {
			c.before = version{c.before[0], "absent", "absent", "absent"}
		}
		lines = append(lines, fmt.Sprintf(`{"table":"S.T","op_type":"%c","op_ts":"%s","pos":"%010d-%d","primary_keys":["id"],"before":%s,"after":%s}`,
			op, tx.at.Format("2006-01-02 15:04:05.000000"), tx.number, i+9, c.before.json(), c.after.json()))
	}
	return lines
}

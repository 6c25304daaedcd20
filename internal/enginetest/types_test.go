//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// typeCase is a column type, and values that are all different: each as SQL and then as it must be spelled.
type typeCase struct {
	sqlType string
	values  []string
}

var postgresTypes = []typeCase{
	{"boolean", []string{"true", "true", "false", "false"}},
	{"smallint", []string{"-32768", "-32768", "7", "7"}},
	{"bigint", []string{"9007199254740993", "9007199254740993", "9007199254740992", "9007199254740992"}},
	{"oid", []string{"4294967295", "4294967295"}},
	{"numeric(9,2)", []string{"40", "40.00", "4", "4.00", "-0.5", "-0.50"}},
	{"numeric", []string{"'NaN'", "NaN", "1e-30", "0.000000000000000000000000000001", "0", "0", "100", "100", "1", "1"}},
	{"money", []string{"1234.5", "1234.50"}},
	{"real", []string{"0.1", "0.1", "0.10000001", "0.10000001", "'-Infinity'", "-Infinity"}},
	{"double precision", []string{"0.3", "0.3", "0.30000000000000004", "0.30000000000000004", "'NaN'", "NaN", "1e300", "1e+300", "'Infinity'", "Infinity"}},
	{"text", []string{"''", "", "' '", " ", "'a'", "a", "'A'", "A", `'\.'`, `\.`, `E'a,"\n'`, "a,\"\n"}},
	{`text COLLATE blind`, []string{"'a'", "a", "'A'", "A"}},
	{"char(5)", []string{"'K7'", "K7", "' K7'", " K7"}},
	{"date", []string{"'2031-05-06'", "2031-05-06", "'infinity'", "infinity", "'0044-03-15 BC'", "-0043-03-15", "'0044-03-15'", "0044-03-15"}},
	{"timestamp", []string{"'2031-05-06 08:00:00.120'", "2031-05-06T08:00:00.12", "'2031-05-06 08:00:00.1204'", "2031-05-06T08:00:00.1204", "'-infinity'", "-infinity"}},
	{"timestamptz", []string{"'2031-01-10 09:00:00+03'", "2031-01-10T06:00:00Z", "'2031-01-10 09:00:00Z'", "2031-01-10T09:00:00Z"}},
	{"time", []string{"'24:00'", "24:00:00", "'00:00'", "00:00:00", "'08:00:00.50'", "08:00:00.5"}},
	{"timetz", []string{"'08:00+02'", "08:00:00+02:00", "'08:00+05:30'", "08:00:00+05:30"}},
	{"interval", []string{"'1 day'", "P1D", "'24 hours'", "PT24H", "'-14 months 3.5 seconds'", "P-1Y-2MT3.5S"}},
	{"uuid", []string{"'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
	{"json", []string{`'{"a":  1}'`, `{"a":  1}`, "'null'", "null"}},
	{"jsonb", []string{`'{"a":[1,"x"]}'`, `{"a": [1, "x"]}`, `'"null"'`, `"null"`, "'null'", "null"}},
	{"bytea", []string{`'\x00ff'`, `\x00ff`, "''", `\x`}},
	{"bit(1)", []string{"B'1'", "true", "B'0'", "false"}},
	{"varbit", []string{"B'0101'", "0101", "B'101'", "101"}},
	{"int[]", []string{"'{1,NULL}'", "{1,NULL}", "'{}'", "{}", "'[2:3]={1,NULL}'", "[2:3]={1,NULL}"}},
	{"mood", []string{"'sad'", "sad", "'ok'", "ok"}},
	{"pair", []string{"'(,)'", "(,)", "'(1,x)'", "(1,x)"}},
	{"positive", []string{"5", "5"}},
	{"inet", []string{"'192.0.2.1'", "192.0.2.1", "'192.0.2.1/24'", "192.0.2.1/24"}},
	{"int4range", []string{"'[1,2]'", "[1,3)"}},
	{"xml", []string{"'<a/>'", "<a/>", "'<b/>'", "<b/>"}},
	{"box", []string{"'(1,1),(0,0)'", "(1,1),(0,0)", "'(2,2),(1,1)'", "(2,2),(1,1)"}},
}

var long = strings.Repeat("m", 9000)

var mysqlTypes = []typeCase{
	{"tinyint(1)", []string{"1", "1", "3", "3"}},
	{"int(5) zerofill", []string{"42", "42"}},
	{"bigint unsigned", []string{"18446744073709551615", "18446744073709551615", "18446744073709551614", "18446744073709551614"}},
	{"decimal(65,2)", []string{"40", "40.00", "4", "4.00", strings.Repeat("9", 63), strings.Repeat("9", 63) + ".00"}},
	{"float", []string{"0.1", "0.1", "0.10000001", "0.10000001"}},
	{"double", []string{"0.3", "0.3", "0.30000000000000004", "0.30000000000000004", "1e300", "1e+300"}},
	{"bit(1)", []string{"1", "true", "0", "false"}},
	{"bit(4)", []string{"5", "0101", "0", "0000"}},
	{"year", []string{"2031", "2031"}},
	{"varchar(10)", []string{"''", "", "' '", " ", "'e'", "e", "'E'", "E", "'é'", "é", "'e '", "e ", "'😀'", "😀", "'😁'", "😁"}},
	{"varchar(10) character set latin1", []string{"'crème'", "crème", "'creme'", "creme", "'5€'", "5€"}},
	{"varchar(10) character set utf16", []string{"'東'", "東", "'西'", "西"}},
	{"char(5)", []string{"'K7 '", "K7", "'k7'", "k7"}},
	{"longtext", []string{"'" + long + "A'", long + "A", "'" + long + "B'", long + "B", "'" + long + "b'", long + "b"}},
	{"enum('b','a')", []string{"'a'", "a", "'b'", "b"}},
	{"set('a','b')", []string{"'b,a'", "a,b", "''", ""}},
	{"date", []string{"'2031-05-06'", "2031-05-06", "'0000-00-00'", "0000-00-00", "'2031-00-09'", "2031-00-09"}},
	{"datetime(6)", []string{"'2031-05-06 08:00:00.120'", "2031-05-06T08:00:00.12", "'2031-05-06 08:00:10'", "2031-05-06T08:00:10", "'0000-00-00'", "0000-00-00T00:00:00"}},
	{"timestamp NULL", []string{"'2031-01-10 06:00:00'", "2031-01-10T06:00:00Z"}},
	{"time(2)", []string{"'-838:00:00'", "-838:00:00", "'08:00:00.5'", "08:00:00.5"}},
	{"json", []string{`'{"a": 1}'`, `{"a": 1}`, "'null'", "null", `'"a"'`, `"a"`, `'"A"'`, `"A"`}},
	{"varbinary(4)", []string{"x'00ff'", `\x00ff`, "x''", `\x`, "x'20'", `\x20`}},
	{"longblob", []string{"CONCAT(REPEAT('m', 5000), x'ff')", `\x` + strings.Repeat("6d", 5000) + "ff", "CONCAT(REPEAT('m', 5000), x'fe')", `\x` + strings.Repeat("6d", 5000) + "fe"}},
	{"point", []string{"POINT(0, 0)", `\x000000000101000000` + strings.Repeat("0", 32)}},
}

var typeCases = map[*testEngine][]typeCase{
	postgres: postgresTypes,
	mySQL:    mysqlTypes,
	mariaDB: append([]typeCase{
		{"uuid", []string{"'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
		{"inet6", []string{"'::1'", "::1"}},
	}, mysqlTypes...),
	sqlite: {
		{"", []string{"1", "1", "'1'", "1", "x'31'", `\x31`, `'\x31'`, `\x31`, "1.5", "1.5", "''", "", "x''", `\x`}},
		{"integer", []string{"9007199254740993", "9007199254740993", "9007199254740992", "9007199254740992", "'n/a'", "n/a"}},
		{"real", []string{"0.3", "0.3", "0.30000000000000004", "0.30000000000000004", "9e999", "Infinity"}},
		{"text collate nocase", []string{"'a'", "a", "'A'", "A", "'a' || char(0) || 'b'", "a\x00b", "'a' || char(0) || 'c'", "a\x00c"}},
		{"text collate rtrim", []string{"'a'", "a", "'a '", "a "}},
		{"boolean", []string{"1", "true", "0", "false", "2", "2"}},
		{"datetime", []string{"'2031-01-10 09:00:00+03:00'", "2031-01-10 09:00:00+03:00", "'soon'", "soon"}},
	},
}

func (db *database) prepareTypes(t *testing.T) {
	if db.testEngine == postgres {
		db.run(t, "CREATE TYPE mood AS ENUM ('sad', 'ok')", "CREATE TYPE pair AS (n int, t text)", "CREATE DOMAIN positive AS int CHECK (VALUE > 0)",
			"CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
			// The session must undo these.
			"ALTER DATABASE "+db.dbName+" SET timezone = 'Asia/Tokyo'", "ALTER DATABASE "+db.dbName+" SET datestyle = 'German'",
			"ALTER DATABASE "+db.dbName+" SET extra_float_digits = -5", "ALTER DATABASE "+db.dbName+" SET bytea_output = 'escape'")
	}
}

func TestEveryType(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		db.prepareTypes(t)
		for _, test := range typeCases[db.testEngine] {
			t.Run(test.sqlType, func(t *testing.T) { checkType(t, db, test) })
		}
	})
}

// checkType pairs each value with each, NULL included: only a value and itself may be equal.
func checkType(t *testing.T, db *database, test typeCase) {
	literals := []string{"NULL"}
	spellings := []string{"NULL"}
	for i := 0; i < len(test.values); i += 2 {
		literals = append(literals, test.values[i])
		spellings = append(spellings, "'"+test.values[i+1]+"'")
	}
	var oldRows, newRows []string
	for i, before := range literals {
		for j, after := range literals {
			id := i*len(literals) + j
			oldRows = append(oldRows, fmt.Sprint(id, ", ", before))
			newRows = append(newRows, fmt.Sprint(id, ", ", after))
		}
	}
	columns := "id integer primary key, v " + test.sqlType
	older := db.create(t, "a", columns, oldRows...)
	newer := db.create(t, "b", columns, newRows...)
	for _, w := range waysTogether {
		changes, stats, err := w.diff(older, newer, rowdrift.DiffOptions{})
		if err != nil || len(changes) != len(oldRows)-len(literals) || stats.Unchanged != int64(len(literals)) {
			t.Errorf("%s: got %+v, %v", w, stats, err)
		}
		for _, change := range changes {
			var id int
			_, _ = fmt.Sscanf(change.After["id"], "'%d'", &id)
			if before, after := spellings[id/len(literals)], spellings[id%len(literals)]; change.Before["v"] != before || change.After["v"] != after {
				t.Fatalf("%s: got %.60s to %.60s, want %.60s to %.60s", w, change.Before["v"], change.After["v"], before, after)
			}
		}
	}
	if test.sqlType == "" {
		return // 1 and '1' are one key
	}
	// The type also serves in a key, where it may be NULL.
	asKey := rowdrift.DiffOptions{Key: []string{"v"}, Where: fmt.Sprint("id < ", len(literals))}
	expect(t, waysTogether, newer, newer, asKey, "")
	expectError(t, waysTogether, older, newer, asKey, "(old): key v=NULL appears more than once")
	asKey.Where = fmt.Sprint("id >= ", len(oldRows)-2)
	expectError(t, waysTogether[2:5], older, older, asKey, "(old): key v=", "appears more than once")
}

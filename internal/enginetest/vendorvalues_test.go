//go:build unix

package enginetest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

// vendorCase is a type with a value as SQL, as it is read, and as PostgreSQL has it.
type vendorCase struct{ declared, literal, spelled, inPostgres string }

var oracleCases = []vendorCase{
	{"NUMBER", "0.25", "0.25", "numeric"}, {"NUMBER", "-12345678901234567890123456789.5", "-12345678901234567890123456789.5", "numeric"},
	{"NUMBER(9,2)", "40", "40.00", "numeric"}, {"NUMBER(18,0)", "-42", "-42", "bigint"},
	{"BINARY_DOUBLE", "0.30000000000000004", "0.30000000000000004", "float8"}, {"BINARY_FLOAT", "0.1", "0.1", "float4"},
	{"DATE", "'2031-05-06 08:09:10'", "2031-05-06T08:09:10", "timestamp"}, {"TIMESTAMP(6)", "'2031-03-30 02:30:00.000120'", "2031-03-30T02:30:00.00012", "timestamp"},
	{"TIMESTAMP(6) WITH TIME ZONE", "'2031-05-06 01:00:00 +03:00'", "2031-05-05T22:00:00Z", "timestamptz"},
	{"VARCHAR2(9 CHAR)", "'crème 5€ '", "crème 5€ ", "text"}, {"NVARCHAR2(9)", `UNISTR('\6771')`, "東", "text"}, {"CHAR(5 BYTE)", "'K7'", "K7", "text"},
	{"RAW(4)", "x'00ff'", `\x00ff`, "bytea"},
}

// origin is POINT (0 0) as SQL Server stores it.
const origin = "00000000010c00000000000000000000000000000000"

var sqlServerCases = []vendorCase{
	{"bit", "1", "true", "boolean"}, {"tinyint", "255", "255", "int"}, {"bigint", "-9007199254740993", "-9007199254740993", "bigint"},
	{"decimal(9,2)", "40", "40.00", "numeric"}, {"money", "0.1234", "0.1234", "numeric"}, {"float", "0.30000000000000004e0", "0.30000000000000004", "float8"}, {"real", "0.1", "0.1", "float4"},
	{"date", "'2031-05-06'", "2031-05-06", "date"}, {"time(7)", "'08:00:00.12'", "08:00:00.12", "time"}, {"datetime", "'2031-05-06T08:00:00.007'", "2031-05-06T08:00:00.007", "timestamp"},
	{"datetime2(7)", "'2031-05-06T08:00:00.00012'", "2031-05-06T08:00:00.00012", "timestamp"}, {"datetimeoffset(7)", "'2031-05-06T01:00:00+03:00'", "2031-05-05T22:00:00Z", "timestamptz"},
	{"uniqueidentifier", "'00112233-4455-6677-8899-AABBCCDDEEFF'", "00112233-4455-6677-8899-aabbccddeeff", "uuid"},
	{"varchar(9)", "'crème 5€ '", "crème 5€ ", "text"}, {"nvarchar(max)", "'東😀'", "東😀", "text"}, {"char(5)", "'K7'", "K7", "text"}, {"varbinary(4)", "x'00ff00'", `\x00ff00`, "bytea"},
	{"hierarchyid", "'/1/3/'", "/1/3/", "text"}, {"geometry", "x'" + origin + "'", `\x` + origin, "bytea"},
}

// typed makes a table with a column of each type, a row of values and a row of NULL.
func (v *vendor) typed(t *testing.T, db *database, name string) (address string, cases []vendorCase) {
	cases = map[bool][]vendorCase{true: oracleCases, false: sqlServerCases}[v.isOracle()]
	columns := "id int primary key"
	values := "1"
	for i, c := range cases {
		columns = fmt.Sprintf("%s, c%d =%s", columns, i, c.declared)
		values = values + ", " + c.literal
	}
	return db.create(t, name, columns, values, "2"+strings.Repeat(", NULL", len(cases))), cases
}

func mustCopy(t *testing.T, from, to string, options syncing, want string) {
	t.Helper()
	if result, err := rowdrift.Sync(t.Context(), rowdrift.Address(from), to, options); err != nil || counts(result.Stats) != want {
		t.Fatalf("%s: got %s, %v; want %s", to, counts(result.Stats), err, want)
	}
}

func (v *vendor) everyType(t *testing.T) {
	db := v.newDatabase(t, "")
	pg := postgres.newDatabase(t, "")
	older, cases := v.typed(t, db, "a")
	changes, _, err := waysApart[1].diff(db.url+"#(select * from a where id = 2)", older, byID)
	if err != nil || len(changes) != 1 {
		t.Fatal(changes, err)
	}
	columns := "id int"
	values := "1"
	for i, c := range cases {
		if got := strings.Trim(changes[0].After[fmt.Sprint("c", i)], "'"); got != c.spelled {
			t.Errorf("%s: got %s, want %s", c.declared, got, c.spelled)
		}
		columns = fmt.Sprintf("%s, c%d %s", columns, i, c.inPostgres)
		values = values + ", '" + c.spelled + "'"
	}
	inPostgres := pg.create(t, "a", columns, values, "2"+strings.Repeat(", NULL", len(cases)))
	expect(t, waysApart, older, inPostgres, byID, "")
	// Into a table with those very types, and into tables that are made for them.
	same, _ := v.typed(t, db, "b")
	db.run(t, "UPDATE b SET id = id + 1 WHERE id = 2", "UPDATE b SET id = 2 WHERE id = 1")
	mustCopy(t, inPostgres, same, keyed(syncing{}), "+1 ~1 -1")
	mustCopy(t, older, db.url+"#c", syncing{}, "+2 ~0 -0")
	mustCopy(t, inPostgres, db.url+"#d", keyed(syncing{}), "+2 ~0 -0")
	mustCopy(t, older, pg.url+"#e", syncing{}, "+2 ~0 -0")
	expect(t, waysTogether, older, same, byID, "")
	for _, copied := range []string{db.url + "#c", db.url + "#d", pg.url + "#e"} {
		expect(t, onlyLocal, older, copied, byID, "")
	}
}

func (v *vendor) misfits(t *testing.T) {
	cases := [][2]string{{"varchar(3)", "abcd"}, {"char(3)", "a "}, {"decimal(5,2)", "1.005"}, {"smallint", "40000"}, {"real", "0.123456789"}, {"timestamp(3)", "2031-05-06 08:00:00.0001"}}
	if v.isOracle() {
		cases = append(cases, [][2]string{{"=DATE", "2031-05-06 08:00:00.5"}, {"=NUMBER", "0." + strings.Repeat("1", 41)}, {"=RAW(1)", `\x`}, {"=RAW(1)", `\x0102`}}...)
	} else {
		cases = append(cases, [][2]string{{"=datetime", "2031-05-06 23:59:59.999"}, {"=nvarchar(1)", "😀"}, {"=binary(2)", `\x01`}, {"=float", "NaN"}}...)
	}
	if !v.isOracle() && v.h2 == nil {
		cases = append(cases, [2]string{"=varchar(3) COLLATE Latin1_General_CI_AS", "東"})
	}
	db := v.newDatabase(t, "")
	for _, test := range cases {
		db.create(t, "t", "id int PRIMARY KEY, amount "+test[0], "1, NULL")
		db.refuses(t, "id,amount / 1, / 2, / 3,"+test[1]+" / 4,", syncing{}, "key id=3", "amount")
	}
}

func (v *vendor) emptyTextIsNull(t *testing.T) {
	db := v.newDatabase(t, "")
	pg := postgres.newDatabase(t, "")
	const columns = "id varchar(9), v varchar(9)"
	newer := pg.create(t, "a", columns, "'1', ''", "'2', NULL", "'3', ' '", "'', 'x'")
	expect(t, waysApart, db.create(t, "a", columns, "'1', NULL", "'2', NULL", "'3', NULL", "NULL, 'x'"), newer, byID, "U3")
	hashed := keyed(syncing{Target: rowdrift.TargetOptions{SCD: 2, HashColumn: "h"}})
	mustCopy(t, newer, db.url+"#t", hashed, "+4 ~0 -0")
	mustCopy(t, newer, db.url+"#t", hashed, "+0 ~0 -0")
	pg.run(t, "UPDATE a SET v = 'y' WHERE id = ''")
	mustCopy(t, newer, db.url+"#t", hashed, "+0 ~1 -0")
	pg.run(t, "INSERT INTO a VALUES (NULL, 'x')")
	expectError(t, waysApart, db.url+"#a", newer, byID, "appears more than once")

	older := db.create(t, "b", "id int, a varchar(9), b varchar(9)", "1, 'x;', 'y'", "2, 'x', NULL", "3, '1:a', NULL", "4, NULL, 'c'", "5, 'a', 'a'")
	expect(t, waysTogether, older, db.create(t, "c", "id int, a varchar(9), b varchar(9)", "1, 'x', ';y'", "2, NULL, 'x'", "3, NULL, '1:a'", "4, '-', 'c'", "5, 'a ', 'a'"), byID, "U1 U2 U3 U4 U5")
	// A row that is too long to hash is compared here.
	long := "'" + strings.Repeat("m", 899)
	row := func(id, end string) string { return id + strings.Repeat(", "+long+"'", 2) + ", " + long + end + "'" }
	const wide = "id int, a text, b text, c text"
	expect(t, waysTogether, db.create(t, "b", wide, row("1", "A"), row("2", "A")), db.create(t, "c", wide, row("1", "A"), row("2", "B")), byID, "U2")
}

func (v *vendor) largeObjects(t *testing.T) {
	db := v.newDatabase(t, "")
	pg := postgres.newDatabase(t, "")
	from := pg.create(t, "a", "id int primary key, body text, image bytea", "1, 'short', '\\x01'", "2, repeat('é', 40000), convert_to(repeat('m', 40000), 'UTF8')", "3, NULL, ''", "4, NULL, NULL")
	to := db.create(t, "t", "id int primary key, body =CLOB, image =BLOB")
	mustCopy(t, from, to, syncing{}, "+4 ~0 -0")
	pg.run(t, "UPDATE a SET body = body || 'x' WHERE id = 2", "UPDATE a SET image = NULL WHERE id = 3")
	expect(t, onlyLocal, from, to, byID, "U2 U3")
	mustCopy(t, from, to, syncing{}, "+0 ~2 -0")
	expect(t, onlyLocal, from, to, byID, "")
	expectError(t, waysTogether[2:], to, to, byID, "cannot be used", `"BODY"`, "CLOB")
	expect(t, slices.Delete(slices.Clone(waysTogether), 3, 4), to, to, with(func(o *rowdrift.DiffOptions) { o.Ignore = []string{"body", "image"} }), "")
}

func (v *vendor) narrowCharacterSet(t *testing.T) {
	db := v.onH2(t)
	db.run(t, "UPDATE STANDIN.FACTS SET characters = 'WE8MSWIN1252'")
	const columns = "id int, v varchar(9), n =NVARCHAR2(9)"
	older := db.create(t, "t", columns, "1, 'crème', '東'", "2, '5€', '東'")
	expect(t, waysTogether, older, db.create(t, "b", columns, "1, 'crème', '東'", "2, '5€', '西'"), byID, "U2")
	expect(t, waysApart, older, postgres.newDatabase(t, "").create(t, "a", "id int, v text, n text", "1, 'crème', '東'", "2, '5£', '東'"), byID, "U2")
	db.refuses(t, "id,v,n / 1,東,東", syncing{}, "key id=1", "character set")
	db.sync(t, "id,v,n / 1,5€,西", syncing{}, "+0 ~1 -1")
	db.run(t, "DROP TABLE t")
	db.sync(t, "id,v / 1,東", syncing{}, "+1 ~0 -0")
}

func (v *vendor) capitalNames(t *testing.T) {
	db := v.newDatabase(t, "")
	flagging := syncing{Target: rowdrift.TargetOptions{SCD: 3, Track: []string{"v"}, Deletes: rowdrift.DeletesFlag}}
	db.sync(t, "id,v,Two Words,select / 1,a,x,y / 2,b,x,y", flagging, "+2 ~0 -0")
	db.sync(t, "id,v,Two Words,select / 1,c,x,y", flagging, "+0 ~1 -1")
	db.holds(t, `SELECT id, v, v_previous, "Two Words", "SELECT" FROM t WHERE deleted_at IS NULL`, "1,c,a,x,y")
	db.holds(t, "SELECT target FROM rowdrift_state", "T")
	expect(t, onlyLocal, db.url+"#t", db.url+`#(select id, v, "Two Words", "SELECT" from t where id = '1')`, byID, "")
}

func (v *vendor) identityColumns(t *testing.T) {
	db := v.newDatabase(t, "")
	db.create(t, "t", "id =int IDENTITY PRIMARY KEY, n int, extra varchar(9) NOT NULL DEFAULT 'new'")
	db.sync(t, "id,n / 0,1 / 7,2", syncing{}, "+2 ~0 -0")
	db.sync(t, "id,n / 0,1 / 7,3 / 9,", syncing{}, "+1 ~1 -0")
	db.holds(t, all, "0,1,new / 7,3,new / 9,NULL,new")
}

// withoutUTF8 is a server before 2019, whose digests are of UTF-16.
func (v *vendor) withoutUTF8(t *testing.T) {
	db := v.onH2(t)
	db.run(t, "UPDATE STANDIN.FACTS SET code_page = NULL")
	const columns = "id int primary key, v text"
	older := db.create(t, "a", columns, "1, '東'", "2, '東'")
	rows := []string{"1, '東'", "2, '西'"}
	expect(t, waysTogether, older, db.create(t, "b", columns, rows...), byID, "U2")
	newer := postgres.newDatabase(t, "").create(t, "b", columns, rows...)
	expect(t, onlyLocal, older, newer, vAs(table.Text), "U2")
	expectError(t, waysApart[2:], older, newer, byID, "no hash function in common")
}

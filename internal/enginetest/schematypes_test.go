//go:build unix

package enginetest_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// family is a set of types whose values mean the same in every engine.
type family struct {
	name string
	// plain spells the values 1 to plainValues, which every type of the family holds.
	plain string
	// odd has the other values, each after the words that a type must have in "holds" to hold it.
	odd   []sample
	types []sqlType
	// created says what a column holds that rowdrift makes for a source in another engine, where that is not everything.
	created map[string]string
	// isNumber is set if a literal has no quotes, and isKey if the family may be in a key or a unique index.
	isNumber, isKey bool
}

const plainValues = 9

// sample is a cell. The zero value is NULL.
type sample struct {
	needs, text string
	isSet       bool
}

// sqlType is a declared type in some engines: s, p, a and y stand for SQLite, PostgreSQL, MariaDB and MySQL.
// Besides what its values need, "holds" has "long" for a type that MySQL and MariaDB cannot index whole.
type sqlType struct{ engines, declared, holds string }

func (e *testEngine) letter() string {
	return map[*testEngine]string{sqlite: "s", postgres: "p", mariaDB: "a", mySQL: "y"}[e]
}

func (s sqlType) has(words string) bool {
	held := strings.Fields(s.holds)
	return s.holds == everything || !slices.ContainsFunc(strings.Fields(words), func(word string) bool { return !slices.Contains(held, word) })
}

const everything = "*"

// samples takes pairs of what a value needs and its text.
func samples(pairs ...string) (list []sample) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, sample{needs: pair[0], text: pair[1], isSet: true})
	}
	return list
}

var integers = &family{
	name: "integer", plain: "%d", isNumber: true, isKey: true,
	odd: samples("", "0", "", "127", "sign", "-1", "16", "32767", "32", "2147483647", "32", "2147483646", "64", "9223372036854775807",
		"64 sign", "-9223372036854775808", "65", "18446744073709551615"),
	types: []sqlType{
		{"pay", "SMALLINT", "sign 16"}, {"pay", "INTEGER", "sign 16 32"}, {"spay", "BIGINT", "sign 16 32 64"}, {"s", "INTEGER", "sign 16 32 64"},
		{"ay", "TINYINT", "sign"}, {"ay", "BIGINT UNSIGNED", "16 32 64 65"}, {"ay", "INT(6) UNSIGNED ZEROFILL", "16 32"}, {"pay", "NUMERIC(20)", "sign 16 32 64 65"},
	},
}

const anyText = "free emoji blank 300 twin"

var texts = &family{
	name: "text", plain: "v%d", isKey: true,
	odd: samples("free", "", "free", `it's "a", \N\`, "free", "two\r\nlines\t", "free", "NULL", "free", "007", "free", "é", "free emoji", "😀", "free blank", "end ",
		"free 300", strings.Repeat("long ", 59)+"text.", "free 300 900", strings.Repeat("x", 900), "free nul", "a\x00b", "free twin", "V1", "free twin blank pad", "v2 "),
	types: []sqlType{
		{"s", "TEXT", anyText + " 900 nul pad"}, {"s", "VARCHAR(20)", anyText + " 900 nul pad"}, {"s", "TEXT COLLATE NOCASE", "free emoji blank 300 900"},
		{"p", "TEXT", anyText + " 900 pad"}, {"p", "VARCHAR(300)", anyText + " pad"}, {"p", "VARCHAR(50)", "free emoji blank twin pad"}, {"p", "CHAR(20)", "free emoji twin"},
		{"p", "label", ""}, {"p", "short_text", "free emoji blank twin pad"},
		{"ay", "TEXT", "free emoji blank 300 900 nul long"}, {"ay", "VARCHAR(50)", "free emoji blank nul"}, {"ay", "CHAR(20)", "free emoji"},
		{"ay", "VARCHAR(300) CHARACTER SET latin1", "free blank 300 nul"}, {"ay", "VARCHAR(20) COLLATE utf8mb4_bin", "free emoji blank twin nul"},
		{"ay", "ENUM(" + labels + ")", ""},
	},
	created: map[string]string{"p": anyText + " 900 pad"},
}

const labels = "'v9', 'v1', 'v2', 'v3', 'v4', 'v5', 'v6', 'v7', 'v8'"

var timestamps = &family{
	name: "timestamp", plain: "2021-03-0%d 04:05:06", isKey: true,
	odd: samples("", "1000-01-01 00:00:00", "micro", "9999-12-31 23:59:59.999999", "micro", "1969-12-31 23:59:59.5", "endless", "infinity", "zero", "0000-00-00 00:00:00"),
	types: []sqlType{
		{"s", "TIMESTAMP", "micro"}, {"p", "TIMESTAMP", "micro endless"}, {"p", "TIMESTAMP(0)", "endless"}, {"ay", "DATETIME", "zero"}, {"ay", "DATETIME(6)", "micro zero"},
	},
	created: map[string]string{"p": "micro endless", "a": "micro zero", "y": "micro zero"},
}

var instants = &family{
	name: "instant", plain: "2021-03-0%d 04:05:06", isKey: true,
	odd:   samples("", "2038-01-19 03:14:00", "micro", "2000-02-29 00:00:00.000001", "far", "2500-01-01 00:00:00"),
	types: []sqlType{{"p", "TIMESTAMPTZ", "micro far"}, {"ay", "TIMESTAMP", ""}, {"ay", "TIMESTAMP(6)", "micro"}},
}

var binaries = &family{
	name: "binary", plain: "\xff\x00'%d", isKey: true,
	odd: samples("any", "", "any", "\x00", "any 300", strings.Repeat("\\\x80", 150)),
	types: []sqlType{
		{"s", "BLOB", "any 300"}, {"p", "BYTEA", "any 300"}, {"ay", "BLOB", "any 300 long"}, {"ay", "VARBINARY(200)", "any"}, {"ay", "BINARY(4)", ""},
	},
}

var families = []*family{
	integers, integers, integers, texts, texts, texts, timestamps, instants, binaries,
	{
		name: "decimal", plain: "%d.25", isNumber: true, isKey: true,
		odd: samples("", "0", "", "-0.01", "", "9999.99", "wide", "12345678901234567890.0123456789", "free", "1e-40", "free", "'NaN'"),
		types: []sqlType{
			{"spay", "DECIMAL(6, 2)", ""}, {"pay", "DECIMAL(40, 10)", "wide"}, {"p", "NUMERIC", "wide free"},
		},
		created: map[string]string{"a": "wide", "y": "wide"},
	},
	{
		name: "float", plain: "%d.5", isNumber: true, isKey: true,
		odd: samples("", "0", "", "-0.1", "", "1.14", "free", "1e30", "free 64", "0.30000000000000004", "free 64", "1.7976931348623157e308", "free 64", "5e-324",
			"special", "'NaN'", "special", "'-Infinity'"),
		types: []sqlType{
			{"s", "REAL", "free 64"}, {"p", "REAL", "free special"}, {"p", "DOUBLE PRECISION", "free 64 special"},
			{"ay", "FLOAT", "free"}, {"ay", "DOUBLE", "free 64"}, {"ay", "FLOAT(12, 4)", ""}, {"ay", "DOUBLE(10, 2)", ""},
		},
		created: map[string]string{"a": "free 64", "y": "free 64"},
	},
	{
		name: "boolean", plain: "(%d > 4)", isNumber: true,
		types: []sqlType{{"spay", "BOOLEAN", ""}, {"ay", "BIT(1)", ""}},
	},
	{
		name: "date", plain: "2021-03-0%d", isKey: true,
		odd:     samples("", "0001-01-01", "", "9999-01-01", "endless", "infinity", "endless", "0044-03-15 BC", "zero", "0000-00-00"),
		types:   []sqlType{{"s", "DATE", ""}, {"p", "DATE", "endless"}, {"ay", "DATE", "zero"}},
		created: map[string]string{"p": "endless", "a": "zero", "y": "zero"},
	},
	{
		name: "time", plain: "0%d:30:00", isKey: true,
		odd:     samples("", "00:00:00", "micro", "23:59:59.999999", "span", "-838:59:59", "span", "100:00:00"),
		types:   []sqlType{{"sp", "TIME", "micro"}, {"ay", "TIME", "span"}, {"ay", "TIME(6)", "micro span"}},
		created: map[string]string{"p": "micro"},
	},
	{
		name: "uuid", plain: "123e4567-e89b-42d3-a456-42661417400%d", isKey: true,
		odd:   samples("", "00000000-0000-0000-0000-000000000000"),
		types: []sqlType{{"spa", "UUID", ""}, {"y", "CHAR(36)", ""}},
	},
	{
		name: "json", plain: `{"b": [%d, null], "a": "é\n"}`,
		odd:   samples("", "null", "", `"text"`, "", "[]", "", `{"n": 1.50}`, "exact", "[0.12345678901234567890123]"),
		types: []sqlType{{"s", "JSON TEXT", "exact"}, {"pa", "JSON", "exact"}, {"p", "JSONB", "exact"}, {"y", "JSON", ""}}, created: map[string]string{"y": ""},
	},
	{name: "interval", plain: "%d days 02:00:00", isKey: true, odd: samples("", "-1 year 2 mons", "", "00:00:00.000001"), types: []sqlType{{"p", "INTERVAL", ""}}},
	{name: "array", plain: `{%d,"b c",NULL}`, odd: samples("", "{}"), types: []sqlType{{"p", "TEXT[]", ""}}},
	{name: "address", plain: "2001:db8::%d", isKey: true, types: []sqlType{{"p", "INET", ""}, {"a", "INET6", ""}}},
	{name: "enum", plain: "v%d", isKey: true, odd: samples("", ""), types: []sqlType{{"ay", "ENUM(" + labels + ")", ""}, {"sp", "TEXT", ""}}},
	{name: "money", plain: "%d.25", isNumber: true, isKey: true, odd: samples("", "-1234.5"), types: []sqlType{{"p", "MONEY", ""}, {"say", "DECIMAL(12, 2)", ""}}},
	{name: "set", plain: "v%d", odd: samples("", "", "", "v9,v1"), types: []sqlType{{"ay", "SET(" + labels + ")", ""}}},
	{name: "year", plain: "200%d", isNumber: true, isKey: true, odd: samples("", "2155", "", "0"), types: []sqlType{{"ay", "YEAR", ""}, {"sp", "INTEGER", ""}}},
	{name: "bits", plain: "b'%04b'", isNumber: true, isKey: true, types: []sqlType{{"pay", "BIT(4)", ""}}},
}

func (f *family) typesIn(e *testEngine) []sqlType {
	return slices.DeleteFunc(slices.Clone(f.types), func(s sqlType) bool { return !strings.Contains(s.engines, e.letter()) })
}

func (f *family) plainValue(n int) sample { return sample{text: fmt.Sprintf(f.plain, n), isSet: true} }

// valuesIn returns the values that all the types hold.
func (f *family) valuesIn(types ...sqlType) (values []sample) {
	for n := range plainValues {
		values = append(values, f.plainValue(n+1))
	}
	for _, value := range f.odd {
		if !slices.ContainsFunc(types, func(s sqlType) bool { return !s.has(value.needs) }) {
			values = append(values, value)
		}
	}
	return values
}

func (f *family) literal(e *testEngine, value sample) string {
	inHex := hex.EncodeToString([]byte(value.text))
	switch {
	case !value.isSet:
		return "NULL"
	case f.isNumber:
		return value.text
	case f == binaries && e == postgres:
		return `'\x` + inHex + "'"
	case f == binaries:
		return "x'" + inHex + "'"
	case e == sqlite && strings.Contains(value.text, "\x00"):
		return "CAST(x'" + inHex + "' AS TEXT)"
	case e.isMySQL():
		return "'" + strings.NewReplacer("'", "''", `\`, `\\`, "\x00", `\0`).Replace(value.text) + "'"
	}
	return "'" + strings.ReplaceAll(value.text, "'", "''") + "'"
}

//go:build unix

package enginetest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift"
)

// sentValues are the values of one column in the records of a connector.
type sentValues struct {
	name, declared, connector string
	// schema is that of the column, or empty for records without one.
	schema string
	// values are JSON, separated by " / ". stored are the same in SQL, unless the run is to stop with refusal.
	values, stored, refusal string
	encoding                string
}

func (c sentValues) check(t *testing.T, db *database) {
	t.Helper()
	var records, rows []string
	for id, sent := range strings.Split(c.values, " / ") {
		record := fmt.Sprintf(`{"op":"c","after":{"id":%d,"v":%s},"source":{"connector":%q}}`, id, sent, c.connector)
		if c.schema != "" {
			record = `{"schema":{"fields":[{"field":"after","fields":[{"field":"id","type":"int32"},{"field":"v",` + c.schema + `}]}]},"payload":` + record + "}"
		}
		records = append(records, record)
	}
	for id, stored := range strings.Split(c.stored, " / ") {
		if c.refusal == "" {
			rows = append(rows, fmt.Sprint(id, ", ", stored))
		}
	}
	columns := "id integer PRIMARY KEY, v " + c.declared
	db.run(t, "DROP TABLE IF EXISTS rowdrift_state")
	target := db.create(t, "t", columns)
	want := db.create(t, "wanted", columns, rows...)
	var options rowdrift.ApplyOptions
	if c.encoding != "" {
		options.Feed.Encodings = map[string]string{"v": c.encoding}
	}
	_, err := rowdrift.Apply(t.Context(), rowdrift.Reader("feed.jsonl", strings.NewReader(strings.Join(records, "\n"))), target, options)
	if (err == nil) != (c.refusal == "") || err != nil && !says(err, c.refusal) {
		t.Errorf("%s: got %v, want %q", c.name, err, c.refusal)
		return
	}
	changes, err := rowdrift.Diff(t.Context(), rowdrift.Address(want), rowdrift.Address(target), rowdrift.DiffOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()
	if stats, err := changes.Stats(); err != nil || !stats.Equal() {
		t.Errorf("%s: got %s, want %s: %v", c.name, db.rows(t, "SELECT * FROM t"), c.stored, err)
	}
}

const (
	decimalSchema = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	dateSchema    = `"type":"int32","name":"io.debezium.time.Date"`
	bitsSchema    = `"type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"12"}`
	pointSchema   = `"type":"struct","name":"io.debezium.data.geometry.Point"`
	sentPoint     = `{"x":1.0,"y":2.5,"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAARA","srid":null}`
)

func TestDebeziumValuesInPostgres(t *testing.T) {
	const pg = "postgresql"
	db := postgres.newDatabase(t, "")
	for _, c := range []sentValues{
		{name: "a far date first", declared: "timestamp", connector: pg, values: "253402300799000000 / 1760000000000000", stored: "'9999-12-31 23:59:59' / '2025-10-09 08:53:20'"},
		{name: "no connector", declared: "timestamp", values: "253402300799000000 / 1760000000000000", stored: "'9999-12-31 23:59:59' / '2025-10-09 08:53:20'"},
		{name: "a later value settles the unit", declared: "timestamp", connector: pg, values: "86400000000 / 1760000000000000", stored: "'1970-01-02' / '2025-10-09 08:53:20'"},
		{name: "three digits", declared: "timestamp(3)", connector: pg, values: "1760000000000", stored: "'2025-10-09 08:53:20'"},
		{name: "a column that may be wider", declared: "timestamp", connector: "mysql", values: "1760000000000", refusal: "--feed-encoding v=ms or v=us"},
		{name: "a stated unit", declared: "timestamp", connector: "mysql", values: "1760000000000", encoding: "ms", stored: "'2025-10-09 08:53:20'"},
		{name: "a wrong unit", declared: "timestamp", connector: pg, values: "1760000000000000", encoding: "ms", refusal: "check --feed-encoding"},
		{name: "seven digits in six", declared: "timestamp", connector: "sqlserver", values: "160000000000000000", refusal: "v=us or v=ns"},
		{name: "a time", declared: "time(3)", connector: pg, values: "36803000", stored: "'10:13:23'"},
		{name: "a time of SQL Server", declared: "time(3)", connector: "sqlserver", values: "36803000", stored: "'10:13:23'"},
		{name: "a time of MySQL", declared: "time(3)", connector: "mysql", values: "36803000", stored: "'00:00:36.803'"},
		{name: "a time of any connector", declared: "time(3)", values: "36803000", refusal: "v=ms or v=us"},
		{name: "a date of Oracle", declared: "date", connector: "oracle", values: "0 / 1679529600000", stored: "'1970-01-01' / '2023-03-23'"},
		{name: "infinite dates", declared: "date", connector: pg, values: "-2147472692 / -2147472691 / 19439", stored: "'infinity' / '-infinity' / '2023-03-23'"},
		{name: "an infinite date with its schema", declared: "date", schema: dateSchema, values: "-2147472692", stored: "'infinity'"},
		{name: "an infinite timestamp", declared: "timestamp", connector: pg, values: "9223372036825200000", stored: "'infinity'"},
		{name: "an interval", declared: "interval", connector: pg, values: "1500000", stored: "'1.5 seconds'"},
		{name: "nanoseconds", declared: "interval", schema: `"type":"int64","name":"io.debezium.time.NanoDuration"`, values: "1500000000", stored: "'1.5 seconds'"},
		{name: "hex or base64", declared: "bytea", connector: pg, values: `"deadbeef"`, refusal: "v=base64 or v=hex"},
		{name: "the same as a string", declared: "bytea", schema: `"type":"string"`, values: `"deadbeef"`, refusal: "v=base64 or v=hex"},
		{name: "stated hex", declared: "bytea", values: `"deadbeef"`, encoding: "hex", stored: `'\xdeadbeef'`},
		{name: "hex", declared: "bytea", values: `"deadbeef" / "ff" / ""`, stored: `'\xdeadbeef' / '\xff' / ''`},
		{name: "base64", declared: "bytea", values: `"deadbeef" / "3q0="`, stored: `'\x75e69d6de79f' / '\xdead'`},
		{name: "a decimal", declared: "numeric(9,2)", values: `"1234" / "MDk="`, stored: "-26588.24 / 123.45"},
		{name: "digits or base64", declared: "numeric(9,0)", values: `"1234"`, refusal: "v=base64 or v=plain"},
		{name: "special decimals", declared: "numeric", schema: `"type":"string"`, values: `"POSITIVE_INFINITY" / "NAN" / "1.5"`, stored: "'Infinity' / 'NaN' / 1.5"},
		{name: "a huge scale", declared: "numeric", schema: strings.Replace(decimalSchema, `"2"`, `"2000000000"`, 1), values: `"MDk="`, refusal: "scale is missing or beyond"},
		{name: "a huge scale of its own", declared: "numeric", values: `{"scale":2000000000,"value":"MDk="}`, refusal: "scale is missing or beyond"},
		{name: "decimals", declared: "jsonb", schema: `"type":"array","items":{` + decimalSchema + "}", values: `["MDk=",null]`, stored: "'[123.45,null]'"},
		{name: "dates", declared: "jsonb", schema: `"type":"array","items":{` + dateSchema + "}", values: "[19439]", stored: `'["2023-03-23"]'`},
		{name: "decimals in an array", declared: "numeric[]", schema: `"type":"array","items":{` + decimalSchema + "}", values: `["MDk=",null]`, stored: "'{123.45,NULL}'"},
		{name: "dates in an array", declared: "date[]", schema: `"type":"array","items":{` + dateSchema + "}", values: "[19439,-2147472692]", stored: "'{2023-03-23,infinity}'"},
		{name: "a widened float", declared: "real", connector: "mysql", values: "3.140000104904175 / 0.800000011920929 / 1", stored: "3.14 / 0.8 / 1"},
		{name: "a double", declared: "real", connector: "mysql", values: "3.141592653589793", refusal: "too precise"},
		{name: "bits", declared: "bit(12)", schema: bitsSchema, values: `"BQE=" / ""`, stored: "B'000100000101' / B'000000000000'"},
		{name: "bits that vary", declared: "varbit(12)", schema: bitsSchema, values: `"BQE="`, refusal: "leading zeros"},
		{name: "bits as a number", declared: "integer", schema: bitsSchema, values: `"BQE="`, stored: "261"},
		{name: "a point", declared: "point", connector: pg, schema: pointSchema, values: sentPoint, stored: "'(1,2.5)'"},
	} {
		c.check(t, db)
	}
}

func TestDebeziumValuesInMySQL(t *testing.T) {
	onEach(t, []*testEngine{mariaDB, mySQL}, func(t *testing.T, db *database) {
		for _, c := range []sentValues{
			{name: "a widened float", declared: "float", schema: `"type":"double"`, values: "3.140000104904175", stored: "3.14"},
			{name: "bits", declared: "bit(12)", schema: bitsSchema, values: `"BQE="`, stored: "b'000100000101'"},
			{name: "a point", declared: "point", schema: pointSchema, values: sentPoint, stored: "POINT(1, 2.5)"},
			{name: "a point without its schema", declared: "point", values: sentPoint, stored: "POINT(1, 2.5)"},
			{name: "a time beyond a day", declared: "time", values: "-360000000000", stored: "'-100:00:00'"},
			{name: "whole seconds", declared: "datetime", values: "1760000000000", stored: "'2025-10-09 08:53:20'"},
		} {
			c.connector = "mysql"
			c.check(t, db)
		}
	})
}

func TestDebeziumValueIsHeldAgainstOthersInATextColumn(t *testing.T) {
	onEach(t, engines, func(t *testing.T, db *database) {
		target := db.create(t, "t", "id integer PRIMARY KEY, v varchar(20)", "1, '2020-01-01'")
		_, err := rowdrift.Apply(t.Context(), rowdrift.Reader("feed.jsonl", strings.NewReader(`{"op":"c","after":{"id":2,"v":20458}}`)), target, rowdrift.ApplyOptions{})
		if err == nil || !says(err, "--type v=date") {
			t.Errorf("got %v", err)
		}
	})
}

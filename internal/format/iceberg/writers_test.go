package iceberg_test

import (
	"strings"
	"testing"
)

const (
	typeNames  = "id|boolean|int|long|float|double|decimal|wide|date|time|timestamp|timestamptz|string|uuid|fixed|binary"
	typeValues = `true|-2147483648|9223372036854775807|0.1|0.1|-12.30|1234567890123456789012345678.0123456789|1969-12-31|23:59:58.000001|` +
		`1969-12-31T23:59:59.999999|2026-01-31T18:00:00Z|a,"b" é|f79c3e09-677c-4bbd-a479-3f349cb785e7|\x00ff|\x01`
	// liveRows is the latest snapshot of trino/deletes.
	liveRows = "id|title|day / 1|a|2026-01-01 / 2|again|2026-01-01 / 3|C|2026-01-01 / 4|d|2026-01-01 / 6|f|2026-01-02 / 7|g|NULL"
)

// checkPyiceberg holds the tables to what testdata/write.py put in them.
func checkPyiceberg(t *testing.T, table func(name string) lakeTable) {
	// The values are in the file, in its partition, and in the schema.
	for _, name := range []string{"types", "partitions", "defaults"} {
		t.Run(name, func(t *testing.T) {
			table(name).want(t, latest, typeNames+" / 1|"+typeValues+" / 2"+strings.Repeat("|NULL", 15))
		})
	}
	table("empty").want(t, latest, "id")
	table("imported").want(t, latest, `id|title|points / 1|Ann|[{"east":5}] / 2|Bo|[]`)
	table("imported").want(t, table("imported").snapshot(t, 0), `id|name|points / 1|Ann|[{"x":5}]`)

	evolved := table("evolved")
	first := `price|id|b|a|ratio|point|items|scores|note / 1.50|1|a1|b1|0.10000000149011612|{"east":1,"y":null}|[{"code":"s"}]|{"k":{"m":0.5}}|NULL`
	evolved.want(t, latest, first+` / 123456789.00|1099511627776|b2|a2|0.1|{"east":3,"y":4}|[]|{}|added`)
	evolved.want(t, named("idle"), first)
	evolved.want(t, named("before"), `id|a|b|note|ratio|price|point|items|scores / 1|a1|b1|dropped|0.1|1.50|{"x":1,"y":2}|[{"sku":"s"}]|{"k":{"n":0.5}}`)

	orders := table("orders")
	orders.want(t, latest, "id|city / 1|a%b / 3|c/d / 4|e")
	orders.want(t, named("main"), "id|city / 1|a%b / 3|c/d / 4|e")
	orders.want(t, named("monday"), "id|city / 1|a%b / 2|c/d / 3|c/d")
	orders.want(t, named("audit"), "id|city / 1|a%b / 3|c/d / 4|e / 5|e")
}

func TestTablesOfPyiceberg(t *testing.T) {
	checkPyiceberg(t, func(name string) lakeTable { return fixture(t, "pyiceberg/"+name) })
}

// checkTrino holds the tables to what testdata/trino.sql put in them.
func checkTrino(t *testing.T, table func(name string) lakeTable) {
	deletes := table("deletes")
	deletes.want(t, latest, liveRows)
	deletes.want(t, deletes.snapshot(t, 0), "id|name|day")
	deletes.want(t, deletes.snapshot(t, 2), "id|name|day / 1|a|2026-01-01 / 3|c|2026-01-01 / 4|d|2026-01-01 / 6|f|2026-01-02 / 7|g|NULL")
	table("types").want(t, latest, `id|u|t|ts|tz|d|b|r|nested / 1|f79c3e09-677c-4bbd-a479-3f349cb785e7|01:02:03.000004|`+
		`1969-12-31T23:59:59.999999|2026-01-31T18:00:00Z|-1.500|\x00ff|0.1|{"a":[1,null],"m":{"7":"x"}}`)
	table("orc").want(t, latest, "error: it needs a file in the format ORC, which is not implemented")
	table("avro").want(t, latest, "error: it needs a file in the format AVRO, which is not implemented")
}

func TestTablesOfTrino(t *testing.T) {
	checkTrino(t, func(name string) lakeTable { return fixture(t, "trino/"+name) })
}

//go:build lake && unix

package iceberg_test

import (
	"archive/zip"
	"bytes"
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rowdrift/rowdrift/internal/enginetest"
	"github.com/rowdrift/rowdrift/internal/format/formattest"
)

// lastIn returns the table in a folder to which nothing writes any more.
func lastIn(t *testing.T, folder string) lakeTable {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(folder, "metadata", "0*.metadata.json"))
	if len(names) == 0 {
		t.Fatalf("%s has no table", folder)
	}
	return lakeTable(slices.Max(names))
}

// keep replaces a writer's archive in testdata if UPDATE_SCRIPTS is set. That has only the files that are read.
func keep(t *testing.T, writer string, tables map[string]lakeTable) {
	t.Helper()
	if os.Getenv("UPDATE_SCRIPTS") == "" {
		return
	}
	kept := fstest.MapFS{}
	for name, table := range tables {
		for _, file := range table.files(t, "") {
			copied := name + strings.TrimPrefix(file, table.root())
			isManifest := filepath.Ext(file) == ".avro" && filepath.Base(filepath.Dir(file)) == "metadata"
			switch {
			case file == string(table):
				copied = name + "/metadata/latest.metadata.json"
			case filepath.Ext(file) != ".parquet" && !isManifest:
				continue
			}
			content, err := os.ReadFile(file)
			check(t, err)
			kept[copied] = &fstest.MapFile{Data: content}
		}
	}
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	check(t, errors.Join(archive.AddFS(kept), archive.Close()))
	check(t, os.WriteFile(filepath.Join("testdata", writer+".zip"), content.Bytes(), 0o600))
}

func python(t *testing.T, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "python-pyiceberg", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestLakePyiceberg(t *testing.T) {
	warehouse := t.TempDir()
	python(t, "testdata/write.py", warehouse)
	tables := map[string]lakeTable{}
	checkPyiceberg(t, func(name string) lakeTable {
		tables[name] = lastIn(t, filepath.Join(warehouse, "db", name))
		return tables[name]
	})
	keep(t, "pyiceberg", tables)
}

func TestLakeTrino(t *testing.T) {
	cluster, err := enginetest.StartTrino("-XX:TieredStopAtLevel=1")
	check(t, err)
	defer cluster.Stop()
	db := cluster.DB("iceberg", "lake")
	defer db.Close() //nolint:errcheck // the cluster is thrown away
	run := func(statement string) {
		t.Helper()
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	warehouse := t.TempDir()
	run("CREATE SCHEMA lake WITH (location = 'file://" + warehouse + "')")
	table := func(name string) lakeTable {
		folders, _ := filepath.Glob(filepath.Join(warehouse, name+"-*"))
		return lastIn(t, strings.Join(folders, ""))
	}
	script, err := os.ReadFile("testdata/trino.sql")
	check(t, err)
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(script), ";\n"), ";\n") {
		run(statement)
	}
	tables := map[string]lakeTable{}
	checkTrino(t, func(name string) lakeTable {
		tables[name] = table(name)
		return tables[name]
	})
	keep(t, "trino", tables)

	for _, statement := range []string{
		"CREATE TABLE big WITH (partitioning = ARRAY['orderstatus']) AS SELECT orderkey, orderstatus, orderdate, comment FROM tpch.tiny.orders",
		"DELETE FROM big WHERE orderkey % 7 = 0",
		"UPDATE big SET orderstatus = 'X' WHERE orderkey % 5 = 0 AND orderstatus = 'F'",
		"ALTER TABLE big SET PROPERTIES partitioning = ARRAY['year(orderdate)']",
		"MERGE INTO big USING tpch.tiny.orders o ON big.orderkey = o.orderkey WHEN MATCHED AND o.orderkey % 11 = 0 THEN UPDATE SET comment = 'merged' " +
			"WHEN NOT MATCHED AND o.orderkey % 2 = 0 THEN INSERT VALUES (o.orderkey, 'N', o.orderdate, '')",
		"ALTER TABLE big EXECUTE optimize",
		"DELETE FROM big WHERE orderkey BETWEEN 1000 AND 30000",
	} {
		run(statement)
	}
	big := table("big")
	for i := range big.metadata(t)["snapshot-log"].([]any) {
		snapshot := big.snapshot(t, i)
		rows, err := big.open(t, snapshot)
		check(t, err)
		got, err := formattest.Rows(t, rows, formattest.Limits()[0])
		check(t, err)
		want := selectAll(t, db, "SELECT format('%s|%s|%s|%s', orderkey, orderstatus, orderdate, comment) FROM big FOR VERSION AS OF "+snapshot.Name)
		if !slices.Equal(slices.Sorted(slices.Values(got[1:])), want) || len(want) < 5000 {
			t.Errorf("snapshot %d has %d rows, which are not Trino's %d", i, len(got)-1, len(want))
		}
	}
}

func selectAll(t *testing.T, db *sql.DB, query string) (lines []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	check(t, err)
	defer rows.Close() //nolint:errcheck // Err is checked
	for rows.Next() {
		var line string
		check(t, rows.Scan(&line))
		lines = append(lines, line)
	}
	check(t, rows.Err())
	slices.Sort(lines)
	return lines
}

//go:build unix

package enginetest_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/sijms/go-ora/v2/network"

	"github.com/rowdrift/rowdrift"
)

// onH2 is for a test that sets what a real server decides for itself.
func (v *vendor) onH2(t *testing.T) *database {
	if v.h2 == nil {
		t.Skip("only a stand-in can be told to do this")
	}
	t.Cleanup(func() { v.h2.Intercept(nil) })
	return v.newDatabase(t, "")
}

// failing has each statement with some words fail.
func (v *vendor) failing(words string, err error) {
	v.h2.Intercept(func(statement string) error {
		return map[bool]error{true: err}[strings.Contains(statement, words)]
	})
}

func (v *vendor) denial() error {
	if v.isOracle() {
		return network.NewOracleError(1031)
	}
	return mssql.Error{Number: 229, Class: 14, Message: "The permission was denied"}
}

// badInput goes through the real driver where no server is needed.
func (v *vendor) badInput(t *testing.T) {
	db := v.newDatabase(t, "")
	good := db.create(t, "a", "id int primary key, v int", "1, 1")
	odd := db.create(t, "b", "id int primary key, v ="+v.pick("BFILE", "sql_variant"))
	expectError(t, onlyLocal, good, odd, byID, "(new)", `column "v" has the type`, "name a query")
	expectError(t, onlyLocal, good, db.url+"#c", byID, "no such table")
	expectError(t, onlyLocal, good, db.url+"#(select nope from a)", byID, "(new)", "nope")
	if _, err := rowdrift.Sync(t.Context(), rowdrift.Address(good), db.url+"#nowhere.t", syncing{}); err == nil || !says(err, `no schema "nowhere"`) {
		t.Errorf("got %v", err)
	}

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
			_ = conn.Close()
		}
	}()
	elsewhere := fmt.Sprintf("%s://etl:secret@%s/erp", v.name, listener.Addr())
	expectError(t, onlyLocal[1:], elsewhere+"#a", good, byID, "(old): cannot connect", "server is running")
	_ = listener.Close()
	expectError(t, onlyLocal[1:], elsewhere+"#a", good, byID, "(old): cannot connect", "server is running")
	expectError(t, onlyLocal[1:], elsewhere+v.pick("?timeout=soon", "?encrypt=maybe")+"#a", good, byID, v.pick("timeout", "encrypt"))
}

// failedRun fails a run once it has changed rows. Oracle would commit those on a plain logoff.
func (v *vendor) failedRun(t *testing.T) {
	db := v.onH2(t)
	db.sync(t, "id,v / 1,a / 2,b", syncing{}, "+2 ~0 -0")
	const next = "id,v / 1,x / 3,c"
	for _, words := range []string{v.pick(`INSERT INTO "PUBLIC"."T"`, "INSERT INTO [dbo].[t]"), "SET version", v.pick("CREATE GLOBAL", "CREATE TABLE #")} {
		v.failing(words, v.denial())
		db.refuses(t, next, syncing{}, "(target)", "have that right granted")
		v.failing(words, io.ErrUnexpectedEOF)
		db.refuses(t, next, syncing{}, "(target)", "the connection was lost")
	}
	v.failing(v.pick(`FROM "PUBLIC"."T"`, "FROM [dbo].[t]"), v.denial())
	expectError(t, waysTogether, db.url+"#t", db.url+"#t", byID, "have that right granted")
	v.h2.Intercept(nil)
	db.sync(t, next, syncing{}, "+1 ~1 -1")
	if v.isOracle() {
		db.holds(t, "SELECT table_name FROM all_tables WHERE owner = 'PUBLIC'", "ROWDRIFT_STATE / T")
	}
}

// probes has a server that lacks a function, and one on which a function means something else.
func (v *vendor) probes(t *testing.T) {
	db := v.onH2(t)
	hash := v.pick("STANDARD_HASH", "dbo.HASHBYTES")
	const columns = "id int primary key, v varchar(9)"
	older := db.create(t, "a", columns, "1, 'a'", "2, 'b'")
	newer := db.create(t, "b", columns, "1, 'A'", "2, 'b'")
	for _, step := range [][2]string{{"DROP ALIAS " + hash, "lacks something"}, {"CREATE ALIAS " + hash + " FOR 'Bridge.brokenHash'", "does not treat letter case as expected"}} {
		db.run(t, step[0])
		if _, stats, err := (way{}).diff(older, newer, byID); err != nil || stats.Strategy != "local" || stats.Updated != 1 {
			t.Errorf("got %+v, %v", stats, err)
		}
		expectError(t, waysTogether[2:], older, newer, byID, "cannot be used", step[1])
	}
}

// tiedTables returns two schemas of which the second can follow the first only in a certain order.
func (v *vendor) tiedTables(t *testing.T) (from, to *database) {
	from = v.newDatabase(t, "")
	to = v.newDatabase(t, "")
	for i, db := range []*database{from, to} {
		db.create(t, "parent", "id int PRIMARY KEY", fmt.Sprint(i), "9")
		db.create(t, "child", "id int PRIMARY KEY, parent int NOT NULL, FOREIGN KEY (parent) REFERENCES parent (id)", fmt.Sprint("1, ", i))
	}
	from.run(t, "CREATE VIEW seen AS SELECT * FROM child")
	return from, to
}

func syncSchema(t *testing.T, from, to *database) {
	t.Helper()
	results, err := rowdrift.SyncTables(t.Context(), from.url+"#*", to.url+"#*", rowdrift.SyncTablesOptions{})
	if err != nil || len(results) != 2 || results[0].Err != nil || results[1].Err != nil {
		t.Fatalf("got %+v, %v", results, err)
	}
}

func (v *vendor) wholeSchema(t *testing.T) {
	from, to := v.tiedTables(t)
	syncSchema(t, from, to)
	to.holds(t, "SELECT p.id, c.id FROM parent p LEFT JOIN child c ON c.parent = p.id", "0,1 / 9,NULL")
}

//go:build unix

package enginetest_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"
	"github.com/sijms/go-ora/v2/configurations"

	"github.com/rowdrift/rowdrift/internal/engine/oracle"
	"github.com/rowdrift/rowdrift/internal/engine/sqlserver"
	"github.com/rowdrift/rowdrift/internal/enginetest/standin"
	"github.com/rowdrift/rowdrift/table"
)

// vendor is Oracle or SQL Server: a real one, if a variable has the URL of its administrator, or else H2.
type vendor struct {
	*testEngine
	dialect string
	admin   *url.URL
	// h2 is nil for a real server.
	h2 *standin.Server
}

// throwAway starts the name of each test's user or database.
const throwAway = "rowdrift_test"

func newVendor(t *testing.T, dialect string) *vendor {
	skipIfShort(t, dialect)
	v := &vendor{dialect: dialect}
	v.testEngine = &testEngine{name: dialect, open: v.open, makeTable: v.makeTable}
	location := os.Getenv("ROWDRIFT_TEST_" + strings.ToUpper(v.name) + "_URL")
	if location == "" {
		v.standIn(t)
		location = fmt.Sprintf("%s://%[2]s:secret@127.0.0.1:%d/%[2]s", dialect, throwAway, v.h2.Port)
	}
	var err error
	if v.admin, err = url.Parse(location); err != nil {
		t.Fatal("the server's URL is not valid")
	}
	return v
}

// standIn leaves other names than the tests' own to the real drivers.
func (v *vendor) standIn(t *testing.T) {
	var err error
	if v.h2, err = standin.Start(); errors.Is(err, standin.ErrNotInstalled) && !postgres.required() {
		announce(fmt.Sprintf("skipped the tests for %s: %v; make test installs it\n", v.name, err))
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	realOracle := oracle.NewConnector
	realSQLServer := sqlserver.NewConnector
	t.Cleanup(func() {
		oracle.NewConnector = realOracle
		sqlserver.NewConnector = realSQLServer
		v.h2.Stop()
	})
	oracle.NewConnector = func(location string, dialer configurations.DialerContext) driver.Connector {
		if !strings.Contains(location, throwAway) {
			return realOracle(location, dialer)
		}
		return v.h2.Oracle(location, dialer)
	}
	sqlserver.NewConnector = func(config msdsn.Config, dialer mssql.Dialer) driver.Connector {
		if !strings.HasPrefix(config.Database, throwAway) {
			return realSQLServer(config, dialer)
		}
		return v.h2.SQLServer(config, dialer)
	}
}

func (v *vendor) isOracle() bool { return v.dialect == "oracle" }

func (v *vendor) pick(ofOracle, ofSQLServer string) string {
	return map[bool]string{true: ofOracle, false: ofSQLServer}[v.isOracle()]
}

// open makes a user in Oracle, and a database in SQL Server.
func (v *vendor) open(t *testing.T, db *database) {
	t.Helper()
	db.dbName = fmt.Sprint(throwAway, "_", os.Getpid(), "_", strings.TrimPrefix(db.dbName, "test"))
	own := *v.admin
	admin := &database{DB: v.connect(*v.admin)}
	drop := "ALTER DATABASE " + db.dbName + " SET SINGLE_USER WITH ROLLBACK IMMEDIATE; DROP DATABASE " + db.dbName
	if v.isOracle() {
		own.User = url.UserPassword(db.dbName, "secret_1A")
		drop = "DROP USER " + db.dbName + " CASCADE"
		admin.run(t, "CREATE USER "+db.dbName+` IDENTIFIED BY "secret_1A"`,
			"GRANT CREATE SESSION, CREATE TABLE, CREATE VIEW, CREATE SEQUENCE, UNLIMITED TABLESPACE, SELECT ANY DICTIONARY TO "+db.dbName)
	} else {
		own.Path = "/" + db.dbName
		admin.run(t, "CREATE DATABASE "+db.dbName, "ALTER DATABASE "+db.dbName+" SET ALLOW_SNAPSHOT_ISOLATION ON")
	}
	db.DB = v.connect(own)
	db.url = own.String()
	t.Cleanup(func() {
		if _, err := admin.ExecContext(context.WithoutCancel(t.Context()), drop); errors.Join(err, admin.Close()) != nil {
			t.Log(err)
		}
	})
}

func (v *vendor) connect(location url.URL) *sql.DB {
	if v.isOracle() {
		return sql.OpenDB(fixtures{oracle.NewConnector(location.String(), new(net.Dialer)), v})
	}
	options := location.Query()
	options.Set("database", strings.TrimPrefix(location.Path, "/"))
	location.Path = ""
	location.RawQuery = options.Encode()
	config, _ := msdsn.Parse(location.String()) // what is wrong with it shows on connecting
	return sql.OpenDB(fixtures{sqlserver.NewConnector(config, new(net.Dialer)), v})
}

// fixtures adapts the suite's own statements to Oracle, which before version 23 has neither IF EXISTS nor booleans.
type fixtures struct {
	driver.Connector
	*vendor
}

type fixtureConn struct {
	driver.Conn
	driver.ConnBeginTx
}

func (f fixtures) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := f.Connector.Connect(ctx)
	if err != nil || !f.isOracle() {
		return conn, err
	}
	own := fixtureConn{conn, conn.(driver.ConnBeginTx)}
	const format = "'YYYY-MM-DD HH24:MI:SS'"
	_, err = own.ExecContext(ctx, "ALTER SESSION SET TIME_ZONE = '+00:00' NLS_DATE_FORMAT = "+format+" NLS_TIMESTAMP_FORMAT = "+format, nil)
	return own, err
}

func (c fixtureConn) ExecContext(ctx context.Context, statement string, _ []driver.NamedValue) (driver.Result, error) {
	plain := strings.Replace(statement, " IF EXISTS", "", 1)
	result, err := c.Conn.(driver.ExecerContext).ExecContext(ctx, plain, nil)
	if err != nil && plain != statement && strings.Contains(err.Error(), "ORA-00942") {
		return driver.ResultNoRows, nil
	}
	return result, err
}

func (c fixtureConn) QueryContext(ctx context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	return c.Conn.(driver.QueryerContext).QueryContext(ctx, query, nil)
}

// vendorTypes has PostgreSQL's name for a type, and then Oracle's and SQL Server's.
var vendorTypes = [][3]string{
	{`int|integer`, "NUMBER(9,0)", "int"}, {`smallint`, "NUMBER(4,0)", "smallint"}, {`bigint`, "NUMBER(19,0)", "bigint"}, {`boolean`, "NUMBER(1,0)", "bit"},
	{`(?:decimal|numeric)(\(.*?\))`, "NUMBER$1", "decimal$1"}, {`double precision`, "BINARY_DOUBLE", "float"}, {`real|float\(24\)`, "BINARY_FLOAT", "real"},
	{`text`, "VARCHAR2(900 CHAR)", "nvarchar(max)"}, {`varchar\((\d+)\)`, "VARCHAR2($1 CHAR)", "nvarchar($1)"}, {`char\((\d+)\)`, "CHAR($1 CHAR)", "nchar($1)"},
	{`timestamptz`, "TIMESTAMP(6) WITH TIME ZONE", "datetimeoffset(6)"}, {`timestamp(\(\d\))`, "TIMESTAMP$1", "datetime2$1"}, {`timestamp`, "TIMESTAMP(6)", "datetime2(6)"},
	{`date`, "DATE", "date"}, {`bytea`, "RAW(9)", "varbinary(9)"},
}

// makeTable takes PostgreSQL's names for types, or the vendor's own after an = sign.
func (v *vendor) makeTable(name, columns string, rows []string) []string {
	definitions := splitList(columns)
	for i, definition := range definitions {
		own, rest, _ := strings.Cut(definition, " ")
		for _, names := range vendorTypes {
			if known := regexp.MustCompile(`(?i)^(?:` + names[0] + `)(?: |$)`); known.MatchString(rest) {
				rest = known.ReplaceAllString(rest, v.pick(names[1], names[2])+" ")
				break
			}
		}
		definitions[i] = own + " " + strings.TrimPrefix(rest, "=")
	}
	statements := []string{"DROP TABLE IF EXISTS " + name, "CREATE TABLE " + name + " (" + strings.Join(definitions, ", ") + ")"}
	for _, row := range rows {
		cells := splitList(row)
		for i := range cells {
			cells[i] = v.literal(cells[i], definitions[i])
		}
		statements = append(statements, "INSERT INTO "+name+" VALUES ("+strings.Join(cells, ", ")+")")
	}
	return statements
}

// splitList splits at the commas outside quotes and parentheses.
func splitList(list string) (parts []string) {
	start := 0
	depth := 0
	quoted := false
	for i, r := range list + "," {
		switch {
		case r == '\'':
			quoted = !quoted
		case quoted:
		case r == '(' || r == ')':
			depth += map[rune]int{'(': 1, ')': -1}[r]
		case r == ',' && depth == 0:
			parts = append(parts, strings.TrimSpace(list[start:i]))
			start = i + 1
		}
	}
	return parts
}

var momentTypes = regexp.MustCompile(` (DATE|TIMESTAMP|datetime2)\b`)

func (v *vendor) literal(cell, definition string) string {
	text := strings.Trim(cell, "'")
	switch {
	case cell == "true" || cell == "false":
		return map[string]string{"true": "1", "false": "0"}[cell]
	case strings.HasPrefix(cell, "x'"):
		return fmt.Sprintf(v.pick("HEXTORAW('%s')", "0x%s"), strings.Trim(cell[1:], "'"))
	case cell[0] != '\'':
		return cell
	case v.isOracle() && momentTypes.MatchString(definition):
		return "TIMESTAMP '" + strings.Replace(text+" 00:00:00"[min(len(text)-len(time.DateOnly), len(" 00:00:00")):], "T", " ", 1) + "'"
	case !v.isOracle() && strings.Contains(definition, "char"):
		return "N" + cell
	}
	return cell
}

// unfolded gives Oracle's names in lower case, as the tests write them.
func unfolded(schema table.Schema, addresses ...string) table.Schema {
	if slices.ContainsFunc(addresses, func(address string) bool { return strings.HasPrefix(address, "oracle:") }) {
		schema.Columns = slices.Clone(schema.Columns)
		for i := range schema.Columns {
			schema.Columns[i].Name = strings.ToLower(schema.Columns[i].Name)
		}
	}
	return schema
}

// says reports whether an error has some words, in any case while Oracle is under test.
func says(err error, words string) bool {
	text := err.Error()
	return strings.Contains(text, words) || engines[0].name == "oracle" && strings.Contains(strings.ToLower(text), strings.ToLower(words))
}

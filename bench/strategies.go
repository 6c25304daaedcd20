package main

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite"

	"github.com/rowdrift/rowdrift/internal/enginetest"
)

// strategiesSuite gives the figures from which --strategy auto chooses on each engine.
func (b *bench) strategiesSuite() error {
	daily := pairs(b.rows / 10)[2]
	printHeading(fmt.Sprintf("Two tables of %d rows in one engine, daily, one run each", daily.older.rows), "Engine", "local", "union", "join", "checksum")
	dir, err := os.MkdirTemp("", "rowdrift-sqlite")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	path := filepath.Join(dir, "bench.db")
	file, _ := sql.Open("sqlite", path)
	if err := errors.Join(b.timeStrategies("SQLite", file, path, daily), file.Close()); err != nil {
		return err
	}
	for _, engine := range []struct {
		name  string
		start func(...string) (*enginetest.Server, error)
	}{{"PostgreSQL", enginetest.StartPostgres}, {"MariaDB", enginetest.StartMariaDB}, {"MySQL", enginetest.StartMySQL}} {
		server, err := engine.start()
		if err != nil {
			return err
		}
		admin := server.DB("")
		db := server.DB("bench")
		if _, err = admin.ExecContext(b.ctx, "CREATE DATABASE bench"); err == nil {
			err = b.timeStrategies(engine.name, db, server.URL("bench"), daily)
		}
		err = errors.Join(err, admin.Close(), db.Close())
		server.Stop()
		if err != nil {
			return fmt.Errorf("%s: %w", engine.name, err)
		}
	}
	return nil
}

func (b *bench) timeStrategies(name string, db *sql.DB, url string, p pair) error {
	if err := errors.Join(b.insert(db, p.older, name), b.insert(db, p.newer, name)); err != nil {
		return err
	}
	row := []string{name}
	for _, strategy := range []string{"local", "union", "join", "checksum"} {
		took, err := b.timeChecked(b.diff(url+"#"+p.older.name, url+"#"+p.newer.name, "--strategy", strategy), p.want())
		if err != nil {
			return err
		}
		row = append(row, took)
	}
	printRow(row...)
	return nil
}

// insert loads a table in the way that every engine has.
func (b *bench) insert(db *sql.DB, v variant, engine string) error {
	path, err := b.file(v)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	statements := []string{createTable(v.name, "varchar(20)")}
	for lines := range slices.Chunk(strings.Fields(string(content))[1:], 5000) {
		statements = append(statements, "INSERT INTO "+v.name+" VALUES ('"+strings.ReplaceAll(strings.Join(lines, "')\x00('"), ",", "','")+"')")
	}
	analyze := "ANALYZE "
	if strings.HasPrefix(engine, "M") {
		analyze += "TABLE "
	}
	for _, statement := range append(statements, analyze+v.name) {
		if _, err := db.ExecContext(b.ctx, strings.ReplaceAll(statement, "\x00", ",")); err != nil {
			return err
		}
	}
	return nil
}

package mysql

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeOptionFile(t *testing.T, content string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	if err := os.WriteFile(filepath.Join(home, ".my.cnf"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOptionFileGivesOnlyTheClientSection(t *testing.T) {
	writeOptionFile(t, `!includedir /etc/mysql/conf.d
[mysqld]
port = 1
[Client] # for all programs
user = first
no-auto-rehash
# host = a
; host = b
ssl_mode=required
[mysqldump]
socket = /dump
[client]
user = second
`)
	got, err := clientOptions()
	if want := map[string]string{"user": "second", "ssl-mode": "required"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOptionFileKeepsPasswordsWhole(t *testing.T) {
	for written, want := range map[string]string{
		`a;b=c:d`:         `a;b=c:d`,
		`a# comment`:      `a`,
		`"a#b" # comment`: `a#b`,
		`' a "b" '`:       ` a "b" `,
		"`a`b":            "`a`b",
		"`a":              "`a",
		`a\`:              `a\`,
		`%(user)s`:        `%(user)s`,
		``:                ``,
	} {
		writeOptionFile(t, "[client]\r\npassword = "+written+"\r\nuser = me\r\n")
		got, err := clientOptions()
		if err != nil || got["password"] != want || got["user"] != "me" {
			t.Errorf("%s: got %q, %v", written, got, err)
		}
	}
}

func TestMalformedOptionFileIsNotQuoted(t *testing.T) {
	writeOptionFile(t, "[client password=hunter2\n")
	_, err := clientOptions()
	if err == nil || !strings.Contains(err.Error(), ".my.cnf") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

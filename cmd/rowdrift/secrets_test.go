//go:build linux && !race

package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const (
	secret    = "Hunter2"
	secretURL = "postgres://etl:" + secret + ",x=" + secret + "@db.invalid/shop"
)

func (f folder) output(script string) string {
	cmd, output := f.shell(script)
	_ = cmd.Run()
	return output.String()
}

// expectNoSecret runs commands that must all fail without a trace of the password.
func (f folder) expectNoSecret(commands ...string) {
	f.Helper()
	before := f.contents()
	for _, command := range commands {
		output := f.output(command + "; echo exit $?")
		if strings.Contains(strings.ToLower(output), strings.ToLower(secret)) || !strings.HasSuffix(output, "exit 2\n") {
			f.Errorf("%s: %s", command, output)
		}
	}
	f.expectUntouched("a misplaced address", before)
}

// The flags are taken from the help, so that a new one is covered too.
func TestNoFlagRepeatsAPassword(t *testing.T) {
	skipIfShort(t)
	f := newFolder(t)
	f.write("a.csv", "id\n1\n")
	for _, command := range []string{"diff a.csv a.csv", "sync a.csv w.db#t", "subscription read s"} {
		flags := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(f.output("rowdrift "+command+" --help"), -1)
		if len(flags) < 10 {
			t.Fatalf("%s has the flags %q", command, flags)
		}
		for _, flag := range flags {
			f.expectNoSecret(fmt.Sprintf("rowdrift %s %s=%s", command, flag[1], secretURL))
		}
	}
}

func TestNoArgumentRepeatsAPassword(t *testing.T) {
	f := newFolder(t)
	f.write("a.csv", "id\n1\n")
	for _, command := range []string{
		"%s", "-%s", "help %s", "completion bash %s", "run %s", "subscription %s", "subscription extend %s", "subscription create %s a.csv -k id",
		"diff a.csv a.csv %s", "diff a.csv a.csv --%s", "diff a.csv a.csv#%s", "diff a.csv 'a.csv?%s'", "sync a.csv w.db#%s -k id",
		"rebuild a.csv --base a.csv --base %s",
	} {
		f.expectNoSecret("rowdrift " + fmt.Sprintf(command, secretURL))
	}
	for _, address := range []string{
		"postgres://db.invalid/shop?password=", "host=db.invalid password=", "jdbc:sqlserver://db.invalid;password=",
	} {
		f.expectNoSecret("rowdrift diff a.csv a.csv -o '" + address + secret + "'")
	}
	for _, form := range []string{"etl:%s@tcp(db.invalid)/shop", "etl:%s@db.invalid/shop", "postgres:/etl:%s@db.invalid"} {
		f.expectNoSecret("rowdrift diff a.csv a.csv -o '" + fmt.Sprintf(form, secret) + "'")
	}
}

func TestNoJobRepeatsAPassword(t *testing.T) {
	f := newFolder(t)
	f.write("a.csv", "id\n1\n")
	for _, setting := range []string{"name: %s", "key: %s", "key: [id, '%s']", "output: %s", "where: %s", "rename: {'%s': id}", "'%s': 1", "null: %s"} {
		f.write("jobs.yaml", "jobs:\n  - diff: [a.csv, a.csv]\n    "+fmt.Sprintf(setting, secretURL)+"\n")
		f.expectNoSecret("rowdrift run jobs.yaml")
	}
}

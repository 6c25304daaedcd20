//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/enginetest"
	"github.com/rowdrift/rowdrift/internal/storage/storagetest"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	// serverURL is an address in a guide, whose host and database are made up.
	serverURL = regexp.MustCompile(`(postgres|mariadb)://[a-z]+@([a-z]+)/[a-z]+`)
)

// TestGuides runs each page's console blocks, in one shell, and compares what they print.
func TestGuides(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/guides/*.md")
	if len(pages) == 0 {
		t.Fatal("there are no guides")
	}
	servers := &guideServers{suite: t, running: map[string]*enginetest.Server{}}
	for _, page := range append(pages, "../../README.md", "../../docs/history.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			content, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			got := runGuide(t, string(content), servers)
			if os.Getenv("UPDATE_SCRIPTS") != "" {
				err = os.WriteFile(page, []byte(got), 0o600)
			} else if diff := cmp.Diff(string(content), got); diff != "" {
				err = errors.New(diff)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func commandsOf(block string) (commands []string) {
	for line := range strings.Lines(block) {
		if last := len(commands) - 1; last >= 0 && strings.HasSuffix(commands[last], "\\\n") {
			commands[last] += line
		} else if command, found := strings.CutPrefix(line, "$ "); found {
			commands = append(commands, command)
		}
	}
	return commands
}

// runGuide returns the page with the output that its commands give. The bucket s3://lake is empty at first.
func runGuide(t *testing.T, page string, servers *guideServers) string {
	const separator = "\x1e"
	toReal, toShown := servers.standIns(t, page)
	var script strings.Builder
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for _, command := range commandsOf(block[1]) {
			fmt.Fprintf(&script, "status=$?; printf '%s'; (exit $status)\n%s", separator, toReal.Replace(command))
		}
	}
	cmd, output := command(t, "bash", "-c", script.String())
	cmd.Dir = t.TempDir()
	cmd.Stdout = output
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if strings.Contains(script.String(), "s3://"+storagetest.Bucket) {
		cmd.Env = append(cmd.Env, storagetest.Need(t, storagetest.StartSeaweedFS).Env...)
	}
	if err := os.CopyFS(filepath.Join(cmd.Dir, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Run() // a failure shows in the output
	printed := strings.Split(toShown.Replace(output.String()), separator)[1:]
	return consoleBlock.ReplaceAllStringFunc(page, func(block string) string {
		rerun := "```console\n"
		for _, command := range commandsOf(block) {
			if len(printed) == 0 {
				t.Fatalf("the shell ended before %s: %s", command, output)
			}
			rerun = rerun + "$ " + command + printed[0]
			printed = printed[1:]
		}
		return rerun + "```"
	})
}

// guideServers start when a guide first names one.
type guideServers struct {
	suite     *testing.T
	running   map[string]*enginetest.Server
	databases int
}

// standIns gives each address in a page's console blocks an empty database.
func (g *guideServers) standIns(t *testing.T, page string) (toReal, toShown *strings.Replacer) {
	var forth, back []string
	seen := map[string]bool{}
	for _, address := range serverURL.FindAllStringSubmatch(strings.Join(consoleBlock.FindAllString(page, -1), ""), -1) {
		if seen[address[0]] {
			continue
		}
		g.databases++
		server := g.server(t, address[1])
		name := fmt.Sprintf("guide%03d", g.databases)
		admin := server.DB("")
		if _, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name); errors.Join(err, admin.Close()) != nil {
			t.Fatal(err)
		}
		seen[address[0]] = true
		forth = append(forth, address[0], server.URL(name))
		back = append(back, server.URL(name), address[0])
	}
	return strings.NewReplacer(forth...), strings.NewReplacer(back...)
}

func (g *guideServers) server(t *testing.T, scheme string) *enginetest.Server {
	if testing.Short() {
		t.Skip("-short leaves out the guides that need", scheme)
	}
	if g.running[scheme] == nil {
		start := enginetest.StartPostgres
		settings := []string{"wal_level=logical"}
		if scheme == "mariadb" {
			start = enginetest.StartMariaDB
			settings = []string{"--log-bin=binlog", "--server-id=1", "--binlog-format=ROW"}
		}
		server, err := start(settings...)
		if errors.Is(err, enginetest.ErrNotInstalled) && os.Getenv("CI") != "true" {
			t.Skip(err)
		} else if err != nil {
			t.Fatal(err)
		}
		g.running[scheme] = server
		g.suite.Cleanup(server.Stop)
	}
	return g.running[scheme]
}

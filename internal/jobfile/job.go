package jobfile

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
)

func sidesOf(command string) []string {
	if command == "sync" {
		return []string{"source", "target"}
	}
	return []string{"old", "new"}
}

func isSide(key string) bool {
	return slices.Contains(sidesOf("diff"), key) || slices.Contains(sidesOf("sync"), key)
}

// example is a whole job on one line.
func example(command string) string {
	sides := sidesOf(command)
	return fmt.Sprintf("- {name: orders, %s: {%s: orders.csv, %s: dw.db#orders}, key: id}", command, sides[0], sides[1])
}

func (r *reader) job(n *node, number int) (job Job, err error) {
	job = Job{Name: strconv.Itoa(number), Line: n.line}
	var tables *node
	rest := &node{kind: mapping}
	for i, key := range n.keys {
		switch {
		case !slices.Contains(Commands(), key.text):
			rest.add(key, n.items[i])
		case job.Command != "":
			return job, errorAt(key.line, "a job is a diff or a sync, and not both; start another job with a dash")
		default:
			job.Command = key.text
			tables = n.items[i]
		}
	}
	if job.Command == "" {
		return job, errorAt(n.line, "this job has no key diff or sync; write it as %s or as %s", example("diff"), example("sync"))
	}
	// A key means the same beside the command and under it.
	for i, key := range tables.keys {
		if rest.get(key.text) != nil {
			return job, errorAt(key.line, "this key is both under %s and beside it; leave one out", job.Command)
		}
		rest.add(key, tables.items[i])
	}
	sides := sidesOf(job.Command)
	flags := &node{kind: mapping}
	for i, key := range rest.keys {
		switch value := rest.items[i]; {
		case key.text == "name":
			job.Name = value.text
			if value.kind != scalar || !isWord(job.Name) {
				return job, errorAt(key.line, "a job's name may have only letters, digits, spaces and . _ -")
			}
		case !isSide(key.text):
			flags.add(key, value)
		case !slices.Contains(sides, key.text) || tables.kind == list:
			return job, errorAt(key.line, "%s does not belong here; write the job as %s", key.text, example(job.Command))
		}
	}
	values := []*node{rest.get(sides[0]), rest.get(sides[1])}
	if tables.kind == list && len(tables.items) == len(values) {
		values = tables.items
	} else if tables.kind == list || tables.kind == scalar {
		return job, errorAt(tables.line, "%s takes two tables; write the job as %s", job.Command, example(job.Command))
	}
	for i, value := range values {
		if value == nil || value.kind == nothing {
			return job, errorAt(tables.line, "%s is missing; write the job as %s", sides[i], example(job.Command))
		}
		if job.Tables[i], err = r.table(value, sides[i]); err != nil {
			return job, err
		}
	}
	job.Settings, err = r.settings(flags)
	return job, err
}

// table returns an address with its connection filled in.
func (r *reader) table(value *node, side string) (string, error) {
	location, err := r.text(value)
	if value.kind != scalar || err == nil && location == "" {
		return "", errorAt(value.line, "%s takes one file or table, as in %[1]s: shop#orders, where shop is a connection", side)
	} else if err != nil {
		return "", err
	}
	name, _, hasPart := strings.Cut(location, "#")
	_, missing := os.Stat(name)
	if connection, found := r.connections[name]; found {
		location = connection + location[len(name):]
	} else if meant := r.misspelt(value.text); meant != "" && missing != nil {
		return "", errorAt(value.line, "a table of the connection %s is written %[1]s#TABLE; if this is a file, start it with ./", meant)
	} else if hasPart && missing != nil && isWord(name) && !strings.Contains(name, ".") && strings.HasPrefix(value.text, name) {
		return "", errorAt(value.line, "no connection is named %q; %s", name, display.Suggest(name, slices.Sorted(maps.Keys(r.connections))))
	}
	if _, _, err := address.ParseDatabase(location); err != nil {
		return "", errorAt(value.line, "%v", err)
	}
	return location, nil
}

// misspelt returns the connection that a text such as @shop#orders or shop:orders is about, if any.
func (r *reader) misspelt(text string) string {
	bare := strings.TrimLeft(text, "@$")
	end := strings.IndexAny(bare, "#:")
	if end < 0 || address.Scheme(text) != "" || strings.HasPrefix(bare[end:], `:\`) || strings.HasPrefix(bare[end:], ":/") {
		return ""
	}
	if _, found := r.connections[bare[:end]]; !found {
		return ""
	}
	return bare[:end]
}

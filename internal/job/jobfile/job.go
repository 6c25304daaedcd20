package jobfile

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/rowdrift/rowdrift/internal/job"
)

// commands are those that a job can run.
var commands = []job.Command{job.CommandDiff, job.CommandSync}

// isSide reports whether a key names one of the command's two tables.
func isSide(command job.Command, key string) bool {
	from, to := command.Sides()
	return key == from || key == to
}

// example is a whole job on one line.
func example(command job.Command) string {
	from, to := command.Sides()
	return fmt.Sprintf("- {name: orders, %s: {%s: orders.csv, %s: dw.db#orders}, key: id}", command, from, to)
}

// entry is a job's YAML, with the keys beside its command and those under it merged.
type entry struct {
	command job.Command
	// body is the value of the command's key: a mapping, or a list of two tables.
	body *node
	keys *node
}

func readEntry(n *node) (entry, error) {
	e := entry{keys: &node{kind: mapping}}
	for i, key := range n.keys {
		switch {
		case !slices.Contains(commands, job.Command(key.text)):
			e.keys.add(key, n.items[i])
		case e.command != "":
			return entry{}, errorAt(key.line, "a job is a diff or a sync, and not both; start another job with a dash")
		default:
			e.command = job.Command(key.text)
			e.body = n.items[i]
		}
	}
	if e.command == "" {
		return entry{}, errorAt(n.line, "this job has no key diff or sync; write it as %s or as %s", example(job.CommandDiff), example(job.CommandSync))
	}
	for i, key := range e.body.keys {
		if e.keys.get(key.text) != nil {
			return entry{}, errorAt(key.line, "this key is both under %s and beside it; leave one out", e.command)
		}
		e.keys.add(key, e.body.items[i])
	}
	return e, nil
}

func (r *reader) readJob(n *node, number int) (Job, error) {
	e, err := readEntry(n)
	if err != nil {
		return Job{}, err
	}
	j := Job{Name: strconv.Itoa(number), Line: n.line, Spec: job.Spec{Command: e.command}}
	options := &node{kind: mapping}
	for i, key := range e.keys.keys {
		value := e.keys.items[i]
		switch {
		case key.text == "name":
			if value.kind != scalar || !isWord(value.text) {
				return Job{}, errorAt(key.line, "a job's name may have only letters, digits, spaces and . _ -")
			}
			j.Name = value.text
		case !isSide(job.CommandDiff, key.text) && !isSide(job.CommandSync, key.text):
			options.add(key, value)
		case !isSide(e.command, key.text) || e.body.kind == list:
			return Job{}, errorAt(key.line, "%s does not belong here; write the job as %s", key.text, example(e.command))
		}
	}
	from, to, err := r.readTables(e)
	if err != nil {
		return Job{}, err
	}
	j.Spec.SetTables(from, to)
	own, err := r.readSettings(options)
	if err != nil {
		return Job{}, err
	}
	return j, j.configure(r.withDefaults(own, j.Spec))
}

// readTables returns the addresses of a job's two tables.
func (r *reader) readTables(e entry) (from, to string, err error) {
	fromSide, toSide := e.command.Sides()
	sides := []string{fromSide, toSide}
	values := []*node{e.keys.get(fromSide), e.keys.get(toSide)}
	switch {
	case e.body.kind == list && len(e.body.items) == 2:
		values = e.body.items
	case e.body.kind == list || e.body.kind == scalar:
		return "", "", errorAt(e.body.line, "%s takes two tables; write the job as %s", e.command, example(e.command))
	}
	var addresses []string
	for i, value := range values {
		if value == nil || value.kind == nothing {
			return "", "", errorAt(e.body.line, "%s is missing; write the job as %s", sides[i], example(e.command))
		}
		location, err := r.readTable(value, sides[i])
		if err != nil {
			return "", "", err
		}
		addresses = append(addresses, location)
	}
	return addresses[0], addresses[1], nil
}

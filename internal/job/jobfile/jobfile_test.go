package jobfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/job/jobfile"
)

func FuzzParse(f *testing.F) {
	f.Add("connections:\n  a: postgres://u:${P}@h/db\ndefaults: {key: &k [a, 'b,c'], null: ''}\njobs:\n  - name: x\n    sync:\n      source: a#*\n      target: \"b.db#*\"\n")
	f.Add("%YAML 1.2\n---\njobs:\n- diff: {old: a.csv, new: $${P}}\n  where: >-\n    a\n    b\n  type: {a: &t date, b: *t}\n  ? c\n  : !!str 1 # note\n...\n")
	f.Add("defaults:\n  tables: &t\n    a: {key: id, scd: 2, where: '${P}'}\n    b:\njobs:\n- diff: [a.db#*, b.db#*]\n- {sync: [a.db#*, b.db#*], tables: *t, exclude-tables: 'c*,[!d]'}\n")
	f.Add("jobs:\n- sync: [a.db#*, b.db#*]\n  tables:\n  - a_*\n  - b:\n      rename: {c: d}\n      ignore: []\n")
	f.Fuzz(func(t *testing.T, text string) {
		const password = "hunter2"
		jobs, err := jobfile.Parse([]byte(text), func(name string) (string, bool) { return password, name == "P" })
		fault, hasLine := errors.AsType[*jobfile.Error](err)
		switch {
		case err == nil && len(jobs) == 0:
			t.Fatal("no jobs and no error")
		case err == nil:
		case !hasLine || fault.Line < 1:
			t.Fatalf("no line: %v", err)
		case strings.Contains(fault.Message, password) && !strings.Contains(text, password):
			t.Fatalf("shows the password: %v", err)
		}
	})
}

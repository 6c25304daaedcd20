package option_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/job"
	"github.com/rowdrift/rowdrift/internal/job/option"
	"github.com/rowdrift/rowdrift/table"
)

// fill gives a sync options such as "key id".
func fill(t *testing.T, settings ...string) (job.Spec, error) {
	t.Helper()
	var spec job.Spec
	options := option.Of(job.CommandSync, &spec)
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, " ")
		o, found := option.Find(options, name)
		if !found {
			t.Fatalf("no option is named %s", name)
		}
		if err := o.Set(text); err != nil {
			return spec, err
		}
	}
	return spec, nil
}

func TestValuesBecomeTypedFields(t *testing.T) {
	got, err := fill(t,
		`key id,"a,b"`, "key region", "rename a=b=c", "type x=y=text", "tolerance 0.5,amount=0.01", "time-precision 2",
		"null ", "skip-rows 010", "decimal-comma false", "scd 2", "history-columns from=a,to=b", "as-of 2026-01-31",
		"every 90s", "memory 1.5GiB",
	)
	if err != nil {
		t.Fatal(err)
	}
	if asOf := got.Target.AsOf; !asOf.Equal(time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("got as-of %s", asOf)
	}
	want := job.Spec{
		Rules: job.Rules{
			Key:           []string{"id", "a,b", "region"},
			Rename:        map[string]string{"a": "b=c"},
			Types:         map[string]table.Kind{"x=y": table.Text},
			Tolerance:     "0.5",
			Tolerances:    map[string]string{"amount": "0.01"},
			TimePrecision: 10 * time.Millisecond,
		},
		Files:     job.Files{Null: new(""), SkipRows: new(10), DecimalComma: new(false)},
		Target:    job.Target{SCD: 2, HistoryColumns: job.HistoryColumns{From: "a", To: "b"}, AsOf: got.Target.AsOf},
		Every:     90 * time.Second,
		Resources: job.Resources{Memory: 3 << 29},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
}

func TestBadValuesHaveARemedy(t *testing.T) {
	for setting, want := range map[string]string{
		"key ":                        "give one or more names",
		"rename a":                    "has no '='",
		"rename a=b,a=c":              "named twice",
		"type date":                   "give pairs such as",
		"type a=dat":                  `did you mean "date"`,
		"tolerance 0,5":               "with a decimal point",
		"time-precision 10":           "give s, ms, us or ns",
		"zero-dates none":             "give null or value",
		"history-columns start=a":     "give pairs for from",
		"history-columns to=a,to=b":   "named twice",
		"trim maybe":                  "give true or false",
		"scd two":                     "give a whole number",
		"as-of yesterday":             "give a time",
		"timeout 0":                   "give a duration",
		"memory NaN":                  "give a size",
		"memory 99999999999999999999": "give a size",
	} {
		if _, err := fill(t, setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", setting, err, want)
		}
	}
}

// Two switches that are bound to one field would be an easy slip in the lists of options.
func TestEachSwitchHasItsOwnField(t *testing.T) {
	for _, command := range []job.Command{
		job.CommandDiff, job.CommandSync, job.CommandApply, job.CommandRebuild, job.CommandDetach,
		job.CommandCreate, job.CommandExtend, job.CommandRead, job.CommandDrop,
	} {
		var spec job.Spec
		options := slices.DeleteFunc(option.Of(command, &spec), func(o option.Option) bool { return !o.IsSwitch })
		if len(options) == 0 {
			t.Errorf("%s has no switches", command)
		}
		for _, o := range options {
			before := spec
			if err := o.Set("true"); err != nil || reflect.DeepEqual(spec, before) {
				t.Errorf("%s --%s set nothing: %v", command, o.Name, err)
			}
		}
	}
}

func TestPasswordsBelongOnlyInAddresses(t *testing.T) {
	const url = "postgres://u:hunter2@h/db"
	for _, c := range []struct {
		name, text string
		refused    bool
	}{
		{"output", url, true},
		{"where", url, true},
		{"key", "'" + url + "'", true},
		{"where", "link = '" + url + "'", false},
		{"base", url, false},
		{"source", url, false},
		{"output", "at-12:00@prod.csv", false},
	} {
		if err := option.CheckNoPassword(c.name, c.text); errors.Is(err, option.ErrMisplacedAddress) != c.refused {
			t.Errorf("--%s %s: got %v", c.name, c.text, err)
		}
	}
}

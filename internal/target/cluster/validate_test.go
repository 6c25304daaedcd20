package cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/mapping"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/table"
)

func columnOf(kind table.Kind) *engine.Column {
	return &engine.Column{Column: source.Column{Name: "c", Kind: kind}}
}

func TestOnlyValuesThatNeedNoParsingAreAssignable(t *testing.T) {
	for _, c := range []struct {
		from, to table.Kind
		want     bool
	}{
		{table.Text, table.Text, true},
		{table.Integer, table.Decimal, true},
		{table.Float, table.Integer, true},
		{table.Date, table.Timestamp, true},
		{table.Timestamp, table.Instant, false},
		{table.Text, table.Integer, false},
	} {
		if got := isAssignable(columnOf(c.from), columnOf(c.to)); got != c.want {
			t.Errorf("%s to %s: got %t", c.from, c.to, got)
		}
	}
}

func TestOptionsThatAClusterCannotFollowAreRefused(t *testing.T) {
	for want, set := range map[string]func(*mapping.Mapping){
		"--hash-column":              func(m *mapping.Mapping) { m.Hash = 0 },
		"--surrogate-key":            func(m *mapping.Mapping) { m.Settings.History.Surrogate = "sk" },
		"--as-of":                    func(m *mapping.Mapping) { m.Run.AsOf = time.Date(2020, 1, 1, 0, 0, 0, 1000, time.UTC) },
		"--open-end is more precise": func(m *mapping.Mapping) { m.Settings.History.OpenEnd = "9999-12-31T23:59:59.999999" },
	} {
		validTo := mapping.Column{Column: *columnOf(table.Date)}
		m := &merge{Mapping: &mapping.Mapping{Columns: []mapping.Column{validTo}, To: 0, Hash: mapping.None, TimeUnit: time.Millisecond}, cluster: &Target{}}
		set(m.Mapping)
		if err := m.checkOptions(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestColumnsForTimesMustHaveATypeForThem(t *testing.T) {
	for kind, isValid := range map[table.Kind]bool{table.Date: true, table.Timestamp: true, table.Instant: true, table.Text: false, table.Integer: false} {
		flag := mapping.Column{Column: *columnOf(kind), ChangedAt: mapping.None}
		m := &mapping.Mapping{Columns: []mapping.Column{flag}, From: mapping.None, To: mapping.None, DeletedAt: 0}
		if err := checkTimeColumns(m); (err == nil) != isValid {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

package sqlserver

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
)

// changeSource finds the capture instance in the name of its change table, or of one of its functions.
var changeSource = regexp.MustCompile(`(?i)\bcdc\]?\.\[?(?:fn_cdc_get_(?:all|net)_changes_([^\s\](]+)|([^\s\]]+)_CT\b)`)

// Retention asks for the capture instance's interval of validity, whose low end is 0 for a user who may not read it.
func (s *session) Retention(ctx context.Context, t *engine.Table) (engine.Retention, error) {
	instance, err := s.captureInstance(ctx, t)
	if err != nil || instance == "" {
		return engine.Retention{}, err
	}
	oldest := "sys.fn_cdc_get_min_lsn(" + s.dialect.Text(instance) + ")"
	ends, err := s.Try(ctx, "SELECT CASE WHEN "+oldest+" <> 0x00000000000000000000 THEN CONCAT(CONVERT(varchar(20), sys.fn_cdc_decrement_lsn("+oldest+"), 2),"+
		" ':', CONVERT(varchar(20), sys.fn_cdc_get_max_lsn(), 2)) END")
	if errors.Is(err, engine.ErrRefused) {
		return engine.Retention{}, nil
	}
	lost, newest, _ := strings.Cut(strings.ToLower(ends), ":")
	return engine.Retention{Lost: lost, Newest: newest}, err
}

// captureInstance looks in the table's name or the query's text, and then under a view.
func (s *session) captureInstance(ctx context.Context, t *engine.Table) (string, error) {
	match := changeSource.FindStringSubmatch(t.From)
	if match == nil {
		origins, err := s.origins(ctx, "SELECT * FROM "+t.From)
		if err != nil {
			return "", err
		}
		var names string
		for _, o := range origins {
			names += " " + script.Name(o.table.Schema, o.table.Name)
		}
		match = changeSource.FindStringSubmatch(names)
	}
	if match == nil {
		return "", nil
	}
	return cmp.Or(match[1], match[2]), nil
}

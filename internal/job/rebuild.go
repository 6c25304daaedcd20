package job

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/diff"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/feed"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/rebuild"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// Rebuild turns a feed of partial updates into changes of whole rows.
func Rebuild(ctx context.Context, spec Spec) (*Changes, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	changes := newChanges(ctx, spec)
	if err := changes.rebuild(spec); err != nil {
		_ = changes.Close()
		return nil, err
	}
	return changes, nil
}

func (c *Changes) rebuild(spec Spec) error {
	feedRequest := spec.request(spec.From, "feed", c.notify, c.limits)
	baseRequest := spec.request(spec.To, "base", c.notify, c.limits)
	if feedRequest.ReadsStdin() && baseRequest.ReadsStdin() {
		return errors.New("both the feed and the base are standard input; name a file or a pipe for one of them")
	}
	base, err := c.open(baseRequest)
	if err != nil {
		return err
	}
	// If the base is a target of rowdrift, read only its current rows.
	stored, err := diff.StoredState(c.ctx, base)
	if err != nil {
		return err
	}
	diff.ApplyStoredState(c.ctx, base, source.NewProduced(&source.Info{}, source.NoRows), [2]*state.State{stored}, func(string) {})
	events, err := open.Feed(c.ctx, feedRequest, spec.feedOptions(feedRequest, declaredColumns(base)))
	if err != nil {
		return err
	}
	c.release = events.Close
	c.rejects = rebuild.NewRejects(spec.Feed.Rejects, events, c.notify)
	finding, sorting := spec.splitMemory(c.limits)
	changes, plan, err := rebuild.Job{
		Feed: events, Base: base, Equality: spec.Rules, Limits: finding,
		Net: spec.Net, Unchanged: spec.Unchanged, Rejects: c.rejects, Notify: c.notify,
	}.Stream()
	if err != nil {
		return err
	}
	c.stream = changes
	if spec.Sort {
		c.stream = changes.SortedBy(plan.NewOrder, sorting)
	}
	return nil
}

func declaredColumns(base source.Table) []source.Column {
	served, inDatabase := base.(*engine.Table)
	if !inDatabase {
		return base.Info().Columns
	}
	var columns []source.Column
	for i := range served.Columns {
		columns = append(columns, served.Columns[i].AsDeclared())
	}
	return columns
}

// feedOptions tells a decoder of the base's columns, under the names and types that --rename and --type give them.
func (s Spec) feedOptions(from open.Request, base []source.Column) feed.Options {
	known := slices.Clone(base)
	for i := range known {
		column := &known[i]
		for one, other := range s.Rules.Rename {
			if strings.EqualFold(one, base[i].Name) {
				column.Name = other
			} else if strings.EqualFold(other, base[i].Name) {
				column.Name = one
			}
		}
		for name, kind := range s.Rules.Types {
			isNamed := strings.EqualFold(name, base[i].Name) || strings.EqualFold(name, column.Name)
			if isNamed && kind != column.Kind {
				*column = source.Column{Name: column.Name, Kind: kind, Scale: feed.UnknownScale}
			}
		}
	}
	var texts []string
	for name, kind := range s.Rules.Types {
		if kind == table.Text {
			texts = append(texts, name)
		}
	}
	return feed.Options{
		Format:      s.Feed.Format,
		Table:       s.Feed.Table,
		BaseColumns: known,
		TextColumns: texts,
		Zone:        s.Rules.Timezone,
		Encodings:   s.Feed.Encodings,
		Placeholder: s.Feed.UnavailableValue,
		KeepRaw:     s.Feed.Rejects != nil,
		Limits:      from.Limits,
		Notify:      from.Notify,
	}
}

package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
)

// subscription is one of Oracle Change Data Capture.
type subscription struct {
	*session
	// name is as SQL, and end is the SCN that Extend left.
	name, end string
}

func subscribe(ctx context.Context, view address.Database, name string) (engine.Subscription, error) {
	location, err := configure(view)
	if err != nil {
		return nil, err
	}
	s, err := connect(ctx, server{location, view.Wait})
	if err != nil {
		return nil, err
	}
	found := &subscription{session: s}
	if err := found.find(ctx, view, name); err != nil {
		s.Close()
		return nil, err
	}
	return found, nil
}

// find makes sure that a purge would drop nothing but what the address shows.
func (s *subscription) find(ctx context.Context, view address.Database, name string) error {
	rows, err := engine.All(ctx, s, "SELECT s.subscription_name, t.view_name FROM user_subscriptions s JOIN user_subscribed_tables t ON t.handle = s.handle ORDER BY 1, 2", 2)
	if codeOf(err) == errNoObject || err == nil && len(rows) == 0 {
		return fmt.Errorf("this user has no subscription %q, nor any other; connect as the subscriber, to a server that has Change Data Capture", name)
	} else if err != nil {
		return err
	}
	var names, views []string
	for _, row := range rows {
		names = append(names, row[0])
	}
	if !slices.Contains(names, name) && slices.Contains(names, strings.ToUpper(name)) {
		name = strings.ToUpper(name)
	}
	for _, row := range rows {
		if row[0] == name {
			views = append(views, row[1])
		}
	}
	switch {
	case len(views) == 0:
		return fmt.Errorf("this user has no subscription %q; %s", name, display.Suggest(name, slices.Compact(names)))
	case len(views) > 1:
		return fmt.Errorf("purging the subscription %s would empty all its views, %s; give each table a subscription of its own", name, strings.Join(views, ", "))
	}
	var named address.TableName
	if view.Query == "" {
		named, err = engine.Resolve(ctx, s, view)
	}
	if err == nil && named != (address.TableName{Schema: s.scope.Database, Name: views[0]}) {
		err = fmt.Errorf("purging the subscription %s would drop changes that this does not show; name its view, as in #%s", name, views[0])
	}
	s.name = s.dialect.Text(name)
	return err
}

func (s *subscription) call(ctx context.Context, procedure string) error {
	return engine.ExecAll(ctx, s, "BEGIN DBMS_CDC_SUBSCRIBE."+procedure+"(subscription_name => "+s.name+"); END;", "COMMIT")
}

func (s *subscription) currentEnd(ctx context.Context) (string, error) {
	cells, err := engine.One(ctx, s, "SELECT latest_scn FROM user_subscriptions WHERE subscription_name = "+s.name, 1)
	if err != nil {
		return "", err
	}
	return cells[0], nil
}

func (s *subscription) Extend(ctx context.Context) (err error) {
	if err := s.call(ctx, "EXTEND_WINDOW"); err != nil {
		return err
	}
	s.end, err = s.currentEnd(ctx)
	return err
}

func (s *subscription) Purge(ctx context.Context) (bool, error) {
	if end, err := s.currentEnd(ctx); err != nil || end != s.end {
		return false, err
	}
	return true, s.call(ctx, "PURGE_WINDOW")
}

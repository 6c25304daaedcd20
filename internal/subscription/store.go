package subscription

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/wait"
)

// catalog has a row for each subscription.
const catalog = "rowdrift_subscriptions"

// Store is a state file.
type Store struct {
	// Engine is SQLite.
	Engine engine.Engine
	Path   string
	Wait   wait.Limit
}

func (s Store) at(table string) address.Database {
	return address.Database{Scheme: address.FileScheme, Path: s.Path, Table: table, Wait: s.Wait}
}

// fail adds the name of the state file to an error. It returns nil for nil.
func (s Store) fail(err error) error {
	if err == nil {
		return nil
	}
	return (&source.Info{Name: s.Path, Side: "state"}).ErrorAt(0, err)
}

// List returns the subscriptions by name, with the unfinished ones. A file that does not exist has none.
func (s Store) List(ctx context.Context) ([]*Subscription, error) {
	if _, err := os.Stat(s.Path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	session, err := s.Engine.Connect(ctx, s.at(""))
	if err != nil {
		return nil, s.fail(err)
	}
	defer session.Close()
	all, err := listWithUnfinished(ctx, session)
	return all, s.fail(err)
}

// Find returns the subscription of a name, unless it is unfinished.
func (s Store) Find(ctx context.Context, name string) (*Subscription, error) {
	all, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	found, err := named(all, name)
	if err == nil && found.Slot != "" {
		err = fmt.Errorf("the creation of %q has not finished; unless that is still running, create it again or drop it", name)
	}
	return found, s.fail(err)
}

func list(ctx context.Context, session engine.Session) (all []*Subscription, err error) {
	tables, err := session.Tables(ctx, "")
	if err != nil || !slices.ContainsFunc(tables, func(t address.TableName) bool { return t.Name == catalog }) {
		return nil, err
	}
	err = engine.Each(ctx, session, "SELECT name, version, settings FROM "+catalog+" ORDER BY name", 3, func(cells []string) error {
		next := &Subscription{Name: cells[0]}
		if engine.Number(cells[1]) > version {
			return fmt.Errorf("subscription %q has version %s, which is newer than this rowdrift; upgrade rowdrift", next.Name, cells[1])
		}
		if err := json.Unmarshal([]byte(cells[2]), next); err != nil {
			return fmt.Errorf("the row of %q in %s is damaged: %w; restore the file, or delete that row and create it again", next.Name, catalog, err)
		}
		all = append(all, next)
		return nil
	})
	return all, err
}

func named(all []*Subscription, name string) (*Subscription, error) {
	var names []string
	for _, candidate := range all {
		if candidate.Name == name {
			return candidate, nil
		}
		names = append(names, candidate.Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("it holds no subscription; create %q first, or name another file with --state", name)
	}
	return nil, fmt.Errorf("it has no subscription %q; %s", name, display.Suggest(name, names))
}

// reload reads a subscription again, now that the file is locked.
func reload(ctx context.Context, session engine.Session, known *Subscription) (*Subscription, error) {
	all, err := list(ctx, session)
	if err != nil {
		return nil, err
	}
	found, err := named(all, known.Name)
	if err == nil && found.ID != known.ID {
		err = fmt.Errorf("subscription %q was dropped and created again meanwhile; run again", known.Name)
	}
	return found, err
}

// update changes a subscription in a transaction of its own.
func (s Store) update(ctx context.Context, known *Subscription, change func(engine.Writer, *Subscription) error) error {
	writer, err := s.Engine.ConnectWriter(ctx, s.at(""), false)
	if err != nil {
		return s.fail(err)
	}
	defer writer.Close()
	found, err := reload(ctx, writer, known)
	if err == nil {
		err = change(writer, found)
	}
	if err == nil {
		err = writer.Commit(context.WithoutCancel(ctx))
	}
	return s.fail(err)
}

func (s *Subscription) save(ctx context.Context, writer engine.Writer) error {
	settings, _ := json.Marshal(s) // it holds only strings, numbers and booleans
	text := writer.Dialect().Text
	return writer.Exec(ctx, fmt.Sprintf("REPLACE INTO %s (name, version, settings) VALUES (%s, %d, %s)", catalog, text(s.Name), version, text(string(settings))))
}

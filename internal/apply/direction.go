package apply

import (
	"context"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
)

// guardDirection refuses a sync whose source is on record as a copy of its target, and notes the source in the settings.
//
// After a reversal with --force each table names the other. The one with the higher Turn is the copy.
func guardDirection(ctx context.Context, from source.Table, l *layout.Layout) error {
	if l.Stated || l.Captured != nil {
		return nil
	}
	copyOf := from.Info().CopyOf
	origin, err := originOf(ctx, from)
	if err != nil {
		return from.Info().ErrorAt(0, err)
	}
	stored := l.Settings.Origin
	if stored.Is(origin) {
		origin.Turn = stored.Turn
	}
	l.Settings.Origin = origin
	if copyOf.Name == "" || origin.Turn > copyOf.Turn {
		return nil
	}
	target, err := identify(ctx, &l.Info, l.Found.Session, l.Found.Name)
	if err != nil {
		return l.Info.ErrorAt(0, err)
	}
	// Servers that were cloned from one image cannot be told apart by what they say of themselves.
	if target.Server == origin.Server {
		target.Server = ""
	}
	if !copyOf.Is(target) || origin.Is(target) {
		return nil
	}
	if l.Found.Exists && !l.Force {
		return l.Info.ErrorAt(0, fmt.Errorf("%s is on record as a copy of it, so the arguments look swapped; "+
			"name the source first, or pass --force once to reverse the direction", from.Info().Name))
	}
	l.Settings.Origin.Turn = copyOf.Turn + 1
	return nil
}

// originOf is the zero Origin for a source that could never be a target, such as a query or a pipe.
func originOf(ctx context.Context, from source.Table) (source.Origin, error) {
	t, inDatabase := from.(*engine.Table)
	switch {
	case inDatabase && t.Name.Name != "":
		return identify(ctx, t.Info(), t.Session, t.Name)
	case !inDatabase && from.Info().Location != "":
		return identify(ctx, from.Info(), nil, address.TableName{})
	}
	return source.Origin{}, nil
}

// identify takes no session for a file.
func identify(ctx context.Context, info *source.Info, session engine.Session, name address.TableName) (source.Origin, error) {
	origin := source.Origin{Name: info.Name, Address: info.Location}
	if session == nil {
		return origin, nil
	}
	table := "#" + name.Schema + "." + name.Name
	origin.Address += table
	location, err := engine.Locate(ctx, session, name)
	if location.Server != "" {
		origin.Server = location.Server + " " + location.Database + table
	}
	return origin, err
}

package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/write"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/state"
	"github.com/rowdrift/rowdrift/table"
)

// logged is a source table with its log.
type logged struct {
	table *engine.Table
	log   engine.Log
	// from is the stored mark, if there is one. resumes is set if it is for this table and these options.
	from    engine.Position
	resumes bool
	// name is that of the slot for a new mark. The target has it on record before the slot is made.
	name string
}

func withLog(ctx context.Context, p *pass, work func(*logged) (Result, error)) (Result, error) {
	l, err := openLog(ctx, p)
	if err != nil {
		return Result{}, err
	}
	defer l.close()
	return work(l)
}

func openLog(ctx context.Context, p *pass) (*logged, error) {
	t, err := p.openTable(ctx)
	if err != nil {
		return nil, err
	}
	l := &logged{table: t}
	if err := l.open(ctx, p); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return l, nil
}

func (l *logged) open(ctx context.Context, p *pass) error {
	t := l.table
	reader := t.Session.Abilities().LogReader
	if reader == nil {
		return l.failed(fmt.Errorf("--by log cannot read the log of %s; use another --by", t.Session.Dialect().Traits().Name))
	} else if t.Name.Name == "" {
		return l.failed(errors.New("a query has no log; name a table, or use --by diff"))
	}
	key, err := sourceKey(p, t)
	if err != nil {
		return err
	}
	at, _, err := address.ParseDatabase(p.Address)
	if err == nil {
		l.log, err = reader.OpenLog(ctx, at, t, key)
	}
	if err != nil {
		return l.failed(err)
	}
	if err := l.claimSlot(ctx, p, at); err != nil {
		l.log.Close()
		return err
	}
	// The mark tells one server from another, whatever their addresses.
	p.identity = byLog
	position := p.resume(t, fmt.Sprint(key))
	l.from, l.resumes = markOf(p.stored)
	if position != "" && !l.resumes {
		p.fallBack("the stored position is damaged")
	}
	l.resumes = l.resumes && position != ""
	if slot := p.slots.find(l.from.Slot); slot != nil && !p.slots.owns(slot) {
		p.fallBack("the target gets a replication slot of its own")
		l.from = engine.Position{}
		l.resumes = false
	}
	return nil
}

// markOf takes no name but one that rowdrift could have made, since that may be dropped.
func markOf(followed state.Capture) (engine.Position, bool) {
	mark, ok := engine.ParsePosition(followed.Position)
	if !ok || followed.By != byLog || mark.Slot != "" && !state.IsSlotName(mark.Slot) {
		return engine.Position{}, false
	}
	return mark, true
}

// sourceKey returns the places of the key's columns, which the options and the state may give the target's names.
func sourceKey(p *pass, t *engine.Table) (places []int, err error) {
	rules := p.Options.Equality
	own := source.Names(t.Info().Columns)
	find := func(name string) int { return source.FindName(name, own) }
	names := rules.Key
	if len(names) == 0 && !p.Options.Reset {
		names = write.Stored(p.target).Key
	}
	if len(names) == 0 {
		names = t.Key
		if len(names) == 0 {
			return nil, t.Info().ErrorAt(0, errors.New("it has no primary key; add one, or name the columns of a unique index with -k"))
		}
		rules.Rename = nil
	}
	for _, name := range names {
		place := find(name)
		for from, to := range rules.Rename {
			if source.NamesAlike(to, name) && find(from) >= 0 {
				place = find(from)
			} else if source.NamesAlike(from, name) && place < 0 {
				place = find(to)
			}
		}
		if place < 0 {
			return nil, &table.ColumnError{Option: "key", Column: name, Reason: fmt.Sprintf("is not in %s; %s", t.Info().Name, display.Suggest(name, own))}
		}
		places = append(places, place)
	}
	slices.Sort(places)
	return slices.Compact(places), nil
}

func (l *logged) failed(err error) error { return l.table.Info().ErrorAt(0, err) }

func (l *logged) close() {
	l.log.Close()
	_ = l.table.Close() // it was only read
}

package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/apply/decide"
	"github.com/rowdrift/rowdrift/internal/apply/layout"
	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/source"
)

// Tied is tables of one database that foreign keys tie, and that are written in
// one transaction. It must be closed.
type Tied struct {
	writer engine.Writer
	keys   []engine.ForeignKey
	// members is in the order in which they were named.
	members []*member
	stages  int
}

// Place is where a target is, and how messages name it.
type Place struct {
	At   address.Database
	Info source.Info
}

// member is a Target whose write waits for those of the others.
type member struct {
	*database
	// decided is nil until the run has come to its write.
	decided *decide.Decisions
	// paused hears when the run has come to its write, and when it has returned. outcome ends its write.
	paused  chan struct{}
	outcome chan error
	ended   bool
	err     error
}

func (*member) Close() {}

func (m *member) Write(_ context.Context, r *decide.Decisions) error {
	if err := r.Actions.Buffer.Shrink(); err != nil {
		return err
	}
	m.decided = r
	m.paused <- struct{}{}
	return <-m.outcome
}

// OpenTied locks tables that exist, in an engine whose writer is an engine.Tier.
// If that fails for one of them, it returns its index.
func OpenTied(ctx context.Context, registered engine.Engine, places []Place, keys []engine.ForeignKey, where string, dryRun bool) (_ *Tied, culprit int, err error) {
	// All runs take their locks in one order, so that none waits for another in a circle.
	order := make([]int, len(places))
	for i := range order {
		order[i] = i
	}
	nameOf := func(i int) address.TableName { return places[i].At.Readings()[0] }
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Compare(strings.ToLower(nameOf(a).Name), strings.ToLower(nameOf(b).Name))
	})
	t := &Tied{keys: keys, members: make([]*member, len(places))}
	if t.writer, err = registered.ConnectWriter(ctx, places[order[0]].At, dryRun); err != nil {
		return nil, order[0], places[order[0]].Info.ErrorAt(0, err)
	}
	for _, i := range order[1:] {
		if locker := t.writer.WriteAbilities().RunLocker; locker != nil && !dryRun {
			if err := locker.AcquireRunLock(ctx, nameOf(i)); err != nil {
				t.Close()
				return nil, i, places[i].Info.ErrorAt(0, err)
			}
		}
	}
	for _, i := range order {
		d, err := describeTarget(ctx, t.writer, places[i].At, where, places[i].Info, dryRun)
		if err != nil {
			t.Close()
			return nil, i, err
		}
		d.stages = &t.stages
		t.members[i] = &member{database: d, paused: make(chan struct{}), outcome: make(chan error)}
	}
	var names []address.TableName
	for _, m := range t.members {
		names = append(names, m.Name)
	}
	for _, m := range t.members {
		m.tiedTo = names
	}
	return t, layout.None, nil
}

// Close undoes what was not committed.
func (t *Tied) Close() { t.writer.Close() }

// NotWritten is the error of a table that is tied to one that failed.
func NotWritten(culprit string) error {
	return fmt.Errorf("not written, since foreign keys tie it to %s, which failed", culprit)
}

// Run calls sync for one table after another, each as far as its write. It then
// calls decided, writes all the tables, and lets the calls return. A call makes at
// most one run on its target. Each table gets an error, or none does.
func (t *Tied) Run(ctx context.Context, sync func(i int, target Target) error, decided func()) []error {
	var culprit *member
	var failure error
	for i, m := range t.members {
		go func() {
			m.err = sync(i, m)
			m.ended = true
			close(m.paused)
		}()
		<-m.paused
		if m.ended && m.err != nil {
			culprit = m
			failure = m.err
			break
		}
	}
	decided()
	if failure == nil {
		culprit, failure = t.write(ctx)
	}
	errs := make([]error, len(t.members))
	for i, m := range t.members {
		outcome := failure
		if culprit != nil && m != culprit && !errors.Is(failure, context.Canceled) {
			outcome = NotWritten(culprit.Name.Name)
		}
		if m.decided != nil {
			m.outcome <- outcome
			<-m.paused
		}
		errs[i] = m.err
		if m.err == nil && outcome != nil {
			errs[i] = m.Info.ErrorAt(0, outcome)
		}
	}
	return errs
}

// write returns the table at fault, if one is.
func (t *Tied) write(ctx context.Context) (*member, error) {
	if t.MovedReferences() {
		t.distrustTargets()
	}
	writing := slices.DeleteFunc(t.parentsFirst(), func(m *member) bool { return m.decided == nil || !m.decided.ChangesTarget() })
	if len(writing) == 0 {
		return nil, nil
	}
	// Every definition comes before any row, since it may commit.
	closing := make([][]string, len(writing))
	for i, m := range writing {
		var err error
		if closing[i], err = m.prepare(ctx, m.decided); err != nil {
			return m, err
		}
	}
	if culprit, err := t.carryOut(ctx, writing); err != nil {
		return culprit, err
	}
	for i, m := range writing {
		if err := m.complete(ctx, m.decided, closing[i]); err != nil {
			return m, err
		}
	}
	return nil, t.writer.Commit(context.WithoutCancel(ctx))
}

// distrustTargets voids the positions and the digests, which would hide what an ON UPDATE
// action changes. The next run then compares whole rows, should the repair not commit.
func (t *Tied) distrustTargets() {
	for _, m := range t.members {
		if m.decided != nil {
			m.decided.Settings.Capture = m.decided.Settings.Capture.Void()
			m.decided.Settings.Hash.Version = 0
		}
	}
}

// MovedReferences reports whether the run changed values that tied tables refer to.
// An ON UPDATE action may then have changed rows that the source has otherwise.
func (t *Tied) MovedReferences() bool {
	return slices.ContainsFunc(t.keys, func(key engine.ForeignKey) bool {
		parent := t.named(key.Parent)
		if parent == nil || parent.decided == nil || parent.decided.Actions.Counts[decide.Update] == 0 {
			return false
		}
		return slices.ContainsFunc(parent.decided.Touched(), func(place int) bool { return names(key.Referenced, &parent.decided.Columns[place]) })
	})
}

// parentsFirst puts each table after those that it refers to, except within a cycle.
func (t *Tied) parentsFirst() (ordered []*member) {
	seen := map[*member]bool{nil: true}
	var visit func(*member)
	visit = func(m *member) {
		if seen[m] {
			return
		}
		seen[m] = true
		for _, key := range t.keys {
			if key.Child == m.Name {
				visit(t.named(key.Parent))
			}
		}
		ordered = append(ordered, m)
	}
	for _, m := range t.members {
		visit(m)
	}
	return ordered
}

func (t *Tied) named(name address.TableName) *member {
	if i := slices.IndexFunc(t.members, func(m *member) bool { return m.Name == name }); i >= 0 {
		return t.members[i]
	}
	return nil
}

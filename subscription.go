package rowdrift

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/subscription"
)

// Subscriptions give any table a change feed, as "rowdrift subscription" does. A
// subscription's window grows by Extend, is read by Read, and shrinks by Purge.
// Each call that writes takes effect whole or not at all.
type Subscriptions struct {
	// State is the SQLite file that holds them. The default is "rowdrift.db".
	State     string
	Resources Resources
	// Notify is as in DiffOptions.
	Notify func(note string)
}

// Subscription describes one of [Subscriptions].
type Subscription struct {
	Name string `json:"name"`
	// Source is the table's address, without a password.
	Source string   `json:"source"`
	By     By       `json:"by"`
	Key    []string `json:"key"`
	// Pending is the number of changes in the window.
	Pending int64 `json:"pending"`
	// Slot is set only if Create is under way or was killed. It names the replication slot, which Drop drops.
	Slot string `json:"slot,omitempty"`
}

// SubscribeOptions say how a subscription finds changes, from then on.
type SubscribeOptions struct {
	// Diff says what a change is, as in SyncOptions. Its Resources and Notify are not used, and Where is refused.
	Diff DiffOptions
	// By and Overlap are as in SyncOptions.
	By      By
	Overlap string
}

// ExtendOptions are the flags of "rowdrift subscription extend".
type ExtendOptions struct {
	// Source, if set, is read this once in place of the stored address.
	Source Source
	// KeepSource stores the address of Source for later runs. Both it and the stored one must be files.
	KeepSource bool
	// Encoding, DateOrder and DecimalComma are as in FileOptions. Those that are set are kept for later runs.
	Encoding, DateOrder string
	DecimalComma        *bool
	// MaxDeletes, Whole, Force and Reconcile are as in SyncOptions.
	MaxDeletes string
	Whole      bool
	Force      bool
	Reconcile  bool
	// Moved and Copied are as in SyncOptions, and say what became of the state file.
	Moved, Copied bool
}

// ReadOptions are the flags of "rowdrift subscription read".
type ReadOptions struct {
	// Sort orders the changes by key. Those of one key keep their order.
	Sort bool
	// Peek keeps the changes from counting as read, unless [Changes.MarkRead] is called.
	Peek bool
}

// PurgeOptions are the flags of "rowdrift subscription purge".
type PurgeOptions struct {
	// Through, if set, is the Position of the last change to purge, whatever was read.
	Through string
}

// DropOptions are the flags of "rowdrift subscription drop".
type DropOptions struct {
	// Source is as in ExtendOptions. It is needed only to drop a replication slot.
	Source Source
	// Force drops the subscription also if what it keeps on the source cannot be dropped.
	Force bool
	// Moved and Copied are as in DetachOptions.
	Moved, Copied bool
}

func (s Subscriptions) store() subscription.Store {
	path := cmp.Or(s.State, "rowdrift.db")
	limit := s.Resources.waiting(serialised(s.Notify))
	limit.Place = path
	return subscription.Store{Engine: open.SQLite(), Path: path, Wait: limit}
}

// Create records the source as it is now, and returns its number of rows. The window is empty.
func (s Subscriptions) Create(ctx context.Context, name string, from Source, options SubscribeOptions) (rows int64, err error) {
	if err := options.Diff.refuseWhere("a subscription"); err != nil {
		return 0, err
	}
	fresh := &subscription.Subscription{Name: name, By: string(cmp.Or(options.By, ByDiff)), Overlap: options.Overlap, Files: subscription.Files(options.Diff.Files)}
	if fresh.Rules, err = subscription.RulesOf(options.Diff.equality()); err != nil {
		return 0, fmt.Errorf("--timezone %s cannot be stored; %w", options.Diff.Timezone, err)
	}
	fresh.Layout.Key = options.Diff.Key
	var hadSecret bool
	if fresh.Origin, hadSecret, err = s.store().OriginOf(from.address, from.reader != nil || from.memory != nil); err != nil {
		return 0, err
	}
	job, err := s.job(fresh, ExtendOptions{Source: from})
	if err != nil {
		return 0, err
	}
	if rows, err = s.store().Create(ctx, fresh, job); err == nil && hadSecret {
		job.Options.Notify("the password is not stored; give it to later runs in the engine's environment variable or file, or with --source")
	}
	return rows, err
}

// job is a sync from the subscription's source, to which the store adds the target.
func (s Subscriptions) job(stored *subscription.Subscription, options ExtendOptions) (capture.Job, error) {
	from := options.Source
	if from.address == "" && from.reader == nil && from.memory == nil {
		if stored.Origin.Supplied {
			return capture.Job{}, fmt.Errorf("the rows of subscription %q came from a program; give them again, or name a table with --source", stored.Name)
		}
		from = Address(s.store().Locate(stored.Origin))
	}
	job, err := SyncOptions{
		Diff:       DiffOptions{Key: stored.Layout.Key, Files: FileOptions(stored.Files), Resources: s.Resources, Notify: s.Notify},
		MaxDeletes: options.MaxDeletes, Whole: options.Whole, Force: options.Force, Reconcile: options.Reconcile,
		Moved: options.Moved, Copied: options.Copied,
	}.job(from, "")
	if err == nil {
		job.Options.Equality, err = stored.Rules.Options()
		job.Options.Equality.Key = stored.Layout.Key
	}
	return job, err
}

// Extend adds the source's changes since the last extension to the window. The result's Target is the name.
func (s Subscriptions) Extend(ctx context.Context, name string, options ExtendOptions) (Result, error) {
	stored, err := s.store().Find(ctx, name)
	if err != nil {
		return Result{}, err
	}
	amendment, err := s.amendment(stored, options)
	if err != nil {
		return Result{}, err
	}
	stored.Amend(amendment)
	job, err := s.job(stored, options)
	if err != nil {
		return Result{}, err
	}
	result, err := s.store().Extend(ctx, stored, amendment, job)
	return Result{Stats: result.Stats, Target: name, Lag: result.Lag}, err
}

func (s Subscriptions) amendment(stored *subscription.Subscription, options ExtendOptions) (subscription.Amendment, error) {
	amendment := subscription.Amendment{Encoding: options.Encoding, DateOrder: options.DateOrder, DecimalComma: options.DecimalComma}
	if !options.KeepSource {
		return amendment, nil
	}
	given := open.Request{Address: options.Source.address, Reader: options.Source.reader, Memory: options.Source.memory}
	former := open.Request{Address: s.store().Locate(stored.Origin)}
	if given.InDatabase() || former.InDatabase() || !given.CanBeReadAgain() {
		return amendment, errors.New("--keep-source replaces the address of one file with that of another; name a file that exists with --source, or leave it out")
	}
	origin, _, err := s.store().OriginOf(given.Address, false)
	amendment.Origin = &origin
	return amendment, err
}

// Read returns the window's changes, oldest first, with whole rows, times and positions.
// They count as read once All or Write has come to its end.
func (s Subscriptions) Read(ctx context.Context, name string, options ReadOptions) (*Changes, error) {
	limits, err := s.Resources.limits()
	if err != nil {
		return nil, err
	}
	window, err := s.store().Read(ctx, name, options.Sort, limits)
	if err != nil {
		return nil, err
	}
	notify := serialised(s.Notify)
	markRead := func(limit int64) error {
		err := s.store().MarkRead(ctx, window, limit)
		if err == nil || ctx.Err() != nil {
			return err
		}
		// A reader need not have the right to write the file.
		notify(fmt.Sprintf("this read is not on record, so purge will leave its changes unless it is given --through: %v", err))
		return nil
	}
	return &Changes{
		ctx: ctx, notify: notify, tempDir: limits.TempDir, stream: window.Stream, release: window.Close, markRead: markRead, peeks: options.Peek,
	}, nil
}

// Purge takes the changes that the last complete Read covered out of the window, and returns their number.
func (s Subscriptions) Purge(ctx context.Context, name string, options PurgeOptions) (int64, error) {
	purged, left, err := s.store().Purge(ctx, name, options.Through)
	if err == nil && left > 0 && options.Through == "" {
		serialised(s.Notify)(fmt.Sprintf("the window keeps %s that the last read did not cover", display.Counted(left, "change")))
	}
	return purged, err
}

// List returns the subscriptions in the order of their names.
func (s Subscriptions) List(ctx context.Context) ([]Subscription, error) {
	all, err := s.store().List(ctx)
	var listed []Subscription
	for _, stored := range all {
		listed = append(listed, Subscription{
			Name: stored.Name, Source: s.store().Locate(stored.Origin), By: By(stored.By), Key: stored.Layout.Key, Pending: stored.Pending(), Slot: stored.Slot,
		})
	}
	return listed, err
}

// Drop removes a subscription with its window, and any replication slot that it made.
// A state file that was moved or copied needs the option that says which.
func (s Subscriptions) Drop(ctx context.Context, name string, options DropOptions) error {
	detacher := DetachOptions{Source: options.Source.address, Force: options.Force, Moved: options.Moved, Copied: options.Copied}.detacher(s.store().Wait)
	left, err := s.store().Drop(ctx, name, detacher)
	for _, sentence := range left {
		serialised(s.Notify)(sentence)
	}
	return err
}

package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rowdrift/rowdrift/internal/address"
	"github.com/rowdrift/rowdrift/internal/display"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/open"
	"github.com/rowdrift/rowdrift/internal/subscription"
)

// DefaultState is the file that holds the subscriptions, unless another is named.
const DefaultState = "rowdrift.db"

// StatePath returns the path of the file that holds the subscriptions.
func (s Subscription) StatePath() string { return cmp.Or(s.State, DefaultState) }

// SubscriptionStatus describes a subscription. rowdrift.Subscription documents its fields.
type SubscriptionStatus struct {
	Name    string   `json:"name"`
	Source  string   `json:"source"`
	By      string   `json:"by"`
	Key     []string `json:"key"`
	Pending int64    `json:"pending"`
	Slot    string   `json:"slot,omitempty"`
}

// openStore checks the Spec, and returns the store that it names.
func openStore(spec Spec) (subscription.Store, error) {
	path := spec.Subscription.StatePath()
	if address.IsRemote(path) {
		return subscription.Store{}, optionErrorf("state", "--state is a SQLite database, which must be on a disk; give a path")
	}
	limit := spec.Resources.waitLimit(synchronized(spec.Notify))
	limit.Place = path
	return subscription.Store{Engine: open.SQLite(), Path: path, Wait: limit}, spec.Check()
}

// CreateSubscription records the source as it is now, and returns its number of rows.
func CreateSubscription(ctx context.Context, spec Spec) (int64, error) {
	store, err := openStore(spec)
	if err != nil {
		return 0, err
	}
	rules, err := subscription.RulesOf(spec.Rules)
	if err != nil {
		return 0, fmt.Errorf("--timezone %s cannot be stored; %w", spec.Rules.Timezone, err)
	}
	origin, hadPassword, err := store.OriginOf(spec.From.Address, spec.From.isSupplied())
	if err != nil {
		return 0, err
	}
	fresh := &subscription.Subscription{
		Name:    spec.Subscription.Name,
		Origin:  origin,
		By:      cmp.Or(spec.By, byDiff),
		Overlap: spec.Overlap,
		Files:   subscription.Files(spec.Files),
		Rules:   rules,
	}
	fresh.Layout.Key = spec.Rules.Key
	sync, err := syncSpec(store, fresh, spec)
	if err != nil {
		return 0, err
	}
	rows, err := createSubscription(ctx, store, fresh, sync)
	if err == nil && origin.IsPartial {
		store.Wait.Notify("the URL's user and query are not stored; give the whole URL to later runs with --source")
	}
	if err == nil && hadPassword {
		store.Wait.Notify("the password is not stored; give it to later runs in the engine's environment variable or file, or with --source")
	}
	return rows, err
}

// syncSpec describes a sync from a subscription's source. The store adds the target and the method.
func syncSpec(store subscription.Store, stored *subscription.Subscription, spec Spec) (Spec, error) {
	from := spec.From
	if from.Address == "" && !from.isSupplied() {
		if stored.Origin.Supplied {
			return Spec{}, fmt.Errorf("the rows of subscription %q came from a program; give them again, or name a table with --source", stored.Name)
		}
		if stored.Origin.IsPartial {
			return Spec{}, fmt.Errorf("subscription %q does not store its URL's user and query, which may be secret; give the whole URL with --source", stored.Name)
		}
		from = Table{Address: store.Locate(stored.Origin)}
	}
	return Spec{
		Command:    CommandSync,
		From:       from,
		Rules:      equality.Options{Key: stored.Layout.Key},
		Files:      address.FileOptions(stored.Files),
		Reconcile:  spec.Reconcile,
		MaxDeletes: spec.MaxDeletes,
		Whole:      spec.Whole,
		Force:      spec.Force,
		Moved:      spec.Moved,
		Copied:     spec.Copied,
		Resources:  spec.Resources,
		Notify:     spec.Notify,
	}, nil
}

// ExtendSubscription adds the source's changes since the last extension to the window.
// Of spec.Files it takes the encoding, the date order and the decimal mark, and stores those that are set.
func ExtendSubscription(ctx context.Context, spec Spec) (Result, error) {
	store, err := openStore(spec)
	if err != nil {
		return Result{}, err
	}
	stored, err := store.Find(ctx, spec.Subscription.Name)
	if err != nil {
		return Result{}, err
	}
	amendment, err := amendmentOf(store, stored, spec)
	if err != nil {
		return Result{}, err
	}
	stored.Amend(amendment)
	sync, err := syncSpec(store, stored, spec)
	if err != nil {
		return Result{}, err
	}
	result, err := extendSubscription(ctx, store, stored, amendment, sync)
	return Result{Stats: result.Stats, Target: spec.Subscription.Name, Lag: result.Lag}, err
}

func amendmentOf(store subscription.Store, stored *subscription.Subscription, spec Spec) (subscription.Amendment, error) {
	amendment := subscription.Amendment{Encoding: spec.Files.Encoding, DateOrder: spec.Files.DateOrder, DecimalComma: spec.Files.DecimalComma}
	if !spec.Subscription.KeepSource {
		return amendment, nil
	}
	given := spec.From.request()
	former := open.Request{Address: store.Locate(stored.Origin)}
	if given.InDatabase() || former.InDatabase() || !given.CanBeReadAgain() {
		return amendment, errors.New("--keep-source replaces the address of one file with that of another; name a file that exists with --source, or leave it out")
	}
	origin, _, err := store.OriginOf(given.Address, false)
	amendment.Origin = &origin
	return amendment, err
}

// ReadSubscription returns the window's changes, oldest first.
func ReadSubscription(ctx context.Context, spec Spec) (*Changes, error) {
	store, err := openStore(spec)
	if err != nil {
		return nil, err
	}
	changes := newChanges(ctx, spec)
	window, err := store.Read(ctx, spec.Subscription.Name, spec.Sort, changes.limits)
	if err != nil {
		return nil, err
	}
	changes.stream = window.Stream
	changes.release = window.Close
	changes.peek = spec.Subscription.Peek
	changes.markRead = func(limit int64) error {
		err := store.MarkRead(ctx, window, limit)
		if err == nil || ctx.Err() != nil {
			return err
		}
		// A reader need not have the right to write the file.
		changes.notify(fmt.Sprintf("this read is not on record, so purge will leave its changes unless it is given --through: %v", err))
		return nil
	}
	return changes, nil
}

// PurgeSubscription takes the changes that were read out of the window, and returns their number.
func PurgeSubscription(ctx context.Context, spec Spec) (int64, error) {
	store, err := openStore(spec)
	if err != nil {
		return 0, err
	}
	purged, left, err := store.Purge(ctx, spec.Subscription.Name, spec.Subscription.Through)
	if err == nil && left > 0 && spec.Subscription.Through == "" {
		store.Wait.Notify(fmt.Sprintf("the window keeps %s that the last read did not cover", display.Counted(left, "change")))
	}
	return purged, err
}

// ListSubscriptions returns the subscriptions in the order of their names.
func ListSubscriptions(ctx context.Context, spec Spec) ([]SubscriptionStatus, error) {
	store, err := openStore(spec)
	if err != nil {
		return nil, err
	}
	all, err := store.List(ctx)
	var listed []SubscriptionStatus
	for _, stored := range all {
		listed = append(listed, SubscriptionStatus{
			Name:    stored.Name,
			Source:  store.Locate(stored.Origin),
			By:      stored.By,
			Key:     stored.Layout.Key,
			Pending: stored.Pending(),
			Slot:    stored.Slot,
		})
	}
	return listed, err
}

// DropSubscription removes a subscription with its window, and any replication slot that it made.
func DropSubscription(ctx context.Context, spec Spec) error {
	store, err := openStore(spec)
	if err != nil {
		return err
	}
	left, err := dropSubscription(ctx, store, spec)
	for _, sentence := range left {
		store.Wait.Notify(sentence)
	}
	return err
}

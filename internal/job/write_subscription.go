package job

import (
	"context"

	"github.com/rowdrift/rowdrift/internal/capture"
	"github.com/rowdrift/rowdrift/internal/subscription"
)

// createSubscription and extendSubscription take the Spec that syncSpec returns.
func createSubscription(ctx context.Context, store subscription.Store, fresh *subscription.Subscription, sync Spec) (rows int64, err error) {
	job, err := subscriptionJob(fresh, sync)
	if err != nil {
		return 0, err
	}
	return store.Create(ctx, fresh, job)
}

func extendSubscription(ctx context.Context, store subscription.Store, stored *subscription.Subscription, amendment subscription.Amendment, sync Spec) (Result, error) {
	job, err := subscriptionJob(stored, sync)
	if err != nil {
		return Result{}, err
	}
	result, err := store.Extend(ctx, stored, amendment, job)
	return Result{Stats: result.Stats, Lag: result.Lag}, err
}

// dropSubscription returns a sentence for each slot that stays on the source.
func dropSubscription(ctx context.Context, store subscription.Store, spec Spec) (left []string, err error) {
	return store.Drop(ctx, spec.Subscription.Name, newDetacher(spec, store.Wait))
}

func subscriptionJob(stored *subscription.Subscription, sync Spec) (capture.Job, error) {
	job, err := captureJob(sync)
	if err == nil {
		job.Options.Equality, err = stored.Rules.Options()
		job.Options.Equality.Key = stored.Layout.Key
	}
	return job, err
}

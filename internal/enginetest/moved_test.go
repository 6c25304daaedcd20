//go:build unix

package enginetest_test

import (
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestMovedTargetDoesNotOrphanItsSlot(t *testing.T) {
	f := oneRowHistory(t)
	moved := f.withCopiedTarget(t)
	for _, options := range []rowdrift.DetachOptions{{}, {Force: true}, {DryRun: true}, {Moved: true, Copied: true}} {
		_, err := rowdrift.Detach(t.Context(), moved.to.url+"#t", options)
		wantError(t, err, "--moved")
		wantError(t, err, "--copied")
	}
	moved.options.Target.Reset = true
	moved.refused(t, "--moved")
	f.from.holds(t, leftOver, "1,1")
	moved.detach(t, rowdrift.DetachOptions{Moved: true})
	f.from.holds(t, leftOver, "0,0")
}

func TestOvertakenCopyNeverDropsTheSlot(t *testing.T) {
	f := oneRowHistory(t)
	unasked := f.withCopiedTarget(t)
	mistaken := f.withCopiedTarget(t)
	f.after(t, "+0 ~1 -0 log", "UPDATE s SET v = 'b'")
	unasked.detach(t, rowdrift.DetachOptions{})
	mistaken.detach(t, rowdrift.DetachOptions{Moved: true})
	f.after(t, "+0 ~1 -0 log", "UPDATE s SET v = 'c'")
}

func TestMovedSubscriptionDoesNotOrphanItsSlot(t *testing.T) {
	s := newLogSubscription(t)
	ctx := t.Context()
	moveAndDrop := func() {
		t.Helper()
		s.file = s.copiedFile(t)
		wantError(t, s.file.Drop(ctx, "s", rowdrift.DropOptions{}), "--moved")
		if err := s.file.Drop(ctx, "s", rowdrift.DropOptions{Moved: true}); err != nil {
			t.Error(err)
		}
		s.db.holds(t, leftOver, "0,0")
	}
	if err := s.create(t); err != nil {
		t.Fatal(err)
	}
	moveAndDrop()

	s.createHalfway(t)
	moveAndDrop()
}

//go:build unix

package enginetest_test

import (
	"path/filepath"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestMovedTargetDoesNotOrphanItsSlot(t *testing.T) {
	f := postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v VARCHAR(9)", "1, 'a'")
	moved := follows(f.from, f.to.cloned(t), byLogHistory)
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
	f := postgres.newDatabase(t, "").logged(t, "id INTEGER PRIMARY KEY, v VARCHAR(9)", "1, 'a'")
	unasked := follows(f.from, f.to.cloned(t), byLogHistory)
	mistaken := follows(f.from, f.to.cloned(t), byLogHistory)
	f.after(t, "+0 ~1 -0 log", "UPDATE s SET v = 'b'")
	unasked.detach(t, rowdrift.DetachOptions{})
	mistaken.detach(t, rowdrift.DetachOptions{Moved: true})
	f.after(t, "+0 ~1 -0 log", "UPDATE s SET v = 'c'")
}

func TestMovedSubscriptionDoesNotOrphanItsSlot(t *testing.T) {
	db := postgres.newDatabase(t, "")
	ctx := t.Context()
	source := rowdrift.Address(db.create(t, "s", "id INTEGER PRIMARY KEY", "1"))
	file := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")}
	create := func() error {
		_, err := file.Create(ctx, "s", source, rowdrift.SubscribeOptions{By: rowdrift.ByLog})
		return err
	}
	moveAndDrop := func() {
		t.Helper()
		file.State = copyFile(t, file.State)
		wantError(t, file.Drop(ctx, "s", rowdrift.DropOptions{}), "--moved")
		if err := file.Drop(ctx, "s", rowdrift.DropOptions{Moved: true}); err != nil {
			t.Error(err)
		}
		db.holds(t, leftOver, "0,0")
	}
	if err := create(); err != nil {
		t.Fatal(err)
	}
	moveAndDrop()

	db.cutOff(t, create)
	moveAndDrop()
}

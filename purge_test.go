package rowdrift_test

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/rowdrift/rowdrift"
)

func TestPurgeTakesOnlyWhatWasRead(t *testing.T) {
	write := func(changes *rowdrift.Changes) error { return changes.Write(io.Discard, rowdrift.WriteOptions{}) }
	readUpTo := func(most int) func(*rowdrift.Changes) error {
		return func(changes *rowdrift.Changes) error {
			seen := 0
			for _, err := range changes.All() {
				seen++
				if err != nil || seen == most {
					return err
				}
			}
			return nil
		}
	}
	writeAndMark := func(changes *rowdrift.Changes) error {
		if err := write(changes); err != nil {
			return err
		}
		return changes.MarkRead()
	}
	for name, test := range map[string]struct {
		peek   bool
		read   func(*rowdrift.Changes) error
		purged int64
	}{
		"all":         {read: readUpTo(100), purged: 5},
		"written":     {read: write, purged: 5},
		"left early":  {read: readUpTo(2)},
		"only opened": {read: (*rowdrift.Changes).Close},
		"peeked":      {peek: true, read: write},
		"marked":      {peek: true, read: writeAndMark, purged: 5},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			ctx := t.Context()
			file := rowdrift.Subscriptions{State: filepath.Join(t.TempDir(), "state.db")}
			_, err := file.Create(ctx, "s", rowdrift.Address("examples/customers_old.csv"), rowdrift.SubscribeOptions{Diff: rowdrift.DiffOptions{Key: []string{"id"}}})
			check(err)
			_, err = file.Extend(ctx, "s", rowdrift.ExtendOptions{Source: rowdrift.Address("examples/customers_new.csv")})
			check(err)
			changes, err := file.Read(ctx, "s", rowdrift.ReadOptions{Peek: test.peek})
			check(err)
			defer changes.Close()

			// These changes come after the window was opened.
			_, err = file.Extend(ctx, "s", rowdrift.ExtendOptions{})
			check(err)
			check(test.read(changes))
			if purged, err := file.Purge(ctx, "s", rowdrift.PurgeOptions{}); err != nil || purged != test.purged {
				t.Errorf("purged %d, %v; want %d", purged, err, test.purged)
			}
		})
	}
}

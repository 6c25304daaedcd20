package plan_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/plan"
)

func TestForgottenInsertsAreNeverPassedOver(t *testing.T) {
	actions := plan.NewActions(t.TempDir())
	defer actions.Close()
	add := func(op plan.Operation, row string) {
		t.Helper()
		if err := actions.Add(plan.AppendAction(nil, op, 0, []byte(row)), false); err != nil {
			t.Fatal(err)
		}
	}
	read := func(span plan.Span) (rows []string, err error) {
		err = actions.Each(t.Context(), span, func(number int64, a plan.Action) error {
			rows = append(rows, fmt.Sprint(number, " ", string(a.Row[:1])))
			return nil
		})
		return rows, err
	}
	// These two are too large to be held in memory.
	add(plan.Insert, strings.Repeat("a", 2<<20))
	actions.ForgetInserts()
	add(plan.Insert, strings.Repeat("b", 2<<20))
	add(plan.Update, "c")
	actions.ForgetInserts()

	if rows, err := read(plan.Span{Op: plan.Insert, From: 1, To: 2}); err != nil || !slices.Equal(rows, []string{"1 b"}) {
		t.Errorf("the later insert: got %q, %v", rows, err)
	}
	if rows, err := read(actions.Whole(plan.Update)); err != nil || !slices.Equal(rows, []string{"0 c"}) {
		t.Errorf("the update: got %q, %v", rows, err)
	}
	if _, err := read(actions.Whole(plan.Insert)); !errors.Is(err, plan.ErrForgotten) {
		t.Errorf("all inserts: got %v", err)
	}
	if err := actions.EachOfAll(t.Context(), func(plan.Action) error { return nil }); !errors.Is(err, plan.ErrForgotten) {
		t.Errorf("all actions: got %v", err)
	}
}

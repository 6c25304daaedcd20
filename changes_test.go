package rowdrift_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rowdrift/rowdrift"
	"github.com/rowdrift/rowdrift/table"
)

var byID = rowdrift.DiffOptions{Key: []string{"id"}}

func text(content string) rowdrift.Source {
	return rowdrift.Reader("t.csv", strings.NewReader(content))
}

func manyRows() string {
	var content strings.Builder
	content.WriteString("id,v\n")
	for id := range 200_000 {
		fmt.Fprintf(&content, "%d,x\n", id)
	}
	return content.String()
}

func mustDiff(ctx context.Context, t *testing.T, older, newer rowdrift.Source, options rowdrift.DiffOptions) *rowdrift.Changes {
	t.Helper()
	changes, err := rowdrift.Diff(ctx, older, newer, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = changes.Close() })
	return changes
}

func TestFailedReadIsNotTheEnd(t *testing.T) {
	broken := fmt.Errorf("connection lost: %w", io.EOF)
	cut := rowdrift.Reader("cut.csv", io.MultiReader(strings.NewReader(manyRows()), iotest.ErrReader(broken)))
	stats, err := mustDiff(t.Context(), t, text(manyRows()), cut, byID).Stats()
	if failed, ok := errors.AsType[*table.ReadError](err); !ok || failed.Side != "new" || !errors.Is(err, broken) || stats.Equal() {
		t.Errorf("got %+v, %v", stats, err)
	}
}

func TestChangesReadInPartHaveNoTotals(t *testing.T) {
	changes := mustDiff(t.Context(), t, text("id,v\n"), text(manyRows()), byID)
	for range changes.All() {
		break
	}
	if stats, err := changes.Stats(); err == nil || stats.Equal() {
		t.Errorf("got %+v, %v", stats, err)
	}
	if err := changes.Write(io.Discard, rowdrift.WriteOptions{}); err == nil {
		t.Error("the changes were read twice")
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range mustDiff(ctx, t, text("id,v\n"), text(manyRows()), byID).All() {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}

func TestCallersPanicPasses(t *testing.T) {
	defer func() {
		if got := recover(); got != "mine" {
			t.Errorf("recovered %v", got)
		}
	}()
	for range mustDiff(t.Context(), t, text("id,v\n"), text(manyRows()), byID).All() {
		panic("mine")
	}
}

func TestCellOfAColumnThatASideLacksIsNotSent(t *testing.T) {
	changes := mustDiff(t.Context(), t, text("id,v,gone\n1,a,\n"), text("id,v,fresh\n1,b,x\n"), byID)
	var got []table.Change
	for change, err := range changes.All() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, change)
	}
	_ = changes.Close()
	if spelled := fmt.Sprint(got[0].Before, got[0].After); spelled != "[1 a (not sent) NULL] [1 b x (not sent)]" {
		t.Errorf("got %s", spelled)
	}
}

func TestErrorsCanBeInspected(t *testing.T) {
	_, err := mustDiff(t.Context(), t, text("id\n1\n"), text("id\n2\n\"x\ny\"\n2\n"), byID).Stats()
	if got, ok := errors.AsType[*table.DuplicateKeyError](err); !ok || got.Side != "new" || got.Key[0].Text() != "2" || got.Lines != [2]int64{2, 5} {
		t.Errorf("got %v", err)
	}
	_, err = rowdrift.Diff(t.Context(), text("a\n"), text("a\n"), byID)
	if got, ok := errors.AsType[*table.ColumnError](err); !ok || got.Option != "key" || got.Column != "id" {
		t.Errorf("got %v", err)
	}
}

func TestWhereIsNeverIgnored(t *testing.T) {
	ctx := t.Context()
	scoped := rowdrift.DiffOptions{Key: []string{"id"}, Where: "id > 1"}
	file := filepath.Join(t.TempDir(), "shop.db")
	from := rowdrift.Address(file + "#feed")
	_, rebuilt := rowdrift.Rebuild(ctx, from, rowdrift.Address(file+"#t"), rowdrift.RebuildOptions{Diff: scoped})
	_, applied := rowdrift.Apply(ctx, from, file+"#t", rowdrift.ApplyOptions{Diff: scoped})
	_, subscribed := rowdrift.Subscriptions{State: file}.Create(ctx, "s", from, rowdrift.SubscribeOptions{Diff: scoped})
	for call, err := range map[string]error{"rebuild": rebuilt, "apply": applied, "a subscription": subscribed} {
		if err == nil || !strings.HasPrefix(err.Error(), call+" takes no --where") {
			t.Errorf("%s: %v", call, err)
		}
	}
}

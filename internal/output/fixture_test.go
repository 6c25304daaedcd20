package output_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rowdrift/rowdrift/internal/change"
	"github.com/rowdrift/rowdrift/internal/output"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/table"
)

// null stands for NULL among a fixture's cells.
const null = "\uE000"

// fixture is a hand-made stream of changes.
type fixture struct {
	shape   stream.Shape
	changes []change.Change
	// times repeats the changes.
	times int
	notes []string
}

func column(name string, kind table.Kind) source.Column { return source.Column{Name: name, Kind: kind} }

// newFixture gives both sides the columns, of which the first is the key.
func newFixture(columns ...source.Column) *fixture {
	f := &fixture{times: 1}
	f.shape.Schema.Key = []int{0}
	var cells []int
	for i, own := range columns {
		f.shape.Schema.Columns = append(f.shape.Schema.Columns, table.Column{Name: own.Name, Kind: own.Kind})
		cells = append(cells, i)
	}
	layout := source.TypedLayout(len(columns))
	f.shape.Before = stream.Side{Name: "t.csv", Layout: &layout, Columns: columns, Cells: cells}
	f.shape.After = stream.Side{Name: "new.csv", Layout: &layout, Columns: append([]source.Column(nil), columns...), Cells: cells}
	return f
}

func textFixture() *fixture { return newFixture(column("id", table.Integer), column("v", table.Text)) }

func spell(cells []string) (raw []byte) {
	for i, cell := range cells {
		if i > 0 {
			raw = append(raw, ',')
		}
		raw = record.AppendCell(raw, []byte(cell), cell == null)
	}
	return raw
}

func mixed(kind table.Kind, text string) string {
	return string(source.AppendMixed(nil, kind, []byte(text)))
}

// add appends a change other than an update.
func (f *fixture) add(op table.Op, cells ...string) *fixture {
	f.changes = append(f.changes, change.Change{Op: op, Before: spell(cells), After: spell(cells)})
	return f
}

func (f *fixture) update(before, after []string) *fixture {
	change := change.Change{Op: table.Update, Before: spell(before), After: spell(after)}
	for i := range before {
		if before[i] != after[i] {
			change.Changed = append(change.Changed, int32(i))
		}
	}
	f.changes = append(f.changes, change)
	return f
}

func (f *fixture) try(t *testing.T, options output.Options) ([]byte, error) {
	t.Helper()
	options.TempDir = t.TempDir()
	options.Notify = func(note string) { f.notes = append(f.notes, note) }
	var out bytes.Buffer
	_, err := output.Write(t.Context(), &out, stream.Stream{Shape: &f.shape, Strategy: "local", Run: func(_ context.Context, sink stream.Sink) error {
		batch := stream.Batch{Changes: f.changes}
		batch.Encode(sink.Encoder())
		for range f.times {
			if err := sink.Consume(&batch); err != nil {
				return err
			}
		}
		return nil
	}}, options)
	if left, _ := os.ReadDir(options.TempDir); len(left) > 0 {
		t.Errorf("left %s behind", left[0].Name())
	}
	return out.Bytes(), err
}

func (f *fixture) write(t *testing.T, options output.Options) []byte {
	t.Helper()
	out, err := f.try(t, options)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (f *fixture) as(t *testing.T, format string) []byte {
	t.Helper()
	return f.write(t, output.Options{Format: format})
}

// need returns the path of the first of the programs that is installed.
func need(t *testing.T, programs ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that need", programs[0])
	}
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed; make test installs it", programs[0])
	}
	t.Skipf("%s is not installed; make test installs it", programs[0])
	return ""
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

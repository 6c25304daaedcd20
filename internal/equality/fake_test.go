package equality_test

import (
	"context"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/rowdrift/rowdrift/internal/diff/local"
	"github.com/rowdrift/rowdrift/internal/difftest"
	"github.com/rowdrift/rowdrift/internal/equality"
	"github.com/rowdrift/rowdrift/internal/record"
	"github.com/rowdrift/rowdrift/internal/source"
	"github.com/rowdrift/rowdrift/internal/spill"
	"github.com/rowdrift/rowdrift/internal/stream"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

func TestMain(m *testing.M) { difftest.Main(m, 600) }

// fake is a typed table in memory. Its first row is on line 1.
type fake struct {
	columns []source.Column
	rows    []table.Row
	style   value.Style
	// sampled is how many rows the table shows in advance.
	sampled int
}

type openFake struct {
	*source.Producer
	info source.Info
}

func (f *openFake) Info() *source.Info { return &f.info }
func (f *openFake) Verify() error      { return nil }
func (f *openFake) Close() error       { f.Stop(); return nil }

func (f fake) record(row table.Row) (raw []byte) {
	for i, cell := range row {
		text := []byte(cell.Text())
		if f.columns[i].Mixed {
			text = source.AppendMixed(nil, cell.Kind(), text)
		}
		raw = append(record.AppendCell(raw, text, cell.IsNull()), ',')
	}
	return raw[:len(raw)-1]
}

func (f fake) open(side string) *openFake {
	info := source.Info{Name: side, Side: side, Columns: f.columns, Layout: source.TypedLayout(len(f.columns)), FirstLine: 1, Unit: "line", Style: f.style}
	for _, row := range f.rows[:min(f.sampled, len(f.rows))] {
		info.Sample = append(append(info.Sample, f.record(row)...), '\n')
	}
	return &openFake{info: info, Producer: source.NewProducer(func(_ context.Context, emit func([]byte) error) error {
		for _, row := range f.rows {
			if err := emit(f.record(row)); err != nil {
				return err
			}
		}
		return nil
	})}
}

// tunings has an indexed and a partitioned way to compare, each with small and large blocks.
func tunings(tempDir string) (all []local.Options) {
	for _, cache := range []int64{math.MaxInt64, 0} {
		for i, blockSize := range []int{1 << 16, 1, 50} {
			all = append(all, local.Options{CacheSize: cache, Limits: spill.Limits{Memory: 1 << 20, Workers: i + 1, BlockSize: blockSize, TempDir: tempDir}})
		}
	}
	return all
}

type result struct {
	plan    *equality.Plan
	changes []table.Change
	hints   string
}

func compare(older, newer fake, options equality.Options, tuning local.Options, sorted bool) (r result, err error) {
	a := older.open("old")
	b := newer.open("new")
	defer a.Stop()
	defer b.Stop()
	if r.plan, err = equality.NewPlan(a.Info(), b.Info(), options); err != nil {
		return r, err
	}
	changes := r.plan.WithHints(local.Diff(a, b, r.plan, tuning), func(hint string) { r.hints += hint + "\n" })
	if sorted {
		changes = changes.SortedBy(r.plan.NewOrder, tuning.Limits)
	}
	rows := stream.NewRows(changes.Shape)
	err = changes.Run(context.Background(), stream.Sink{Consume: func(batch *stream.Batch) error {
		for i := range batch.Changes {
			r.changes = append(r.changes, rows.Own(&batch.Changes[i]))
		}
		return nil
	}})
	return r, err
}

// column makes a table of a column v, after a column id that numbers the rows.
// Its type is a kind, "untyped", or "mixed" and a kind. The cells of a mixed
// column are written as kind:text.
func column(kind string, cells ...string) fake {
	v := source.Column{Name: "v", Untyped: kind == "untyped"}
	kind, v.Mixed = strings.CutPrefix(kind, "mixed ")
	v.Kind, _ = value.KindNamed(kind)
	if kind == "real" {
		v.Size = 32
	}
	f := fake{columns: []source.Column{{Name: "id", Kind: table.Integer}, v}}
	for i, text := range cells {
		cell := table.NewValue(v.Kind, text)
		if v.Mixed {
			name, rest, _ := strings.Cut(text, ":")
			own, _ := value.KindNamed(name)
			cell = table.NewValue(own, rest)
		}
		if text == "NULL" {
			cell = table.Null()
		}
		f.rows = append(f.rows, table.Row{table.NewValue(table.Integer, strconv.Itoa(i+1)), cell})
	}
	return f
}

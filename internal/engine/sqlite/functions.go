package sqlite

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"sync"

	"modernc.org/sqlite"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// registerFunctions adds the SQL functions that the dialect calls. They return text as blobs, which the
// database's encoding does not affect.
var registerFunctions = sync.OnceValue(func() error {
	scalar := func(name string, arguments int32, f func([]driver.Value) driver.Value) error {
		return sqlite.RegisterDeterministicScalarFunction(name, arguments, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			return f(args), nil
		})
	}
	return errors.Join(
		scalar("rowdrift_tagged", 1, tagged), scalar("rowdrift_canonical", 2, canonical), scalar("rowdrift_styled", 1, styled),
		scalar("rowdrift_cells", -1, cells), scalar("rowdrift_concat", -1, concat), scalar("rowdrift_digest", 2, digest),
		sqlite.RegisterFunction("rowdrift_sum", &sqlite.FunctionImpl{
			NArgs: 1, Deterministic: true,
			MakeAggregate: func(sqlite.FunctionContext) (sqlite.AggregateFunction, error) { return new(sum), nil },
		}),
	)
})

// tagged is the canonical form for comparing two Mixed columns: the cell's kind, followed by its text.
func tagged(args []driver.Value) driver.Value {
	if args[0] == nil {
		return nil
	}
	return appendValue([]byte{byte(kindOf(args[0]))}, args[0])
}

// canonical formats a cell as a column of the given kind would, if there is only one way to read it as that
// kind. Otherwise it returns bytes that are not UTF-8, and so cannot equal another engine's.
func canonical(args []driver.Value) driver.Value {
	if args[0] == nil {
		return nil
	}
	wanted, _ := args[1].(int64)
	as := table.Kind(wanted)
	kind := kindOf(args[0])
	text := appendValue([]byte{}, args[0])
	switch {
	case engine.IsNumber(as) && engine.IsNumber(kind):
		return value.AppendCanonical(nil, kind, text)
	case kind == table.Binary && as == table.Binary:
		return text
	case kind != table.Text || engine.IsNumber(as) && bytes.ContainsAny(text, ".,"):
		return append([]byte{0xff, byte(kind)}, text...)
	case as == table.Date || as == table.Timestamp:
		if len(text) == len("2026-01-05") {
			text = append(text, "T00:00:00"...)
		}
		return engine.AppendISOTime([]byte{}, text, as)
	}
	return text
}

func styled(args []driver.Value) driver.Value {
	text := engine.AppendPlain(nil, args[0])
	for _, kind := range []table.Kind{table.Decimal, table.Timestamp} {
		if only, doubtful := value.DetectStyle(kind, text); doubtful || only != (value.Style{}) {
			return int64(1)
		}
	}
	return int64(0)
}

func cells(args []driver.Value) driver.Value {
	var joined []byte
	for _, cell := range args {
		if cell == nil {
			joined = engine.AppendCell(joined, nil, true)
		} else {
			joined = engine.AppendCell(joined, engine.AppendPlain(nil, cell), false)
		}
	}
	return joined
}

func concat(args []driver.Value) driver.Value {
	var joined []byte
	for _, part := range args {
		joined = engine.AppendPlain(joined, part)
	}
	return joined
}

func digest(args []driver.Value) driver.Value {
	hash, _ := args[0].(string)
	return engine.Hash(hash).Digest(engine.AppendPlain(nil, args[1]))
}

// sum adds modulo engine.SumModulus, because SQLite's own sum fails on overflow.
type sum int64

func (s *sum) Step(_ *sqlite.FunctionContext, args []driver.Value) error {
	term, _ := args[0].(int64)
	*s = (*s + sum(term)) % engine.SumModulus
	return nil
}

func (s *sum) WindowValue(*sqlite.FunctionContext) (driver.Value, error) { return int64(*s), nil }

func (s *sum) WindowInverse(*sqlite.FunctionContext, []driver.Value) error {
	return errors.New("rowdrift_sum is not a window function")
}

func (s *sum) Final(*sqlite.FunctionContext) {}

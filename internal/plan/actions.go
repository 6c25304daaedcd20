package plan

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/rowdrift/rowdrift/internal/spill"
)

// Operation is what a target has to do with a row.
type Operation uint8

// The operations.
const (
	Insert Operation = iota
	// Reopen inserts a version of a key that has no current row under SCD 2. A worker sees only current rows, so it
	// cannot tell a new key from one that was deleted and has returned. It plans the versions as those of a new key,
	// and the target must continue the key's closed ones, if there are any: it adds their highest number to the
	// row's, and moves the row's times up to the end of the last.
	//
	//	         valid_from  valid_to  row_version
	//	closed   09:00       12:00     2
	//	Reopen   11:00       NULL      1
	//	stored   12:00       NULL      3
	Reopen
	Update
	Remove
	// keep is an unchanged row of a file, which is written anew.
	keep

	// Prepend inserts a version before all that its key has. Its carried columns get their defaults, as in a Reopen.
	Prepend
	// Discard deletes a version that has been joined to another, and Revise updates any version. Park first gives one a
	// number that no other has or is to get, since engines check a unique index row by row. They come in the order
	// Discard, Park, Revise, before all else. Their rows go on with the version's Identity as the table then has it.
	Discard
	Park
	Revise
	// Spread comes last, and copies the columns of --overwrite-all to the key's closed versions.
	Spread

	// The row of the others is an observed.Note. An extract that does not speak for all keys
	// gives an Absence for each that it lacks, and a Presence for each that it leaves as it is.
	Note
	Absence
	Presence
	operations
)

// Inserts are the operations that add rows, in their order.
var Inserts = []Operation{Insert, Reopen, Prepend}

// Action is an operation on a row.
type Action struct {
	Op Operation
	// Detail is the row's order in a file, and else the NullsOf its key.
	Detail int64
	Row    []byte
}

// AppendAction appends an action as Actions.Add takes it.
func AppendAction(dst []byte, op Operation, detail int64, row []byte) []byte {
	return spill.AppendField(binary.AppendVarint(append(dst, byte(op)), detail), row)
}

func cutAction(data []byte) (a Action, rest []byte) {
	var size int
	a.Op = Operation(data[0])
	a.Detail, size = binary.Varint(data[1:])
	a.Row, rest = spill.Field(data[1+size:])
	return a, rest
}

// Actions holds all that a run is going to do, mostly on disk, but for inserts that it was told to forget.
type Actions struct {
	Buffer *spill.Buffer
	// Counts and Sizes have the number of each operation's actions, and the bytes of their rows.
	Counts, Sizes [operations]int64
	// Nulls holds the patterns of NULL that the keys have. It stays empty for a file.
	Nulls map[int64]bool
	// Replaces is set if the key of each Insert also has a Remove, which must run first. A Remove then need not find a row.
	Replaces bool
	// forgotten counts the first inserts, which are no longer in Buffer.
	forgotten int64
}

// NewActions returns none yet. It must be closed.
func NewActions(tempDir string) *Actions {
	return &Actions{Buffer: spill.NewBuffer(tempDir), Nulls: map[int64]bool{}}
}

// Close releases the disk space.
func (a *Actions) Close() { a.Buffer.Close() }

// Changes counts the actions that write rows.
func (a *Actions) Changes() int64 {
	return a.Count(Inserts...) + a.Count(Update, Remove, Discard, Revise, Spread)
}

// Count counts the actions of some operations.
func (a *Actions) Count(ops ...Operation) (count int64) {
	for _, op := range ops {
		count += a.Counts[op]
	}
	return count
}

// Add takes whole actions. keepsNulls says that their Detail is a pattern of NULL.
func (a *Actions) Add(encoded []byte, keepsNulls bool) error {
	last := int64(-1)
	for rest := encoded; len(rest) > 0; {
		var next Action
		next, rest = cutAction(rest)
		a.Counts[next.Op]++
		a.Sizes[next.Op] += int64(len(next.Row))
		if keepsNulls && next.Detail != last && next.Op < Note {
			a.Nulls[next.Detail] = true
			last = next.Detail
		}
	}
	return a.Buffer.Add(encoded)
}

// ErrForgotten means that rows are needed after ForgetInserts. The plan must then be made anew.
var ErrForgotten = errors.New("the rows that were loaded are needed again")

// ForgetInserts drops the rows so far and keeps their counts. It does nothing if any action is no Insert.
func (a *Actions) ForgetInserts() {
	if a.Counts == [operations]int64{Insert: a.Counts[Insert]} {
		a.forgotten = a.Counts[Insert]
		a.Buffer.Reset()
	}
}

// Span is some of the actions of one operation, which are numbered from 0.
type Span struct {
	Op       Operation
	From, To int64
}

// Whole is all the actions of an operation.
func (a *Actions) Whole(op Operation) Span { return Span{op, 0, a.Counts[op]} }

// Each visits the actions of a span, in order.
func (a *Actions) Each(ctx context.Context, s Span, visit func(number int64, a Action) error) error {
	var number int64
	if s.Op == Insert {
		number = a.forgotten
	}
	if s.From < number {
		return ErrForgotten
	}
	return a.eachKept(ctx, func(next Action) error {
		if next.Op != s.Op {
			return nil
		}
		number++
		if number <= s.From || number > s.To {
			return nil
		}
		return visit(number-1, next)
	})
}

// EachOfAll visits the actions of all operations, in order.
func (a *Actions) EachOfAll(ctx context.Context, visit func(Action) error) error {
	if a.forgotten > 0 {
		return ErrForgotten
	}
	return a.eachKept(ctx, visit)
}

func (a *Actions) eachKept(ctx context.Context, visit func(Action) error) error {
	return a.Buffer.Each(ctx, func(chunk []byte) error { return EachAction(chunk, visit) })
}

// EachAction visits what AppendAction has appended.
func EachAction(encoded []byte, visit func(Action) error) (err error) {
	for len(encoded) > 0 && err == nil {
		var next Action
		next, encoded = cutAction(encoded)
		err = visit(next)
	}
	return err
}

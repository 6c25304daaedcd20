// Package changefile gives CSV, Parquet and JSON Lines change files one shape: a table with the column _op. If an
// update has its old row, that comes just before it, with the op O.
package changefile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rowdrift/rowdrift/internal/format/textfile"
	"github.com/rowdrift/rowdrift/internal/pipeline"
	"github.com/rowdrift/rowdrift/internal/source"
)

// The fields that a change file adds to the columns.
const (
	OpField       = "_op"
	AtField       = "_at"
	PositionField = "_position"
)

// isReserved reports whether a name is that of an added field, after any number of underscores.
func isReserved(name string) bool {
	stem := strings.ToLower(strings.TrimLeft(name, "_"))
	return strings.HasPrefix(name, "_") && slices.Contains([]string{"op", "at", "position", "changed", "column", "old", "new"}, stem)
}

// Escape adds an underscore to a data column's name if it could be mistaken for a field that a format adds: _op
// becomes __op, and __op becomes ___op.
func Escape(name string) string {
	if isReserved(name) {
		return "_" + name
	}
	return name
}

// Unescape is the reverse of Escape. It reports whether the name is that of a data column.
func Unescape(name string) (column string, isData bool) {
	if isReserved(name) {
		return name[1:], strings.HasPrefix(name, "__")
	}
	return name, true
}

// Flattener is an io.Reader that turns a JSON Lines change file into JSON Lines of flat rows:
//
//	{"op":"U","key":{"id":1},"before":{"id":1,"v":"a"},"after":{"id":1,"v":"b"}}
//
// becomes
//
//	{"_op":"O","id":1,"v":"a"}
//	{"_op":"U","id":1,"v":"b"}
type Flattener struct {
	ctx   context.Context
	file  *textfile.File
	block source.Block
	flat  bytes.Buffer
	// Line is the last that was read, and Err what was wrong with it.
	Line int64
	Err  error
	// Key names the columns of the first change's key, and After those of the new table, once a change has shown them.
	Key, After []string
}

// Flatten returns a reader over an open file.
func Flatten(ctx context.Context, file *textfile.File) *Flattener {
	return &Flattener{ctx: ctx, file: file}
}

func (f *Flattener) Read(p []byte) (int, error) {
	for f.flat.Len() == 0 && f.Err == nil {
		err := pipeline.Guard(f.readBlock)
		if err == io.EOF { //nolint:errorlint // only a bare io.EOF is the end
			if f.Err = f.file.Verify(); f.Err == nil {
				return 0, io.EOF
			}
		} else {
			f.Err = err
		}
	}
	if f.Err != nil {
		return 0, f.Err
	}
	return f.flat.Read(p)
}

func (f *Flattener) readBlock() error {
	err := f.file.Next(f.ctx, &f.block, 256<<10, func(data []byte, _ bool) int { return bytes.LastIndexByte(data, '\n') + 1 })
	if err != nil {
		return err
	}
	if f.block.Finish != nil {
		if line, err := f.block.Finish(&f.block); err != nil {
			f.Line += int64(line) + 1
			return err
		}
	}
	for line := range bytes.Lines(f.block.Data) {
		f.Line++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if err := f.flatten(line); err != nil {
			return fmt.Errorf("%w; write the changes again with rowdrift diff --format jsonl", err)
		}
	}
	return nil
}

// object is a JSON object with its fields in order.
type object struct {
	names  []string
	values []json.RawMessage
}

func (o *object) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return errors.New("key, before and after must be objects")
	}
	for decoder.More() {
		token, _ := decoder.Token() // the data is valid
		name, _ := token.(string)
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		o.names = append(o.names, name)
		o.values = append(o.values, value)
	}
	return nil
}

func (f *Flattener) flatten(line []byte) error {
	var change struct {
		Op                 string
		At, Position       json.RawMessage
		Key, Before, After *object
	}
	err := json.Unmarshal(line, &change)
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("this is not a change, as it has an unexpected %s", misfit.Value)
	}
	if err != nil {
		return fmt.Errorf("this is not a change: %w", err)
	}
	if f.Key == nil && change.Key != nil {
		f.Key = change.Key.names
	}
	row := change.After
	switch change.Op {
	case "D":
		row = change.Before
		if row == nil {
			row = change.Key
		}
	case "I", "U", "S":
		if err := f.checkWhole(row); err != nil {
			return err
		}
	default:
		return fmt.Errorf("the op is %q, not I, U, D or S", change.Op)
	}
	if row == nil {
		return errors.New("the delete has neither before nor key")
	}
	if change.Op == "U" && change.Before != nil {
		f.write("O", change.At, change.Position, change.Before)
	}
	f.write(change.Op, change.At, change.Position, row)
	return nil
}

// checkWhole refuses a row that leaves out a column, which would be taken for NULL.
func (f *Flattener) checkWhole(after *object) error {
	switch {
	case after == nil:
		return errors.New("the change has no after")
	case f.After == nil:
		f.After = after.names
	case !slices.Equal(f.After, after.names) && !maps.Equal(setOf(f.After), setOf(after.names)):
		return errors.New("after has other columns here than in the lines above")
	}
	return nil
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (f *Flattener) write(op string, at, position json.RawMessage, row *object) {
	f.flat.WriteString(`{"` + OpField + `":"` + op + `"`)
	if at != nil {
		f.flat.WriteString(`,"` + AtField + `":` + string(at))
	}
	if position != nil {
		f.flat.WriteString(`,"` + PositionField + `":` + string(position))
	}
	for i, name := range row.names {
		quoted, _ := json.Marshal(Escape(name))
		f.flat.WriteString("," + string(quoted) + ":")
		f.flat.Write(row.values[i])
	}
	f.flat.WriteString("}\n")
}

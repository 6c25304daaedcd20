package scd

import (
	"strconv"

	"github.com/rowdrift/rowdrift/table"
)

// SQLFacts are the Facts as SQL conditions on a row that holds a key's cells from both tables. None may be NULL.
type SQLFacts struct {
	HasRow, IsFlagged, InSource, Differs, TrackedDiffers string
}

// OpSQL is the operation that Decide returns, as its letter. It is NULL for NoOp.
func (p Policy) OpSQL(facts SQLFacts) string {
	return p.decideSQL(facts, func(op table.Op, _ Step) string {
		if op == NoOp {
			return "NULL"
		}
		return "'" + op.String() + "'"
	})
}

// StepSQL is the step that Decide returns, as its number.
func (p Policy) StepSQL(facts SQLFacts) string {
	return p.decideSQL(facts, func(_ table.Op, step Step) string { return strconv.Itoa(int(step)) })
}

// decideSQL asks Decide about every combination of facts, and nests a CASE for each fact that matters.
func (p Policy) decideSQL(facts SQLFacts, result func(table.Op, Step) string) string {
	var key Facts
	values := []*bool{&key.InSource, &key.HasRow, &key.IsFlagged, &key.Differs, &key.TrackedDiffers}
	conditions := []string{facts.InSource, facts.HasRow, facts.IsFlagged, facts.Differs, facts.TrackedDiffers}
	var branch func(depth int) string
	branch = func(depth int) string {
		if depth == len(values) {
			return result(p.Decide(key))
		}
		*values[depth] = true
		ifTrue := branch(depth + 1)
		*values[depth] = false
		ifFalse := branch(depth + 1)
		if ifTrue == ifFalse {
			return ifTrue
		}
		return "CASE WHEN " + conditions[depth] + " THEN " + ifTrue + " ELSE " + ifFalse + " END"
	}
	return branch(0)
}

// InsertStep is the step that adds rows.
func (p Policy) InsertStep() Step {
	_, step := p.Decide(Facts{InSource: true})
	return step
}

// UpdateSteps are the steps that change or delete a current row.
func (p Policy) UpdateSteps() []Step {
	steps := []Step{p.deleteStep(), Overwrite}
	if p.Type == 2 {
		steps = append(steps, AddVersion)
	}
	return steps
}

// Operands are the SQL expressions that values are made of, in an engine's dialect.
type Operands interface {
	// Stored is a cell of the key's current row, or NULL. For a Version it is the highest among the key's rows.
	Stored(column int) string
	// Incoming is the source's value for a column, in that column's type.
	Incoming(column int) string
	// Changed is the condition that those two differ.
	Changed(column int) string
	// ChangeTime is as the Value says, and OpenEnd may be NULL.
	ChangeTime() string
	OpenEnd() string
	// NotBeforeLast is the later of a time and the start of the current version or, without one, the end of the last.
	NotBeforeLast(time string) string
	Flag(column int, isTrue bool) string
	// Cast gives a value the type of a column.
	Cast(column int, value string) string
}

// SQL is the value that an assignment leaves in its cell.
func (a Assignment) SQL(o Operands) string {
	value := a.valueSQL(o)
	if a.When == Always {
		return value
	}
	condition := o.Changed(a.From)
	if a.When == IfReplaced {
		condition += " AND " + o.Stored(a.From) + " IS NOT NULL"
	}
	return "CASE WHEN " + condition + " THEN " + value + " ELSE " + o.Stored(a.Column) + " END"
}

func (a Assignment) valueSQL(o Operands) string {
	switch a.Value {
	case Incoming, StoredKey:
		// SQL pairs keys exactly, so the stored key is the incoming one.
		return o.Incoming(a.From)
	case Stored:
		return o.Stored(a.From)
	case ChangeTime:
		return o.Cast(a.Column, o.ChangeTime())
	case Boundary:
		return o.Cast(a.Column, o.NotBeforeLast(o.ChangeTime()))
	case OpenEnd:
		return o.Cast(a.Column, o.OpenEnd())
	case True, False:
		return o.Cast(a.Column, o.Flag(a.Column, a.Value == True))
	case NextVersion:
		return o.Cast(a.Column, "COALESCE("+o.Stored(a.From)+", 0) + 1")
	}
	return o.Cast(a.Column, "NULL")
}

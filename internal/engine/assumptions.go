package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Assumption is an expression whose result a dialect relies on. About names the subject, for a message.
type Assumption struct{ About, SQL, Want string }

// AssumeDistinct assumes that a dialect tells two values apart, in a join and in a grouping.
func AssumeDistinct(dialect Dialect, about string, column Column, a, b string) Assumption {
	left := Operand{&column, a}
	right := Operand{&column, b}
	return Assumption{about, "CASE WHEN " + dialect.Differs(left, right, column.Kind) + " AND " + Compare(dialect, left, " <> ", right, column.Kind) + " THEN 1 ELSE 0 END", "1"}
}

// AssumeCanonical assumes the Canonical of a value.
func AssumeCanonical(dialect Dialect, about string, column Column, sql, canonical string) Assumption {
	return Assumption{about, dialect.Canonical(Operand{&column, sql}, &column, column.Kind), canonical}
}

// CheckAssumptions evaluates assumptions in one query. It returns the reason for Traits.CannotCompare if one
// fails, and otherwise an empty string.
func CheckAssumptions(ctx context.Context, session Session, assumptions []Assumption) (string, error) {
	var list []string
	for _, assumed := range assumptions {
		list = append(list, assumed.SQL)
	}
	traits := session.Dialect().Traits()
	cells, err := One(ctx, session, "SELECT "+strings.Join(list, ",\n")+traits.Dual, len(list))
	if refused, ok := errors.AsType[*ServerError](err); ok && refused.Remedy != remedyLost {
		return "this " + traits.Name + " lacks something that a comparison needs: " + refused.Message, nil
	}
	for i, cell := range cells {
		if cell != assumptions[i].Want {
			return "this " + traits.Name + " does not treat " + assumptions[i].About + " as expected", nil
		}
	}
	return "", err
}

// CheckSample detects a garbled character set. It takes the server's answer to a query for the code points
// U+00E9 and U+6771.
func CheckSample(given string) error {
	const want = "é東"
	if given != want {
		return fmt.Errorf("text from this server arrives garbled, as %q for %q, so nothing that is read could be trusted; export the table to a file", given, want)
	}
	return nil
}

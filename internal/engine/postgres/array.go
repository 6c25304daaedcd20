package postgres

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rowdrift/rowdrift/internal/engine"
	"github.com/rowdrift/rowdrift/internal/value"
	"github.com/rowdrift/rowdrift/table"
)

// describeElements completes the description of an array, whose modifier is that of its elements.
func describeElements(array *engine.Column, typeName string, modifier int) {
	element := describeColumn(array.Name, typeName, modifier)
	element.Declared = strings.TrimSuffix(array.Declared, "[]")
	if typeName == "money" || typeName == "bit" {
		// Within an array these are printed in their own way.
		element.Kind = table.Text
	}
	array.Array = true
	array.Element = element.Kind
	array.Elements = &element
}

// checkElements fails for an element that the server would silently round or truncate. The server itself
// rejects other bad elements.
func checkElements(element *engine.Column, literal []byte) error {
	isTime := element.Kind == table.Time || element.Kind == table.Timestamp || element.Kind == table.Instant
	if element.Kind == table.Integer || element.Type == "float8" || element.Size == 0 && !isTime {
		return nil
	}
	array, ok := value.ParseArray(literal)
	if !ok {
		return nil
	}
	return array.MapElements(func(text []byte) ([]byte, error) {
		if parsed, err := value.Parse(nil, element.Kind, text, value.Style{Decimal: value.DecimalPoint}); err == nil {
			text = parsed
		}
		if isPrintedReal(element, text) {
			return text, nil
		}
		if err := engine.CheckSize(element, text); err != nil {
			return nil, fmt.Errorf("has an element that %w", err)
		}
		return text, nil
	})
}

// isPrintedReal reports whether a number is large enough for the server to print a real with more digits than it needs.
func isPrintedReal(element *engine.Column, text []byte) bool {
	const firstGap = 1 << 24
	number, err := strconv.ParseFloat(string(text), 64)
	return element.Kind == table.Float && err == nil && math.Abs(number) > firstGap
}

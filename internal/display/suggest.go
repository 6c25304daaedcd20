package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest says what to use in place of an unknown name: the nearest of the
// choices, and all of them when they are few and none is close.
func Suggest(name string, choices []string) string {
	if len(choices) == 0 {
		return "there is nothing to choose from"
	}
	distance := func(choice string) int {
		name := strings.ToLower(name)
		choice = strings.ToLower(choice)
		edits := levenshtein.ComputeDistance(name, choice)
		// Count two swapped letters as one typo.
		if edits == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(name))), slices.Sorted(slices.Values([]rune(choice)))) {
			return 1
		}
		if len(name) > 1 && strings.Contains(choice, name) {
			return min(edits, 2)
		}
		return edits
	}
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(name)/3) || len(choices) > 12 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("did you mean %q? The choices are %s", nearest, strings.Join(choices, ", "))
}

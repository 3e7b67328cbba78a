package strict

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest words the fix for text that is not among choices.
func Suggest[T ~string](text string, choices []T) string {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	if name := nearest(text, names); name != "" {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return "use one of: " + strings.Join(names, ", ")
}

// nearest returns the choice that text is most likely a slip for, or "".
func nearest(text string, choices []string) string {
	best, limit := "", min(len(text)/4+1, 3)
	for _, choice := range choices {
		if len(text) > len(choice)+limit {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(text), strings.ToLower(choice)); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best
}

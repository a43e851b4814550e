package resource

import (
	"fmt"
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the known name that name is most likely a misspelling of, or "" if none is near.
func Closest(name string, known iter.Seq[string]) string {
	best, least := "", max(2, len(name)/3)+1
	for candidate := range known {
		if gap := len(candidate) - len(name); gap > least || -gap > least {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least || distance == least && best != "" && candidate < best {
			best, least = candidate, distance
		}
	}
	return best
}

// Suggest returns the end of a message that offers the closest known name, or "" if none is near.
func Suggest(name string, known iter.Seq[string]) string {
	if best := Closest(name, known); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

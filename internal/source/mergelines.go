package source

import (
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// After diffTime a diff is coarser, and so likelier to conflict, but still right.
const diffTime = 2 * time.Second

// maxMergeLines keeps two texts' lines within the runes that the diff numbers them with.
const maxMergeLines = 500_000

// hunk replaces the base's lines from start up to end.
type hunk struct {
	start, end int
	lines      []string
}

func hunks(base []string, from, to string) []hunk {
	var list []hunk
	at := 0
	for _, d := range diff.DoWithTimeout(from, to, diffTime) {
		lines := slices.Collect(strings.Lines(d.Text))
		if d.Type == diffmatchpatch.DiffEqual {
			at += len(lines)
			continue
		}
		if len(list) == 0 || list[len(list)-1].end != at {
			list = append(list, hunk{start: at, end: at})
		}
		h := &list[len(list)-1]
		if d.Type == diffmatchpatch.DiffDelete {
			at += len(lines)
			h.end = at
		} else {
			h.lines = append(h.lines, lines...)
		}
	}
	// Among repeated lines an insertion or deletion fits in several places. Git takes the last.
	limit := len(base)
	for i := len(list) - 1; i >= 0; i-- {
		h := &list[i]
		for ; h.end < limit; h.start, h.end = h.start+1, h.end+1 {
			if h.start == h.end && h.lines[0] == base[h.end] {
				h.lines = append(h.lines[1:], base[h.end])
			} else if len(h.lines) > 0 || base[h.start] != base[h.end] {
				break
			}
		}
		limit = h.start
	}
	return list
}

func applyHunks(base []string, start, end int, list []hunk) string {
	var text strings.Builder
	for _, h := range list {
		text.WriteString(strings.Join(base[start:h.start], "") + strings.Join(h.lines, ""))
		start = h.end
	}
	return text.String() + strings.Join(base[start:end], "")
}

// mergeLines merges two edits of a text. As in git, they conflict where they
// overlap or touch, unless they come to the same thing there.
func mergeLines(from, ours, theirs string) (merged string, clean bool) {
	if max(strings.Count(from, "\n"), strings.Count(ours, "\n"), strings.Count(theirs, "\n")) > maxMergeLines {
		return "", false
	}
	base := slices.Collect(strings.Lines(from))
	a, b := hunks(base, from, ours), hunks(base, from, theirs)
	var result []hunk
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].start < a[0].start {
			a, b = b, a
		}
		start, end, i, j := a[0].start, a[0].end, 1, 0
		touches := func(hunks []hunk, next int) bool { return next < len(hunks) && hunks[next].start <= end }
		for touches(a, i) || touches(b, j) {
			if touches(a, i) {
				end, i = max(end, a[i].end), i+1
			} else {
				end, j = max(end, b[j].end), j+1
			}
		}
		if j > 0 && applyHunks(base, start, end, a[:i]) != applyHunks(base, start, end, b[:j]) {
			return "", false
		}
		result = append(result, a[:i]...)
		a, b = a[i:], b[j:]
	}
	return applyHunks(base, 0, len(base), result), true
}

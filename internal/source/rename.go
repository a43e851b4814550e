package source

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxRenameCandidates is how many new files are compared by content with a deleted one.
const maxRenameCandidates = 200

// moves finds where one side of a merge moved the files that it seems to have deleted.
type moves struct {
	changes map[string]change
	added   map[string]bool // and not yet taken for a move
	byHash  map[plumbing.Hash][]string
}

func newMoves(changes, other map[string]change) *moves {
	v := &moves{changes: changes, added: map[string]bool{}, byHash: map[plumbing.Hash][]string{}}
	// A file that moved whole, unnoticed by the other side, is not where another one went.
	unnoticed := map[plumbing.Hash]int{}
	for name, c := range changes {
		if _, both := other[name]; !both && !c.to.exists() {
			unnoticed[c.from.hash]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		c := changes[name]
		if theirs, both := other[name]; c.from.exists() || !c.to.isFile() || both && theirs.to != c.to {
			continue
		}
		v.byHash[c.to.hash] = append(v.byHash[c.to.hash], name)
		unnoticed[c.to.hash]--
		if unnoticed[c.to.hash] < 0 {
			v.added[name] = true
		}
	}
	return v
}

// follow returns a file's path after the changes. Like git, it takes a new file
// for a deleted one if at least half of their content is the same.
func (m *merger) follow(ctx context.Context, v *moves, name string) (string, error) {
	c := v.changes[name]
	if c.to.exists() || !c.from.isFile() {
		return name, nil
	}
	if same := v.byHash[c.from.hash]; len(same) > 0 {
		i := max(0, slices.IndexFunc(same, func(other string) bool { return path.Base(other) == path.Base(name) }))
		moved := same[i]
		v.byHash[c.from.hash] = slices.Delete(same, i, i+1)
		delete(v.added, moved)
		return moved, nil
	}
	old, ok, err := m.text(ctx, c.from)
	if !ok || len(v.added) > maxRenameCandidates {
		return name, err
	}
	best, bestScore := name, 0.0
	for _, candidate := range slices.Sorted(maps.Keys(v.added)) {
		text, _, err := m.text(ctx, v.changes[candidate].to)
		if err != nil {
			return name, err
		}
		if score := similarity(old, text); score >= 0.5 && score > bestScore {
			best, bestScore = candidate, score
		}
	}
	delete(v.added, best)
	return best, nil
}

// similarity is the share of the longer text that is in lines of both.
func similarity(a, b string) float64 {
	lines, shared := map[string]int{}, 0
	for line := range strings.Lines(a) {
		lines[line]++
	}
	for line := range strings.Lines(b) {
		if lines[line]--; lines[line] >= 0 {
			shared += len(line)
		}
	}
	return float64(shared) / float64(max(len(a), len(b), 1))
}

package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// sort puts each operation after those it follows. It breaks the cycles that are safe to break, and blocks the steps of any other.
func (g *graph) sort() {
	sorted := make([]*Op, 0, len(g.ops))
	done := make(map[*Op]bool, len(g.ops))
	// path holds the operations that are being visited, and position says where each is in it.
	var path []*Op
	position := map[*Op]int{}
	var unsafe []*Op

	var visit func(op *Op)
	visit = func(op *Op) {
		if done[op] {
			return
		}
		position[op] = len(path)
		path = append(path, op)
		op.After = slices.DeleteFunc(resource.WithoutRepeats(op.After), func(first *Op) bool {
			start, closesCycle := position[first]
			if !closesCycle {
				visit(first)
			} else if !safeToBreak(path[start:]) {
				unsafe = slices.Clone(path[start:])
				g.endHandovers(unsafe)
			}
			return closesCycle
		})
		path = path[:len(path)-1]
		delete(position, op)
		done[op] = true
		sorted = append(sorted, op)
	}
	for _, op := range slices.Backward(g.ops) {
		if op.Verb != OpDelete {
			visit(op)
		}
	}
	for _, op := range g.ops {
		visit(op)
	}
	g.ops = sorted

	// Pinning another step may remove the cycle, so it is the last obstacle to be reported.
	if len(g.blocked) == 0 {
		g.blockCycle(unsafe)
	}
}

// safeToBreak reports whether the operations of a cycle can go in any order. That is so if all are deletes, as those of two
// security groups whose rules name each other, or if none is. Whichever goes first either frees the others, or is refused and
// tried again. In a mixed cycle, an object could be deleted for a write that can never succeed.
func safeToBreak(cycle []*Op) bool {
	deletes := 0
	for _, op := range cycle {
		if op.Verb == OpDelete {
			deletes++
		}
	}
	return deletes == 0 || deletes == len(cycle)
}

// endHandovers makes the replacements in a cycle delete first in the next draft, which may open it.
func (g *graph) endHandovers(cycle []*Op) {
	for n := range g.handovers {
		g.circular[n] = g.circular[n] || slices.Contains(cycle, g.deletes[n])
	}
}

func (g *graph) blockCycle(cycle []*Op) {
	var steps []string
	for _, op := range cycle {
		steps = append(steps, fmt.Sprintf("%s %s", op.Verb, op.Key))
	}
	for _, op := range cycle {
		g.blocked[op.Key] = inUse.because("these steps wait for each other: " + strings.Join(steps, ", ") + "; make the change in two commits")
	}
}

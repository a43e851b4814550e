package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/report"
)

// The measures of a drawing, in pixels.
const (
	boxWidth, boxHeight = 156.0, 44.0
	columnGap, rowGap   = 56.0, 12.0
	margin              = 4.0
	maxLabel            = 18
	sweeps              = 8
)

// drawing is a diagram in columns, with each box to the left of those that it needs.
type drawing struct {
	Width, Height float64
	Boxes         []box
	Edges         []edge
}

type box struct {
	report.Node
	X, Y  float64
	Label string
}

type edge struct {
	From, To int
	Path     string
}

// position is a place in a column: a box, or a point at which edges pass between boxes.
type position struct {
	column    int
	y, height float64
	// beside holds the positions in the columns to the left and right that it is joined to.
	beside []*position
}

func (s *position) left() float64 { return margin + float64(s.column)*(boxWidth+columnGap) }

func layOut(d report.Diagram) drawing {
	var columns [][]*position
	add := func(column int, height float64) *position {
		for len(columns) <= column {
			columns = append(columns, nil)
		}
		s := &position{column: column, height: height}
		columns[column] = append(columns[column], s)
		return s
	}
	var boxes []*position
	for _, column := range columnsOf(d) {
		boxes = append(boxes, add(column, boxHeight))
	}
	// Edges to one box share their way there.
	routes := make([][]*position, len(d.Edges))
	passes := map[[2]int]*position{}
	for i, e := range d.Edges {
		from, to := e[0], e[1]
		if boxes[from].column > boxes[to].column {
			from, to = to, from
		}
		route := []*position{boxes[from]}
		for column := boxes[from].column + 1; column < boxes[to].column; column++ {
			if passes[[2]int{to, column}] == nil {
				passes[[2]int{to, column}] = add(column, 0)
			}
			route = append(route, passes[[2]int{to, column}])
		}
		routes[i] = append(route, boxes[to])
		for j, s := range routes[i][1:] {
			before := routes[i][j]
			s.beside = append(s.beside, before)
			before.beside = append(before.beside, s)
		}
	}

	out := drawing{Width: float64(len(columns))*(boxWidth+columnGap) - columnGap + 2*margin, Height: arrange(columns)}
	for i, n := range d.Nodes {
		label := []rune(report.Line(n.Name))
		if len(label) > maxLabel {
			label = slices.Concat(label[:maxLabel-7], []rune("…"), label[len(label)-6:])
		}
		out.Boxes = append(out.Boxes, box{n, boxes[i].left(), boxes[i].y - boxHeight/2, cmp.Or(string(label), fmt.Sprintf("%d of them", n.Count))})
	}
	for i, e := range d.Edges {
		out.Edges = append(out.Edges, edge{e[0], e[1], path(routes[i], routes[i][0] != boxes[e[0]])})
	}
	return out
}

// columnsOf gives each node a column. Manifests may need each other, so an edge that closes a cycle does not count.
func columnsOf(d report.Diagram) []int {
	needs := make([][]int, len(d.Nodes))
	for _, e := range d.Edges {
		needs[e[0]] = append(needs[e[0]], e[1])
	}
	var order []int // each node after those that it needs
	seen, place := make([]bool, len(needs)), make([]int, len(needs))
	var visit func(n int)
	visit = func(n int) {
		if !seen[n] {
			seen[n] = true
			for _, need := range needs[n] {
				visit(need)
			}
			place[n] = len(order)
			order = append(order, n)
		}
	}
	for n := range needs {
		visit(n)
	}
	columns := make([]int, len(needs))
	for _, n := range slices.Backward(order) {
		needs[n] = slices.DeleteFunc(needs[n], func(need int) bool { return place[need] > place[n] })
		for _, need := range needs[n] {
			columns[need] = max(columns[need], columns[n]+1)
		}
	}
	for _, n := range order { // shorten the edges of what nothing holds to the left
		if len(needs[n]) > 0 {
			columns[n] = columns[slices.MinFunc(needs[n], func(a, b int) int { return columns[a] - columns[b] })] - 1
		}
	}
	return columns
}

// arrange moves each position toward those that it is joined to, without overlap, and returns the height of the whole.
func arrange(columns [][]*position) (height float64) {
	for sweep := range sweeps {
		for _, column := range columns {
			for _, s := range column {
				if sweep > 0 && len(s.beside) > 0 {
					s.y = 0
					for _, other := range s.beside {
						s.y += other.y / float64(len(s.beside))
					}
				}
			}
			for _, s := range column {
				if len(s.beside) == 0 { // what is joined to nothing keeps close to the rest
					s.y = slices.MaxFunc(column, func(a, b *position) int { return len(a.beside) - len(b.beside) }).y
				}
			}
			stack(column)
		}
	}
	all := slices.Concat(columns...)
	top := 0.0
	for i, s := range all {
		if i == 0 || s.y-s.height/2 < top {
			top = s.y - s.height/2
		}
	}
	for _, s := range all {
		s.y = float64(int(s.y - top + margin))
		height = max(height, s.y+s.height/2+margin)
	}
	return height
}

// stack pushes the positions of a column apart, and keeps their middle where it was.
func stack(column []*position) {
	slices.SortStableFunc(column, func(a, b *position) int { return cmp.Compare(a.y, b.y) })
	pushed := 0.0
	for i := 1; i < len(column); i++ {
		above, s := column[i-1], column[i]
		if least := above.y + (above.height+s.height)/2 + rowGap; s.y < least {
			pushed += least - s.y
			s.y = least
		}
	}
	for _, s := range column {
		s.y -= pushed / float64(len(column))
	}
}

// path is a curve along a route, from its right end if it goes backward.
func path(route []*position, backward bool) string {
	var points [][2]float64
	for _, s := range route {
		points = append(points, [2]float64{s.left(), s.y}, [2]float64{s.left() + boxWidth, s.y})
	}
	points = points[1 : len(points)-1]
	if backward {
		slices.Reverse(points)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "M%g %g", points[0][0], points[0][1])
	for i, p := range points[1:] {
		middle := (points[i][0] + p[0]) / 2
		fmt.Fprintf(&b, "C%g %g %g %g %g %g", middle, points[i][1], middle, p[1], p[0], p[1])
	}
	return b.String()
}

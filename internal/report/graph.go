package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// LegibleNodes is about as many nodes as a person can take in.
const LegibleNodes = 40

// edgesPerNode bounds the edges of a collapsed graph. Mermaid refuses more than 500.
const edgesPerNode = 4

// Diagram shows which manifests need which.
type Diagram struct {
	Nodes []Node
	// Edges lead from a node to one that it needs, as indexes of Nodes.
	Edges [][2]int
}

// Node is one manifest, or Count of them that share a kind and a state, and then has no name.
type Node struct {
	Kind, Name string
	Count      int
	// State is empty in a graph that was made without a cloud.
	State planner.State
}

// Graph returns the diagram of desired resources, with parts folded. Beyond limit nodes, unless that is 0, it is collapsed.
func Graph(resources []*resource.Resource, limit int) Diagram {
	origins := make(map[resource.Key]resource.Key, len(resources))
	needs := map[resource.Key][]string{}
	for _, r := range resources {
		origins[r.Key] = r.Origin()
	}
	for _, r := range resources {
		origin := r.Origin()
		list := needs[origin]
		for _, at := range resource.AllRefs(r.Spec) {
			if to, known := origins[at.Ref.Key]; known {
				list = append(list, to.String())
			}
		}
		for _, source := range r.Sources {
			list = append(list, origins[source].String())
		}
		needs[origin] = list
	}
	var manifests []Resource
	for _, key := range slices.SortedFunc(maps.Keys(needs), compareKeys) {
		manifests = append(manifests, Resource{Kind: key.Kind, Name: key.Name, Needs: needs[key]})
	}
	return diagramOf(manifests, limit)
}

// Graph returns the diagram of the status's manifests, collapsed so that it is legible.
func (s *Status) Graph() Diagram {
	return diagramOf(filtered(s.Resources, func(r Resource) bool { return r.PartOf == "" }), LegibleNodes)
}

func diagramOf(manifests []Resource, limit int) Diagram {
	if limit <= 0 {
		return collapse(manifests, len(manifests))
	}
	for nodes := limit; ; nodes /= 2 {
		if d := collapse(manifests, nodes); len(d.Edges) <= edgesPerNode*limit || nodes == 0 {
			return d
		}
	}
}

// collapse starts from one node for each kind and state, and opens those that it has room for: the troubled, then the small.
func collapse(manifests []Resource, limit int) Diagram {
	sizes := map[Node]int{}
	for _, r := range manifests {
		sizes[Node{Kind: r.Kind, State: r.State}]++
	}
	open := map[Node]bool{}
	room := limit - len(sizes)
	for _, class := range slices.SortedFunc(maps.Keys(sizes), func(a, b Node) int {
		return cmp.Or(Severity(b.State)-Severity(a.State), sizes[a]-sizes[b], cmp.Compare(a.Kind, b.Kind))
	}) {
		if more := sizes[class] - 1; more <= max(room, 0) {
			open[class] = true
			room -= more
		}
	}

	var d Diagram
	nodes := map[Node]int{}
	byKey := make(map[string]int, len(manifests))
	for _, r := range manifests {
		node := Node{Kind: r.Kind, State: r.State}
		if open[node] {
			node.Name = r.Name
		}
		if _, has := nodes[node]; !has {
			nodes[node] = len(d.Nodes)
			d.Nodes = append(d.Nodes, node)
		}
		byKey[r.Key()] = nodes[node]
		d.Nodes[nodes[node]].Count++
	}
	edges := map[[2]int]bool{}
	for _, r := range manifests {
		for _, need := range r.Needs {
			if to, known := byKey[need]; known && to != byKey[r.Key()] {
				edges[[2]int{byKey[r.Key()], to}] = true
			}
		}
	}
	d.Edges = slices.SortedFunc(maps.Keys(edges), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return d
}

func (n Node) label() string {
	text := n.Kind + "/" + n.Name
	if n.Name == "" {
		text = fmt.Sprintf("%d × %s", n.Count, n.Kind)
	}
	if Severity(n.State) > 0 {
		text += " (" + string(n.State) + ")"
	}
	return Line(text)
}

// Mermaid is the diagram as a flowchart.
func (d Diagram) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	for i, n := range d.Nodes {
		fmt.Fprintf(&b, "  n%d[\"", i)
		for _, r := range n.label() {
			if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(" /.-()×", r) {
				b.WriteRune(r)
			} else {
				fmt.Fprintf(&b, "#%d;", r)
			}
		}
		b.WriteString("\"]\n")
		if stroke := map[planner.State]string{planner.Failed: "#d1242f", planner.Held: "#8250df", planner.Drifted: "#bf8700"}[n.State]; stroke != "" {
			fmt.Fprintf(&b, "  style n%d stroke:%s,stroke-width:3px\n", i, stroke)
		}
	}
	for _, e := range d.Edges {
		fmt.Fprintf(&b, "  n%d --> n%d\n", e[0], e[1])
	}
	return b.String()
}

// DOT is the diagram for Graphviz.
func (d Diagram) DOT() string {
	var b strings.Builder
	b.WriteString("digraph osgitops {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	for i, n := range d.Nodes {
		fmt.Fprintf(&b, "  n%d [label=\"%s\"];\n", i, quote.Replace(n.label()))
	}
	for _, e := range d.Edges {
		fmt.Fprintf(&b, "  n%d -> n%d;\n", e[0], e[1])
	}
	return b.String() + "}\n"
}

package expression

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Comparison is a path, such as step.kind, with a text that it is compared with, or that is looked for in it.
type Comparison struct {
	// Path has [] for any entry of a list, as in a.b[].c for x.c in a.b.exists(x, ...).
	Path, Text string
	// Prefix says that the value need only start with the text.
	Prefix bool
}

// noteComparison notes the texts that a call compares a path with.
func (c *nameCheck) noteComparison(function string, args []ast.Expr) {
	if function != operators.Equals && function != operators.NotEquals && function != operators.In {
		return
	}
	for i, arg := range args {
		path, others := c.comparedPath(arg), []ast.Expr{args[1-i]}
		if function == operators.In && others[0].Kind() == ast.ListKind {
			others = others[0].AsList().Elements()
		}
		for _, other := range others {
			if text, isText := other.AsLiteral().(types.String); isText && path != "" {
				c.expression.Comparisons = append(c.expression.Comparisons, Comparison{Path: path, Text: string(text)})
			}
		}
	}
}

// notePrefix notes the text that a call tests the start of a path for.
func (c *nameCheck) notePrefix(function string, target ast.Expr, args []ast.Expr) {
	if function != "startsWith" || target == nil || len(args) != 1 {
		return
	}
	if text, isText := args[0].AsLiteral().(types.String); isText && c.comparedPath(target) != "" {
		c.expression.Comparisons = append(c.expression.Comparisons, Comparison{Path: c.comparedPath(target), Text: string(text), Prefix: true})
	}
}

// checkRanges refuses a text that cidrContains would fail on whenever it is reached.
func (c *nameCheck) checkRanges(function string, args []ast.Expr) {
	if function != "cidrContains" {
		return
	}
	for i, arg := range args {
		literal, isText := arg.AsLiteral().(types.String)
		if !isText {
			continue
		}
		if _, err := netip.ParseAddr(string(literal)); err == nil && i == 1 {
			continue
		}
		if _, err := parseRange(literal); err != nil {
			c.fail(arg, "cidrContains: %v", err)
		}
	}
}

// entriesWithin returns the entries that hold inside a comprehension. Its variables hide those of the same names.
func (c *nameCheck) entriesWithin(loop ast.ComprehensionExpr) map[string]string {
	entries := map[string]string{}
	maps.Copy(entries, c.entries)
	delete(entries, loop.IterVar())
	delete(entries, loop.IterVar2())
	if path := c.comparedPath(loop.IterRange()); path != "" && !loop.HasIterVar2() {
		entries[loop.IterVar()] = path + "[]"
	}
	return entries
}

// comparedPath is dottedPath, but also follows the variable of a comprehension.
func (c *nameCheck) comparedPath(node ast.Expr) string {
	if node.Kind() != ast.SelectKind {
		return cmp.Or(c.entries[node.AsIdent()], c.dottedPath(node))
	}
	if start := c.comparedPath(node.AsSelect().Operand()); start != "" {
		return start + "." + node.AsSelect().FieldName()
	}
	return ""
}

// noteOptionalPath notes the path of a call that selects a field which may be absent.
func (c *nameCheck) noteOptionalPath(function string, args []ast.Expr) {
	if function != operators.OptSelect || c.dottedPath(args[0]) == "" {
		return
	}
	field, _ := args[1].AsLiteral().(types.String)
	steps := append(strings.Split(c.dottedPath(args[0]), "."), string(field))
	c.expression.OptionalPaths = append(c.expression.OptionalPaths, Path{steps[0], steps[1:]})
}

// dottedPath returns a chain of fields from one of the compiler's names as it is written, or "" for any other node.
func (c *nameCheck) dottedPath(node ast.Expr) string {
	switch node.Kind() {
	case ast.IdentKind:
		if !slices.Contains(c.locals, node.AsIdent()) {
			return node.AsIdent()
		}
	case ast.SelectKind:
		if start := c.dottedPath(node.AsSelect().Operand()); start != "" {
			return start + "." + node.AsSelect().FieldName()
		}
	}
	return ""
}

package expression

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Comparison is a path, such as step.kind, with a text that it is compared with, or that is looked for in it.
type Comparison struct {
	Path, Text string
}

// noteComparison notes the texts that a call compares a path with.
func (c *nameCheck) noteComparison(function string, args []ast.Expr) {
	if function != operators.Equals && function != operators.NotEquals && function != operators.In {
		return
	}
	for i, arg := range args {
		path, others := c.dottedPath(arg), []ast.Expr{args[1-i]}
		if function == operators.In && others[0].Kind() == ast.ListKind {
			others = others[0].AsList().Elements()
		}
		for _, other := range others {
			if text, isText := other.AsLiteral().(types.String); isText && path != "" {
				c.expression.Comparisons = append(c.expression.Comparisons, Comparison{path, string(text)})
			}
		}
	}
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

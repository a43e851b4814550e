package expression

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	// MaxLength is the most characters that one expression may have.
	MaxLength  = 2000
	maxNesting = 64

	// What it costs to compile, in the steps of a resource.Budget.
	stepsPerExpression = 200
	stepsPerCharacter  = 20
)

// Compiler turns sources into expressions, each once. It is not for use by several goroutines.
type Compiler struct {
	// NameAdvice says what an expression can start with, for a name that is like none of them.
	NameAdvice string

	env       *cel.Env
	names     []string
	functions map[string]bool
	compiled  map[string]*Expression
}

// NewCompiler returns a compiler for expressions that may start from the given names.
func NewCompiler(names []string) *Compiler {
	env, err := cel.NewEnv(append(ownFunctions(),
		ext.Strings(), ext.Lists(), ext.TwoVarComprehensions(),
		ext.Encoders(ext.EncodersVersion(0)), // later versions parse YAML, whose aliases have no bound
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.RegexProgramSizeLimit(maxRegexProgram),
		cel.ParserExpressionSizeLimit(MaxLength), cel.ParserRecursionLimit(maxNesting), cel.ParserErrorRecoveryLimit(1),
	)...)
	if err != nil {
		panic(err) // the options are fixed
	}
	c := &Compiler{env: env, names: names, functions: map[string]bool{}, compiled: map[string]*Expression{}}
	c.NameAdvice = "start with Values, params, stack, each, self or a kind"
	for name := range env.Functions() {
		// Times are of no use without a clock, and their zones are read from files.
		c.functions[name] = name != "timestamp" && name != "duration"
	}
	return c
}

// Expression is ready to be evaluated, by any number of goroutines.
type Expression struct {
	Source string
	// Paths are the chains of fields that start at a name, in any branch.
	Paths []Path
	// OptionalPaths are those that end in a field which may be absent, as a.b.?c does. Paths has them without that field.
	OptionalPaths []Path
	// Comparisons are the texts that a path is compared with, by ==, !=, in or startsWith.
	Comparisons []Comparison

	program cel.Program
	offsets *ast.SourceInfo
	nodes   int
}

// Path is such as Machine.db.address. A step that is computed, as in Machine[each.key].address, is empty.
type Path struct {
	Name  string
	Steps []string
}

// Uses reports whether the expression has a name in it.
func (e *Expression) Uses(name string) bool {
	return slices.ContainsFunc(e.Paths, func(p Path) bool { return p.Name == name })
}

// Compile checks an expression's syntax, names and functions. Types are left to evaluation: those of Values are known only
// then, and CEL's checker takes exponential time on some short expressions.
func (c *Compiler) Compile(source string, budget *resource.Budget) (*Expression, *Error) {
	if known := c.compiled[source]; known != nil {
		return known, nil
	}
	switch {
	case strings.TrimSpace(source) == "":
		return nil, &Error{Message: "the expression is empty; fill it in, or write ${{ '${{' }} for a literal ${{"}
	case len([]rune(source)) > MaxLength:
		return nil, &Error{Message: fmt.Sprintf("the expression is longer than the limit of %d characters; move parts of it to Values", MaxLength)}
	case !budget.Spend(stepsPerExpression + stepsPerCharacter*len(source)):
		return nil, &Error{Message: resource.BudgetExhausted}
	}
	parsed, issues := c.env.Parse(source)
	if issues.Err() != nil {
		return nil, syntaxError(source, issues.Errors()[0])
	}
	tree := parsed.NativeRep()
	e := &Expression{Source: source, offsets: tree.SourceInfo(), nodes: countNodes(tree.Expr())}
	check := nameCheck{Compiler: c, expression: e}
	check.visit(tree.Expr(), nil)
	if check.fault != nil {
		return nil, check.fault
	}
	meters := addMeters(tree, c.functions)
	program, err := c.env.PlanProgram(tree, cel.CustomDecoratorV2(meters.decorate))
	if err != nil {
		return nil, &Error{Message: "a function is called in the wrong way: " + err.Error()}
	}
	e.program = program
	c.compiled[source] = e
	return e, nil
}

func syntaxError(source string, fault *cel.Error) *Error {
	offset := 0
	lines := strings.SplitAfter(source, "\n")
	if line := fault.Location.Line(); line >= 1 && line <= len(lines) {
		offset = len(strings.Join(lines[:line-1], "")) + byteOffset(lines[line-1], fault.Location.Column())
	}
	message, _, _ := strings.Cut(strings.TrimPrefix(fault.Message, "Syntax error: "), " expecting {")
	message = strings.Replace(message, "mismatched input '<EOF>'", "it ends too early", 1)
	return &Error{Offset: offset, Message: "the expression is not valid CEL: " + message + dashHint(source)}
}

func byteOffset(text string, characters int) int {
	runes := []rune(text)
	return len(string(runes[:max(min(characters, len(runes)), 0)]))
}

var dashedName = regexp.MustCompile(`\b([A-Za-z][\w.]*)\.(\w+(?:-\w+)+)`)

// dashHint helps with Machine.web-0, which CEL reads as a subtraction.
func dashHint(source string) string {
	if found := dashedName.FindStringSubmatch(source); found != nil {
		return fmt.Sprintf("; a name with a dash is written %s['%s']", found[1], found[2])
	}
	return ""
}

// offsetOf returns where a node starts in the source.
func (e *Expression) offsetOf(id int64) int {
	span, _ := e.offsets.GetOffsetRange(id)
	return byteOffset(e.Source, int(span.Start))
}

func countNodes(root ast.Expr) (count int) {
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(ast.Expr) { count++ }))
	return count
}

// nameCheck finds the first name or function that does not exist, and collects the paths.
type nameCheck struct {
	*Compiler
	expression *Expression
	// locals are the variables of the comprehensions around the node.
	locals []string
	// entries holds, for each of those that goes through a path, the path of its entries.
	entries map[string]string
	fault   *Error
}

func (c *nameCheck) fail(at ast.Expr, format string, args ...any) {
	if c.fault == nil {
		c.fault = &Error{Offset: c.expression.offsetOf(at.ID()), Message: fmt.Sprintf(format, args...)}
	}
}

// visit checks a node from which the given steps lead on.
func (c *nameCheck) visit(node ast.Expr, steps []string) {
	switch node.Kind() {
	case ast.IdentKind:
		c.visitName(node, steps)
	case ast.SelectKind:
		c.visit(node.AsSelect().Operand(), append([]string{node.AsSelect().FieldName()}, steps...))
	case ast.CallKind:
		c.visitCall(node, steps)
	case ast.ListKind:
		for _, item := range node.AsList().Elements() {
			c.visit(item, nil)
		}
	case ast.MapKind:
		for _, entry := range node.AsMap().Entries() {
			c.visit(entry.AsMapEntry().Key(), nil)
			c.visit(entry.AsMapEntry().Value(), nil)
		}
	case ast.StructKind:
		c.fail(node, "there are no message types; write a mapping as {'key': value}")
	case ast.ComprehensionKind:
		loop := node.AsComprehension()
		c.visit(loop.IterRange(), nil)
		c.visit(loop.AccuInit(), nil)
		outer, outerEntries := c.locals, c.entries
		c.entries = c.entriesWithin(loop)
		c.locals = append(slices.Clip(outer), loop.IterVar(), loop.IterVar2(), loop.AccuVar())
		c.visit(loop.LoopCondition(), nil)
		c.visit(loop.LoopStep(), nil)
		c.visit(loop.Result(), nil)
		c.locals, c.entries = outer, outerEntries
	}
}

func (c *nameCheck) visitName(node ast.Expr, steps []string) {
	name := node.AsIdent()
	_, isType := c.env.CELTypeProvider().FindIdent(name)
	switch {
	case slices.Contains(c.locals, name) || isType:
	case slices.Contains(c.names, name):
		c.expression.Paths = append(c.expression.Paths, Path{name, steps})
	default:
		hint := dashHint(c.expression.Source)
		if hint == "" {
			hint = resource.Suggest(name, slices.Values(slices.Concat(c.names, c.locals)))
		}
		if hint == "" {
			hint = "; " + c.NameAdvice + ", and put a text in quotes"
		}
		c.fail(node, "the name %.64q is not known%s", name, hint)
	}
}

func (c *nameCheck) visitCall(node ast.Expr, steps []string) {
	call := node.AsCall()
	name, target := functionOf(call, c.functions)
	if !c.functions[name] {
		c.fail(node, "the function %.64q is not known%s", name, resource.Suggest(name, maps.Keys(c.usableFunctions())))
	}
	c.noteComparison(name, call.Args())
	c.notePrefix(name, target, call.Args())
	c.noteOptionalPath(name, call.Args())
	c.checkRanges(name, call.Args())
	if target != nil {
		c.visit(target, nil)
	}
	for i, arg := range call.Args() {
		if i == 0 && name == operators.Index {
			key, _ := call.Args()[1].AsLiteral().(types.String)
			c.visit(arg, append([]string{string(key)}, steps...))
		} else {
			c.visit(arg, nil)
		}
	}
}

func (c *Compiler) usableFunctions() map[string]bool {
	usable := maps.Clone(c.functions)
	maps.DeleteFunc(usable, func(name string, allowed bool) bool { return !allowed || strings.ContainsAny(name, "@_") })
	return usable
}

// functionOf returns a call's function, and the value that it is called on. In base64.encode(x), there is no such value.
func functionOf(call ast.CallExpr, functions map[string]bool) (name string, target ast.Expr) {
	if !call.IsMemberFunction() {
		return call.FunctionName(), nil
	}
	if qualified := call.Target().AsIdent() + "." + call.FunctionName(); functions[qualified] {
		return qualified, nil
	}
	return call.FunctionName(), call.Target()
}

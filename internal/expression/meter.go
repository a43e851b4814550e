package expression

import (
	"math/bits"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/osgitops/osgitops/internal/resource"
)

// CEL's own cost limit counts a call once it has returned, and one call of replace or join can ask for gigabytes. So each argument
// passes through a meter, which pays for the call before it is made. The meter on a loop's range also puts a mapping's keys
// in order: CEL leaves that to chance, and user data that changed by chance would replace servers.

const (
	meterFunction   = "@meter"
	maxRegexProgram = 1000
)

// meter is what one such node charges for.
type meter struct {
	// function is the one whose argument this is, and the call is identified by callID. last says that no argument follows.
	function string
	callID   int64
	index    int
	last     bool
	// loopNodes is set on the range of a loop. It is the size of what each round evaluates.
	loopNodes int
}

// meters holds those of one expression, by the IDs of their nodes.
type meters map[int64]meter

// addMeters puts the meters into a syntax tree.
func addMeters(tree *ast.AST, functions map[string]bool) meters {
	all := meters{}
	factory := ast.NewExprFactory()
	nextID := ast.MaxID(tree)
	wrap := func(node ast.Expr, m meter) ast.Expr {
		nextID++
		all[nextID] = m
		return factory.NewCall(nextID, meterFunction, node)
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		switch node.Kind() {
		case ast.CallKind:
			node.SetKindCase(meterCall(factory, node, functions, wrap))
		case ast.MapKind:
			var entries []ast.EntryExpr
			for _, entry := range node.AsMap().Entries() {
				e := entry.AsMapEntry()
				entries = append(entries, factory.NewMapEntry(entry.ID(), wrap(e.Key(), meter{}), e.Value(), e.IsOptional()))
			}
			node.SetKindCase(factory.NewMap(node.ID(), entries))
		case ast.ComprehensionKind:
			c := node.AsComprehension()
			entries := wrap(c.IterRange(), meter{loopNodes: countNodes(c.LoopCondition()) + countNodes(c.LoopStep())})
			node.SetKindCase(factory.NewComprehensionTwoVar(node.ID(), entries, c.IterVar(), c.IterVar2(), c.AccuVar(),
				c.AccuInit(), c.LoopCondition(), c.LoopStep(), c.Result()))
		}
	}))
	return all
}

func meterCall(factory ast.ExprFactory, node ast.Expr, functions map[string]bool, wrap func(ast.Expr, meter) ast.Expr) ast.Expr {
	call := node.AsCall()
	function, target := functionOf(call, functions)
	var args []ast.Expr
	if target != nil {
		args = append(args, target)
	}
	args = append(args, call.Args()...)
	for i, arg := range args {
		if arg.Kind() == ast.ListKind && function == operators.Add && isAccumulator(args[0]) {
			// CEL appends in place only to the very form that its macros make, so the meter goes around the one entry.
			args[i] = factory.NewList(arg.ID(), []ast.Expr{wrap(arg.AsList().Elements()[0], meter{})}, nil)
		} else if isMetered(function, i, arg) {
			args[i] = wrap(arg, meter{function: function, callID: node.ID(), index: i, last: i == len(args)-1})
		}
	}
	switch {
	case target != nil:
		return factory.NewMemberCall(node.ID(), call.FunctionName(), args[0], args[1:]...)
	case call.IsMemberFunction():
		return factory.NewMemberCall(node.ID(), call.FunctionName(), call.Target(), args...)
	}
	return factory.NewCall(node.ID(), function, args...)
}

// isMetered reports whether what a function does grows with this argument.
func isMetered(function string, index int, arg ast.Expr) bool {
	switch function {
	case operators.Conditional, operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.NotStrictlyFalse,
		operators.OptSelect, "or", "orValue":
		return false
	case operators.Index, operators.OptIndex:
		return index == 1 && arg.Kind() != ast.LiteralKind
	}
	return !isAccumulator(arg)
}

// isAccumulator reports whether a node is the result that a loop builds, each entry of which was paid for when it was added.
func isAccumulator(node ast.Expr) bool { return strings.HasPrefix(node.AsIdent(), "@") }

// decorate gives each meter's node its behaviour.
func (all meters) decorate(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := node.(interpreter.InterpretableCall); ok && call.Function() == meterFunction {
		return &meterNode{meter: all[call.ID()], id: call.ID(), inner: call.Args()[0]}, nil
	}
	return node, nil
}

type meterNode struct {
	meter
	id    int64
	inner interpreter.InterpretableV2
}

func (m *meterNode) ID() int64 { return m.id }

func (m *meterNode) Eval(names interpreter.Activation) ref.Val {
	return m.charge(names, m.inner.Eval(names))
}

func (m *meterNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return m.charge(frame, m.inner.Exec(frame))
}

func (m *meterNode) charge(names interpreter.Activation, value ref.Val) ref.Val {
	found, _ := names.ResolveName(runName)
	r := found.(*run)
	_, isMap := value.(traits.Mapper)
	_, isList := value.(traits.Lister)
	switch {
	case m.loopNodes > 0:
		r.spend(length(value) * m.loopNodes)
		return r.inOrder(value)
	case m.function == "size" && (isMap || isList), m.function == operators.In && isMap:
	default:
		r.weigh(value)
	}
	if extra := extraCost(m.function); extra != nil {
		r.spend(r.collect(m.meter, value, extra))
	}
	return value
}

// collect keeps an argument until the call has them all, and then returns its extra cost.
func (r *run) collect(m meter, value ref.Val, cost func(r *run, args []ref.Val) int) int {
	if r.arguments == nil {
		r.arguments = map[int64][]ref.Val{}
	}
	args := r.arguments[m.callID]
	args = append(args[:min(m.index, len(args))], value)
	r.arguments[m.callID] = args
	if !m.last {
		return 0
	}
	return cost(r, append(args, types.NullValue, types.NullValue)) // a call that lacks some fails afterwards
}

// extraCost returns the cost of a function that can do much more than read its arguments once, or nil.
func extraCost(function string) func(r *run, args []ref.Val) int {
	switch function {
	case "lists.range":
		return func(_ *run, args []ref.Val) int { return number(args[0]) }
	case "replace":
		return func(_ *run, args []ref.Val) int {
			return strings.Count(text(args[0]), text(args[1])) * len(text(args[2])) / resource.BytesPerStep
		}
	case "join":
		return func(_ *run, args []ref.Val) int { return length(args[0]) * len(text(args[1])) / resource.BytesPerStep }
	case "split":
		return func(_ *run, args []ref.Val) int { return strings.Count(text(args[0]), text(args[1])) }
	case "indent":
		return func(_ *run, args []ref.Val) int {
			return strings.Count(text(args[0])+text(args[1]), "\n") * (number(args[0]) + number(args[1])) / resource.BytesPerStep
		}
	case "indexOf", "lastIndexOf":
		return func(_ *run, args []ref.Val) int { return len(text(args[0])) * (1 + len(text(args[1]))/16) / 8 }
	case "matches":
		return func(_ *run, args []ref.Val) int { return (len(text(args[0])) + 64) * regexSize(text(args[1])) / 8 }
	case "sort", "@sortByAssociatedKeys":
		return func(_ *run, args []ref.Val) int { return length(args[0]) * bits.Len(uint(length(args[0]))) }
	case "distinct":
		return func(r *run, args []ref.Val) int { return length(args[0]) * r.weigh(args[0]) / 2 }
	case "hasAll", "hasAny", "hasExactly", "hasOnly":
		return func(r *run, args []ref.Val) int { return r.weigh(args[0]) * r.weigh(args[1]) }
	case "toYAML":
		return func(r *run, args []ref.Val) int { return 32 * r.readWhole(args[0]) }
	case "toJSON", "shellQuote", "format":
		return func(r *run, args []ref.Val) int { return 4 * (r.readWhole(args[0]) + r.readWhole(args[1])) }
	}
	return nil
}

// readWhole is weigh for a function that also reads the entries which are found only when read.
func (r *run) readWhole(value ref.Val) int {
	before := r.spent
	if !types.IsError(value) {
		r.plain(value, 0)
	}
	return r.spent - before
}

// regexSize estimates the size of a pattern's program. Counted repeats and Unicode classes make a short one large.
func regexSize(pattern string) int {
	if strings.Contains(pattern, "{") || strings.Contains(strings.ToLower(pattern), `\p`) {
		return maxRegexProgram + len(pattern)*resource.BytesPerStep
	}
	return len(pattern)
}

func text(value ref.Val) string {
	s, _ := value.(types.String)
	return string(s)
}

func number(value ref.Val) int {
	n, _ := value.(types.Int)
	return int(min(max(n, 0), 1<<28)) // that is past every limit, and no cost overflows
}

func length(value ref.Val) int {
	if sizer, ok := value.(traits.Sizer); ok {
		return number(sizer.Size())
	}
	return 0
}

// weigh pays for reading a value whole, and returns what that cost. Entries that are found only when read are paid for then.
func (r *run) weigh(value ref.Val) int {
	before := r.spent
	r.spend(1)
	switch value := value.(type) {
	case types.String:
		r.spend(len(value) / resource.BytesPerStep)
	case types.Bytes:
		r.spend(len(value) / resource.BytesPerStep)
	case *types.Optional:
		if value.HasValue() {
			r.weigh(value.GetValue())
		}
	case traits.Lister:
		for i := range length(value) {
			r.weigh(value.Get(types.Int(i)))
		}
	case traits.Mapper:
		if own, ok := value.(*mapping); ok && !own.isData() {
			break
		}
		for keys := value.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			r.weigh(key)
			r.weigh(value.Get(key))
		}
	}
	return r.spent - before
}

package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/textfile"
)

const maxTemplate = 1 << 20

var errLargeTemplate = errors.New("it is larger than the limit of 1 MiB")

// text is a scalar or a template, with its expressions compiled.
type text struct {
	content string
	// at is where it starts, in a file whose text is source.
	at     resource.Position
	source []byte
	spans  []span
	err    error
}

// span is a literal stretch if it has no expression.
type span struct {
	expression.Span
	expression *expression.Expression
}

// prepare checks every expression of a pattern and of its templates, also if no copy of it will be made.
func (x *expander) prepare(p *pattern) {
	p.nodes = countValues(p.root)
	if version := yamltree.Text(p.root, "apiVersion"); version != "" && version != APIVersion2 {
		return
	}
	in := instance{p, &scope{}}
	if err := p.checkOutline(); err != nil {
		x.report(in, resource.Key{}, err)
		p.faulty = true
	}
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for _, t := range []*text{x.textOf(p, n), x.templateUnder(p, yamltree.Get(n, "userData"))} {
			if t != nil && t.err != nil {
				x.report(in, resource.Key{}, t.err)
				p.faulty = true
			}
		}
		for _, child := range n.Content {
			if !p.isSecretValues(child) {
				visit(child)
			}
		}
	}
	visit(p.root)
}

// checkOutline refuses an expression in place of what says which resource a pattern is.
func (p *pattern) checkOutline() error {
	outline := []*yaml.Node{p.root, yamltree.Get(p.root, "kind"), yamltree.Get(p.root, "metadata")}
	if p.kind == OutputKind || p.kind == StackKind {
		outline = append(outline, yamltree.Get(p.root, "spec"))
	}
	for _, parent := range slices.Clone(outline) {
		for key := range yamltree.Pairs(parent) {
			outline = append(outline, key)
		}
	}
	for key := range yamltree.Pairs(p.root) {
		if isMisspeltForEach(key.Value) {
			return p.errorf(key, `unknown field %.64q in the document; did you mean "forEach"?`, key.Value)
		}
	}
	for _, n := range outline {
		if n != nil && strings.Contains(n.Value, expression.Open) {
			return p.errorf(n, "this part of a manifest must be written out; put expressions in the values of its fields, and repeat it with forEach")
		}
	}
	return nil
}

func isMisspeltForEach(key string) bool {
	return key != "forEach" && resource.Closest(key, slices.Values([]string{"forEach"})) != ""
}

// isSecretValues reports whether a node holds the values of a Secret, which are never evaluated.
func (p *pattern) isSecretValues(n *yaml.Node) bool {
	return p.kind == secretKind && (n == yamltree.Get(p.root, "spec", "stringData") || n == yamltree.Get(p.root, "spec", "data"))
}

// wasEncrypted reports whether SOPS has encrypted a node. It is never evaluated, since validate and previews could not do the same.
func (p *pattern) wasEncrypted(n *yaml.Node) bool {
	_, decrypted := p.from.ciphertexts[n]
	return decrypted || isEncrypted(n)
}

// textOf returns a scalar's text if it has expressions, or nil.
func (x *expander) textOf(p *pattern, n *yaml.Node) *text {
	if n.Kind != yaml.ScalarNode || !strings.Contains(n.Value, expression.Open) || p.wasEncrypted(n) {
		return nil
	}
	if x.texts[n] == nil {
		at := p.place(n)
		source, _ := x.sources.Load(at.File)
		file, _ := source.([]byte)
		x.texts[n] = x.compile(n.Value, at, file)
	}
	return x.texts[n]
}

// templateUnder returns the template that user data names in plain words, or nil. It also notes a file that is named so, which
// must not be read as a manifest just because a condition leaves its user out.
func (x *expander) templateUnder(p *pattern, userData *yaml.Node) *text {
	plain := func(key string) *yaml.Node {
		if n := yamltree.Get(userData, key); n != nil && !strings.Contains(n.Value, expression.Open) && p.kind != ValuesKind && p.kind != StackKind {
			return n
		}
		return nil
	}
	if n := plain("file"); n != nil {
		if name, err := resolve(x.fsys, path.Dir(p.place(n).File), n.Value); err == nil {
			p.from.userData = append(p.from.userData, name)
		}
	}
	if n := plain("template"); n != nil {
		t, _ := x.template(p.from, path.Dir(p.place(n).File), n.Value) // the decoder says if it cannot be read
		return t
	}
	return nil
}

// template reads and compiles a file once, however many manifests name it.
func (x *expander) template(from *inputResult, dir, written string) (*text, error) {
	key := dir + "\x00" + written
	if x.templates[key] != nil {
		return x.templates[key], nil
	}
	name, err := resolve(x.fsys, dir, written)
	if err != nil {
		return nil, err
	}
	from.userData = append(from.userData, name)
	data, err := from.readContent(name, maxTemplate, errLargeTemplate)
	if err != nil {
		return nil, err
	}
	data, err = textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	x.templates[key] = x.compile(string(data), resource.Position{File: name, Line: 1, Column: 1}, data)
	return x.templates[key], nil
}

func (x *expander) compile(content string, at resource.Position, source []byte) *text {
	t := &text{content: content, at: at, source: source}
	spans, fault := expression.Split(content)
	if fault != nil {
		t.err = t.locate(fault.Offset+len(expression.Open), &expression.Error{Offset: -len(expression.Open), Message: fault.Message})
	}
	for _, s := range spans {
		var compiled *expression.Expression
		if s.IsExpression {
			compiled, fault = x.compiler.Compile(s.Text, &x.budget)
		}
		if compiled != nil {
			fault = x.checkAttributes(compiled)
		}
		if fault != nil {
			t.err = t.locate(s.Offset, fault)
			break
		}
		t.spans = append(t.spans, span{s, compiled})
	}
	return t
}

// checkAttributes finds a misspelt attribute, also in a branch that today's values do not take.
func (x *expander) checkAttributes(e *expression.Expression) *expression.Error {
	for _, p := range e.Paths {
		k := x.Kinds.Kind(p.Name)
		if k == nil || k.Name == secretKind || len(p.Steps) < 2 || p.Steps[1] == "" || k.Attribute(p.Steps[1]) != nil {
			continue
		}
		return &expression.Error{Offset: strings.LastIndex(e.Source, p.Steps[1]), Message: noAttribute(k, k.Name, p.Steps[1])}
	}
	return nil
}

// locate gives the error of the expression that starts at an offset its place in the file, unless it has one.
func (t *text) locate(start int, err error) error {
	fault, ok := errors.AsType[*expression.Error](err)
	if !ok || fault.Position.File != "" {
		return err
	}
	located := *fault
	located.Position = t.at
	// YAML has taken quotes and indentation out of the content, so the expression is looked for in the file: it follows as many
	// openings there as here.
	at := offsetOf(t.source, t.at)
	for range strings.Count(t.content[:start], expression.Open) {
		next := bytes.Index(t.source[at:], []byte(expression.Open))
		if next < 0 {
			return &located
		}
		at += next + len(expression.Open)
	}
	if fault.Offset < 0 {
		at += fault.Offset
	} else {
		at += skipLike(t.source[at:], t.content[start:min(start+fault.Offset, len(t.content))])
	}
	lineStart := bytes.LastIndexByte(t.source[:at], '\n') + 1
	located.Position.Line = 1 + bytes.Count(t.source[:at], []byte("\n"))
	located.Position.Column = 1 + utf8.RuneCount(t.source[lineStart:at])
	return &located
}

// skipLike returns how far one gets in source by passing as much as there is in a text, white space aside.
func skipLike(source []byte, text string) int {
	left := len(strings.Join(strings.Fields(text), ""))
	for i, c := range source {
		if strings.IndexByte(" \t\n", c) >= 0 {
			continue
		}
		if left == 0 {
			return i
		}
		left--
	}
	return len(source)
}

// offsetOf returns the offset of a position in a file's text, or the text's length.
func offsetOf(source []byte, at resource.Position) (offset int) {
	number := 1
	for line := range bytes.Lines(source) {
		if number == at.Line {
			characters := []rune(string(line))
			return offset + len(string(characters[:min(max(at.Column-1, 0), len(characters))]))
		}
		number++
		offset += len(line)
	}
	return offset
}

// evaluate returns the value of one of a text's expressions.
func (x *expander) evaluate(t *text, s *span, in *scope, r run) (any, error) {
	value, err := s.expression.Evaluate(&roots{x, in, r}, r.Budget)
	if err == nil && len(t.spans) > 1 {
		value, err = expression.Text(value)
		if err != nil {
			err = &expression.Error{Offset: 1, Message: err.Error()}
		}
	}
	return value, t.locate(s.Offset, err)
}

// value returns what a text is worth in a run, or errDeferred.
func (x *expander) value(t *text, in *scope, r run) (any, error) {
	var joined strings.Builder
	for i := range t.spans {
		s := &t.spans[i]
		var value any = s.Text
		if s.expression != nil {
			var err error
			value, err = x.evaluate(t, s, in, r)
			if err != nil || len(t.spans) == 1 {
				return value, err
			}
		} else if !r.Budget.Spend(len(s.Text) / resource.BytesPerStep) {
			return nil, &expression.Error{Position: t.at, Message: resource.BudgetExhausted}
		}
		joined.WriteString(value.(string))
	}
	return joined.String(), t.err
}

// resultKey is an expression in its place, with the part of a scope that it uses.
type resultKey struct {
	span  *span
	scope *scope
}

// result is what Git alone makes of an expression: a value, or a term that is evaluated later.
type result struct {
	value any
	term  *resource.Term
}

// reduce evaluates what Git alone decides of a text. It returns the value, or else what is left.
func (x *expander) reduce(t *text, in *scope) (any, *resource.Deferred, error) {
	if t.err != nil {
		return nil, nil, t.err
	}
	var pieces []resource.Piece
	var known strings.Builder
	for i := range t.spans {
		part, err := x.reduceSpan(t, &t.spans[i], in)
		literal, _ := part.value.(string)
		switch {
		case err != nil:
			return nil, nil, err
		case !x.budget.Spend(1 + len(literal)/resource.BytesPerStep):
			return nil, nil, &expression.Error{Position: t.at, Message: resource.BudgetExhausted}
		case part.term == nil && len(t.spans) == 1:
			return part.value, nil, nil
		case part.term == nil:
			known.WriteString(literal)
		default:
			pieces = append(withText(pieces, known.String()), resource.Piece{Term: part.term})
			known.Reset()
		}
	}
	if pieces == nil {
		return known.String(), nil, nil
	}
	return nil, &resource.Deferred{Position: t.at, Pieces: withText(pieces, known.String())}, nil
}

func withText(pieces []resource.Piece, text string) []resource.Piece {
	if text == "" {
		return pieces
	}
	return append(pieces, resource.Piece{Text: text})
}

func (x *expander) reduceSpan(t *text, s *span, in *scope) (result, error) {
	if s.expression == nil {
		return result{value: s.Text}, nil
	}
	x.sawSelf = x.sawSelf || s.expression.Uses("self")
	key := resultKey{s, in.narrowedTo(s.expression)}
	if known, ok := x.results[key]; ok {
		return known, nil
	}
	value, err := x.evaluate(t, s, key.scope, x.gitRun())
	made := result{value: value}
	if errors.Is(err, errDeferred) {
		made.term = x.term(t.at, s.Text, func(r run) (any, error) { return x.evaluate(t, s, key.scope, r) })
	} else if err != nil {
		return result{}, err
	}
	if shared := key.scope != in && !s.expression.Uses("each"); shared || made.term != nil {
		x.results[key] = made
	}
	return made, nil
}

// term returns one that is evaluated by the function.
func (x *expander) term(at resource.Position, source string, evaluate func(run) (any, error)) *resource.Term {
	return &resource.Term{Position: at, Source: source, Evaluate: func(e resource.Evaluation) (any, error) {
		switch {
		case e.Budget != nil:
		case x.Keyless:
			e.Budget = &x.laterBudget
		default:
			e.Budget = &resource.Budget{}
		}
		value, err := evaluate(run{Evaluation: e})
		if errors.Is(err, errReported) {
			err = &expression.Error{Position: at, Message: errReported.Error()}
		}
		return value, err
	}}
}

// shown returns a deferred text as plans and render show it.
func shown(d *resource.Deferred) string {
	const most = 200
	var out strings.Builder
	for _, piece := range d.Pieces {
		if out.Len() > most {
			return out.String() + "…"
		}
		if piece.Term == nil {
			fmt.Fprintf(&out, "%.*s", most, piece.Text)
		} else {
			fmt.Fprintf(&out, "%s %s %s", expression.Open, strings.Join(strings.Fields(piece.Term.Source), " "), expression.Close)
		}
	}
	return out.String()
}

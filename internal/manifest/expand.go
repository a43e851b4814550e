package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// A v2 document that has expressions can use what any other file defines, so it waits until all files are read. It then becomes
// any number of plain documents, which are decoded like all others.

// pattern is a document that stands for manifests: one that waits so, or an entry of a module's resources.
type pattern struct {
	document
	// from is the input whose file has it.
	from *inputResult
	kind string
	// renaming is nil unless kustomize built it, and then former is its name before that.
	renaming *renaming
	former   string
	nodes    int
	// faulty says that it has an error which no values can mend.
	faulty bool
}

// needsExpansion reports whether a document cannot be decoded by itself.
func needsExpansion(root *yaml.Node) bool {
	if yamltree.Text(root, "apiVersion") != APIVersion2 {
		return false
	}
	if slices.Contains(v2Kinds(), yamltree.Text(root, "kind")) || hasKey(root, "forEach") || hasKey(root, "when") {
		return true
	}
	for n := range yamltree.All(root) {
		if strings.Contains(n.Value, expression.Open) || yamltree.Get(n, "userData", "template") != nil {
			return true
		}
	}
	return false
}

// hasKey reports whether a mapping has a key, even with no value.
func hasKey(mapping *yaml.Node, name string) bool { return valueOf(mapping, name) != nil }

// valueOf is yamltree.Get that also returns a null.
func valueOf(mapping *yaml.Node, name string) *yaml.Node {
	for key, value := range yamltree.Pairs(mapping) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// expander turns the patterns of a revision into manifests.
type expander struct {
	*loader
	compiler *expression.Compiler
	budget   resource.Budget
	// laterBudget is what the terms of an untrusted revision share, once they are planned.
	laterBudget resource.Budget

	values  map[string]*valueSet
	modules map[string]*module
	stacks  map[string]*stack
	// allStacks has them in the order of their making, and stacksKnown says that there will be no more.
	allStacks   []*stack
	stacksKnown bool
	// placed holds the patterns of resources, each with the scope that it is expanded in.
	placed []instance
	// leftOut holds the copies whose when is false. isAside says that this expander is the one that reads their policies.
	leftOut []instance
	isAside bool

	texts     map[*yaml.Node]*text
	templates map[string]*text
	results   map[resultKey]result
	// placeholders counts those that have been given out, and sawSelf says that an expression has used self.
	placeholders int
	sawSelf      bool
	// stopped says that a limit was passed and reported.
	stopped bool
}

// instance is a pattern with the names that its expressions see.
type instance struct {
	*pattern
	scope *scope
}

// expand adds the manifests that the results' patterns stand for.
func (l *loader) expand(results []inputResult) {
	var patterns []*pattern
	for i := range results {
		patterns = append(patterns, results[i].patterns...)
	}
	if len(patterns) == 0 {
		return
	}
	x := &expander{
		loader: l, compiler: expression.NewCompiler(rootNames(l.Kinds)),
		values: map[string]*valueSet{}, modules: map[string]*module{}, stacks: map[string]*stack{},
		texts: map[*yaml.Node]*text{}, templates: map[string]*text{}, results: map[resultKey]result{},
	}
	// Values come first, since the schema of a module's parameter may use those of any file.
	for _, p := range patterns {
		if p.kind == ValuesKind {
			x.declareValues(instance{p, &scope{renaming: p.renaming}})
		}
	}
	var rest []instance
	for _, p := range patterns {
		top := instance{p, &scope{renaming: p.renaming}}
		switch p.kind {
		case ValuesKind:
		case ModuleKind:
			x.declareModule(top)
		default:
			x.prepare(p)
			rest = append(rest, top)
		}
	}
	x.place(rest)
	x.stacksKnown = true
	x.checkValues()
	x.checkStacks()
	for _, copies := range x.allCopies() {
		x.decodeCopies(copies)
	}
	x.reportLeftOut(results)
	x.placed, x.leftOut, x.results = nil, nil, nil
}

// place makes the stacks among some patterns, and keeps the others for when all stacks are known.
func (x *expander) place(patterns []instance) {
	for _, in := range patterns {
		// The decoder refuses a Stack of another apiVersion, which only a module can hold.
		if version := yamltree.Text(in.root, "apiVersion"); in.kind != StackKind || version != "" && version != APIVersion2 {
			x.placed = append(x.placed, in)
			continue
		}
		for _, each := range x.copies(in, maxStacks-len(x.allStacks), tooManyStacks) {
			if x.ended() || !x.makeStack(each) {
				break
			}
		}
	}
}

// allCopies counts everything before anything is decoded, so that a revision past the limits is refused at once.
func (x *expander) allCopies() (all [][]instance) {
	tooMany := fmt.Sprintf("with this, the manifests expand to more than the limit of %d resources; split them between several owners", maxManifests)
	room := maxManifests
	for _, in := range x.placed {
		each := compose.LeastResources(in.kind)
		copies := x.copies(in, room/each, tooMany)
		room -= each * len(copies)
		all = append(all, copies)
	}
	return all
}

// decodeCopies stops at the first that has an error, which the others would only repeat.
func (x *expander) decodeCopies(copies []instance) {
	for i, in := range copies {
		if x.ended() || !x.decode(in) && i < len(copies)-1 {
			in.hide()
			return
		}
	}
}

// ended reports whether it is no use to go on.
func (x *expander) ended() bool { return x.stopped || x.ctx.Err() != nil }

// hide leaves a placeholder for manifests that the pattern could not make, and whose names are not known.
func (p *pattern) hide() { p.from.manifests = append(p.from.manifests, &resource.Manifest{}) }

// copies returns what forEach and when make of a pattern. If that is more than room, it reports tooMany.
func (x *expander) copies(in instance, room int, tooMany string) (copies []instance) {
	if in.faulty || x.ended() {
		in.hide()
		return nil
	}
	entries, err := x.entries(in)
	if err != nil {
		x.fail(in, err)
		return nil
	}
	at := in.root
	if loop := valueOf(in.root, "forEach"); loop != nil {
		at = loop
	}
	if len(entries) > room {
		x.stop(in, at, tooMany)
		return nil
	}
	if !x.spend(in, at, len(entries)*in.nodes) {
		return nil
	}
	for _, entry := range entries {
		each := instance{in.pattern, in.scope.withEntry(entry)}
		wanted, err := x.wanted(each)
		if err != nil {
			x.fail(each, err)
			return nil
		}
		if wanted || x.isAside {
			copies = append(copies, each)
		} else {
			x.leftOut = append(x.leftOut, each)
		}
	}
	return copies
}

// entries returns those of a pattern's forEach, or one nil entry if it has none.
func (x *expander) entries(in instance) ([]*entry, error) {
	n := valueOf(in.root, "forEach")
	if n == nil {
		return []*entry{nil}, nil
	}
	value, err := x.fromGit(in, n, "forEach")
	var entries []*entry
	switch value := value.(type) {
	case map[string]any:
		for _, key := range expression.Data(value).Names() {
			entries = append(entries, &entry{key, value[key]})
		}
	case []any:
		for _, item := range value {
			entries = append(entries, listEntry(item))
		}
	default:
		// An emptied key must not pass for an empty loop, which would delete all that it had made.
		if err == nil {
			err = in.errorf(n, "forEach must be a mapping or a list, not %s; for no resources, write [] or {}", describe(value))
		}
	}
	return entries, err
}

func (x *expander) wanted(in instance) (bool, error) {
	n := valueOf(in.root, "when")
	if n == nil {
		return true, nil
	}
	value, err := x.fromGit(in, n, "when")
	wanted, isBool := value.(bool)
	if err == nil && !isBool {
		err = in.errorf(n, "when must be true or false, not %s; give it one expression and nothing else, and write true or false in Values, not yes or no", describe(value))
	}
	return wanted, err
}

// fromGit returns the value of a node that decides which resources exist. what names it in the error.
func (x *expander) fromGit(in instance, n *yaml.Node, what string) (any, error) {
	value, err := x.data(in, n, x.gitRun())
	if errors.Is(err, errDeferred) {
		return nil, in.errorf(n, "%s %s", what, mustComeFromGit)
	}
	return value, err
}

const (
	readsTheCloud   = "must be known from Git alone, and this reads a resource or a secret"
	mustComeFromGit = readsTheCloud + "; use Values, params, stack.name or each"
)

func describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "an empty value"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	case string:
		return fmt.Sprintf("the text %.40q", value)
	}
	return fmt.Sprint(value)
}

// errorf returns an error at a node of the pattern.
func (p *pattern) errorf(at *yaml.Node, format string, args ...any) error {
	return &expression.Error{Position: p.place(at), Message: fmt.Sprintf(format, args...)}
}

// report adds an error of the manifest with that key, which may be zero.
func (x *expander) report(in instance, key resource.Key, err error) {
	if x.stopped || in.from.tooManyProblems() {
		return
	}
	x.stopped = x.budget.Exhausted()
	problem := resource.Problem{Position: in.place(in.root), Key: key, Message: err.Error()}
	if fault, ok := errors.AsType[*expression.Error](err); ok {
		problem.Position = fault.Position
	}
	// A fault in Values is met by all that read them, and is reported once.
	if !errors.Is(err, errReported) {
		problem.Message += in.scope.via()
		in.from.addProblem(problem)
	}
}

// fail reports an error that hides what a pattern defines.
func (x *expander) fail(in instance, err error) {
	x.report(in, resource.Key{}, err)
	in.hide()
}

// stop reports that a limit has been passed, and ends the expansion.
func (x *expander) stop(in instance, at *yaml.Node, message string) {
	x.fail(in, in.errorf(at, "%s", message))
	x.stopped = true
}

// spend pays for work that is about to be done for a node, and reports whether it may be.
func (x *expander) spend(in instance, at *yaml.Node, steps int) bool {
	within := x.budget.Spend(steps)
	if !within {
		x.stop(in, at, resource.BudgetExhausted)
	}
	return within
}

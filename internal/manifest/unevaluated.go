package manifest

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// No plan shows user data, so nobody would notice an expression in it that is never evaluated. The text "${{ Secret.db.password }}"
// would then be the password.

// looksEvaluated matches the start of an expression, in our braces or in Terraform's or Jinja's. Its group is the name.
var looksEvaluated = regexp.MustCompile(`(?:\$\{\{?|\{\{) *([A-Z]\w+|params|stack|each|self)[.\[]`)

// firstLookalike returns the first stretch of a text that looks like the start of an expression, or "".
func (l *loader) firstLookalike(text string) string {
	for _, found := range looksEvaluated.FindAllStringSubmatch(text, maxProblems) {
		name := found[1]
		if name[0] >= 'a' || name == ValuesKind || name == StackKind || l.Kinds.Kind(name) != nil {
			return found[0]
		}
	}
	return ""
}

// lookalikeIn is firstLookalike for a file, which is searched once however many manifests name it.
func (l *loader) lookalikeIn(key any, text func() string) string {
	found, known := l.lookalikes.Load(key)
	if !known {
		found, _ = l.lookalikes.LoadOrStore(key, l.firstLookalike(text()))
	}
	return found.(string)
}

// warnOfUserData looks for the usual mistakes in the user data of a v2 manifest. The copies of a forEach or a module would all have
// the same, so only the first is looked at.
func (d *decoder) warnOfUserData(n *yaml.Node, p *resource.Payload) {
	at := d.place(n)
	if yamltree.Text(d.root, "apiVersion") != APIVersion2 || isEncrypted(n) || d.ciphertexts[n] != "" || d.lookedAt[at] {
		return
	}
	if d.lookedAt == nil {
		d.lookedAt = map[resource.Position]bool{}
	}
	d.lookedAt[at] = true
	warn := func(message string) {
		d.addProblem(resource.Problem{Position: at, Key: d.m.Key, Message: d.here() + message, Warning: true})
	}
	if found, advice := d.lookalike(n, p); found != "" {
		warn(fmt.Sprintf(" has %q, which reaches the server as it is written; %s", found+"…", advice))
	}
	if text := string(p.Text); n.Kind == yaml.ScalarNode && text != "" && len(text) < 256 && !strings.ContainsAny(text, " \n") {
		if _, isDir, err := find(d.fsys, path.Dir(at.File), text); err == nil && !isDir {
			warn(" is the name of a file, and the server gets only that name; write {template: NAME} or {file: NAME}")
		}
	}
}

// lookalike returns what looks like an expression in user data and is none, and what to do about it.
func (d *decoder) lookalike(n *yaml.Node, p *resource.Payload) (found, advice string) {
	if p.File != "" {
		return d.lookalikeIn(p.Digest, func() string { return string(p.Text) }), "to have it evaluated, write template in place of file"
	}
	const syntax = "an expression is written ${{ … }}"
	// Where expressions are evaluated, our own braces are one, or were escaped on purpose.
	others := func(text string) string { return strings.ReplaceAll(text, expression.Open, "") }
	e := d.evaluation
	if p.Template != "" && e != nil {
		t, err := e.expander.template(d.inputResult, path.Dir(d.place(yamltree.Get(n, "template")).File), p.Template)
		if err != nil {
			return "", ""
		}
		return d.lookalikeIn(t, func() string { return others(t.content) }), syntax
	}
	texts := []string{string(p.Text)}
	if e != nil && e.deferred[p.Placeholder] != nil {
		for _, piece := range e.deferred[p.Placeholder].Pieces {
			texts = append(texts, piece.Text)
		}
	}
	return d.firstLookalike(others(strings.Join(texts, ""))), syntax
}

package manifest

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// No plan shows user data, so nobody would notice an expression in it that is never evaluated. The text "${{ Secret.db.password }}"
// would then be the password.

// looksEvaluated matches the start of an expression, in our braces or in Terraform's or Jinja's. Its group is the name.
var looksEvaluated = regexp.MustCompile(`(?:\$\{\{?|\{\{) *([A-Z]\w+|params|stack|each|self)[.\[]`)

// warnOfUnevaluated warns of what looks like an expression in a text that reaches a server as it is.
func (d *decoder) warnOfUnevaluated(at *yaml.Node, text, advice string) {
	for _, found := range looksEvaluated.FindAllStringSubmatch(text, maxProblems) {
		name := found[1]
		if name[0] >= 'a' || name == valuesKind || name == stackKind || d.Kinds.Kind(name) != nil {
			d.warn(at, "%s has %q, which reaches the server as it is written; %s", d.here(), found[0]+"…", advice)
			return
		}
	}
}

// warnOfUserData looks for the usual slips in the user data of a v2 manifest. Its expressions have been evaluated by now.
func (d *decoder) warnOfUserData(n *yaml.Node, p *resource.Payload) {
	if yamltree.Text(d.root, "apiVersion") != APIVersion2 || isEncrypted(n) || d.ciphertexts[n] != "" {
		return
	}
	text := string(p.Text)
	if d.evaluation != nil && d.evaluation.deferred[p.Placeholder] != nil {
		for _, piece := range d.evaluation.deferred[p.Placeholder].Pieces {
			text += piece.Text
		}
	}
	if p.File != "" {
		d.warnOfUnevaluated(n, text, "to have it evaluated, write template in place of file")
		return
	}
	// What is left of our own braces was escaped on purpose.
	d.warnOfUnevaluated(n, strings.ReplaceAll(text, "${{", ""), "an expression is written ${{ … }}")
	if n.Kind == yaml.ScalarNode && text != "" && len(text) < 256 && !strings.ContainsAny(text, " \n") {
		if _, isDir, err := find(d.fsys, path.Dir(d.place(n).File), text); err == nil && !isDir {
			d.warn(n, "%s is the name of a file, and the server gets only that name; write {template: NAME} or {file: NAME}", d.here())
		}
	}
}

func (d *decoder) warn(at *yaml.Node, format string, args ...any) {
	// The copies of a forEach or a module would all say the same.
	if position := d.place(at); !d.warnedAt[position] {
		if d.warnedAt == nil {
			d.warnedAt = map[resource.Position]bool{}
		}
		d.warnedAt[position] = true
		d.addProblem(resource.Problem{Position: position, Key: d.m.Key, Message: fmt.Sprintf(format, args...), Warning: true})
	}
}

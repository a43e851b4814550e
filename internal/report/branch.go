package report

import (
	"bytes"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/osgitops/osgitops/internal/planner"
)

// BranchFiles returns the files of the status branch, but for the previews. Two passes that find the same give the same bytes.
func BranchFiles(s *Status) map[string][]byte {
	s = s.steady()
	hosts := hostsOf(s)
	files := map[string][]byte{"README.md": readme(s), "status.json": s.JSON()}
	files["inventory/hosts.yaml"], files["inventory/ssh_config"] = ansibleInventory(hosts), sshConfig(hosts)
	for _, r := range s.Resources {
		path := resourcePath(r)
		if files[path] != nil { // it is moving between clouds
			path = strings.TrimSuffix(path, ".yaml") + "@" + fileName(r.Cloud) + ".yaml"
		}
		content, err := yaml.JSONToYAML(encodeJSON(r))
		// The library takes no very long key, and leaves some invisible characters as they are. JSON is YAML too.
		if err != nil || bytes.ContainsFunc(content, func(c rune) bool { return c != '\n' && invisible(c) }) {
			content = encodeJSON(r)
		}
		files[path] = content
	}
	return files
}

func resourcePath(r Resource) string {
	return "resources/" + fileName(r.Kind) + "/" + fileName(r.Name) + ".yaml"
}

// steady returns a copy without what differs between two tries that fail alike.
func (s *Status) steady() *Status {
	c := *s
	c.Errors, c.Warnings = mapped(s.Errors, steady), mapped(s.Warnings, steady)
	c.Held, c.Pending = mapped(s.Held, steadyStep), mapped(s.Pending, steadyStep)
	c.Resources = mapped(s.Resources, func(r Resource) Resource {
		r.Message = steady(r.Message)
		r.Parts = mapped(r.Parts, func(p Part) Part { p.Message = steady(p.Message); return p })
		return r
	})
	return &c
}

func steadyStep(s Step) Step {
	s.Waits, s.Parts = steady(s.Waits), mapped(s.Parts, steadyStep)
	return s
}

func mapped[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = change(item)
	}
	return items
}

// Preview is what merging a branch would do. It has a plan, conflicts or errors.
type Preview struct {
	// Commit is the branch's tip, and Into the name of the watched branch.
	Commit, Into string
	Plan         *planner.Plan
	// Conflicts are the paths that both sides changed.
	Conflicts []string
	Errors    []error
	Warnings  []string
}

// maxPreviewPath keeps a path within what a checkout can hold.
const maxPreviewPath = 500

// PreviewFile returns a preview and its path under plans/. No two branches get the same path, nor one a folder of another's.
func PreviewFile(branch string, p Preview) (path string, content []byte) {
	names := mapped(strings.Split(branch, "/"), fileName)
	for i, name := range names[:len(names)-1] {
		if stem, like := strings.CutSuffix(name, ".md"); like {
			names[i] = stem + "%2Emd"
		}
	}
	if path = strings.Join(names, "/"); len(path) > maxPreviewPath || len(names) > 16 {
		path = fileName(branch)
	}

	d := &document{}
	if p.Into == "" {
		d.block("# Merging %s", markdown(branch))
	} else {
		d.block("# Merging %s into %s", markdown(branch), markdown(p.Into))
	}
	if p.Commit != "" {
		d.block("For commit %s. Nothing has been changed.", markdown(Short(p.Commit)))
	}
	if len(p.Conflicts) > 0 {
		d.block("**It would conflict.** Merge or rebase it to get a plan. Both sides changed:")
		d.list(p.Conflicts)
	}
	if errs := distinct(messages(p.Errors)); len(errs) > 0 {
		d.block("**There is no plan.** Mend this first:")
		d.list(mapped(errs, steady))
	}
	if p.Plan != nil {
		d.block("%s", strings.TrimSpace(steady(PlanMarkdown(p.Plan))))
	}
	if len(p.Warnings) > 0 {
		d.block("## Warnings")
		d.list(p.Warnings)
	}
	return "plans/" + path + ".md", d.bytes()
}

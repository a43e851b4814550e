package report

import (
	"bytes"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// BranchFiles returns the files of the status branch, but for the previews. Two passes that find the same give the same bytes.
func BranchFiles(s *Status) map[string][]byte {
	s = s.normalized()
	hosts := filtered(hostsOf(s), (*host).reachable)
	files := map[string][]byte{"README.md": readme(s), "status.json": s.JSON()}
	files["inventory/hosts.yaml"] = ansibleInventory(hosts)
	files["inventory/ssh_config"] = sshConfig(hosts)
	if len(s.Outputs) > 0 {
		files["outputs.json"] = outputsFile(s.Outputs)
	}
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

// KeepUnread puts back among a status's files those of the branch that tell of what the cloud has not shown yet, as after the
// loss of the state file.
func KeepUnread(s *Status, files, onBranch map[string][]byte) {
	unread := filtered(s.Resources, func(r Resource) bool { return r.Unread })
	if !s.Unread && len(unread) == 0 {
		return
	}
	keep := map[string]bool{"outputs.json": s.Unread || slices.ContainsFunc(s.Outputs, func(o Output) bool { return o.Value == nil })}
	for _, r := range unread {
		keep[resourcePath(r)] = true
	}
	hosts := s.Unread || slices.ContainsFunc(unread, Resource.isHost)
	for path, content := range onBranch {
		if keep[path] || hosts && strings.HasPrefix(path, "inventory/") || files[path] == nil && strings.HasPrefix(path, "resources/") {
			files[path] = content
		}
	}
}

func resourcePath(r Resource) string {
	return "resources/" + fileName(r.Kind) + "/" + fileName(r.Name) + ".yaml"
}

// normalized returns a copy without the clock, request IDs and local ports, so that two tries that fail alike give the same status.
func (s *Status) normalized() *Status {
	c := *s
	c.Freshness = nil
	c.Errors = mapped(s.Errors, stripVolatile)
	c.Warnings = mapped(s.Warnings, stripVolatile)
	c.Held = mapped(s.Held, normalizedStep)
	c.Pending = mapped(s.Pending, normalizedStep)
	c.Resources = mapped(s.Resources, func(r Resource) Resource {
		r.Message = stripVolatile(r.Message)
		r.Parts = mapped(r.Parts, func(p Part) Part {
			p.Message = stripVolatile(p.Message)
			return p
		})
		return r
	})
	c.Outputs = mapped(s.Outputs, func(o Output) Output {
		o.Waits = stripVolatile(o.Waits)
		return o
	})
	return &c
}

func normalizedStep(s Step) Step {
	s.Waits = stripVolatile(s.Waits)
	s.Parts = mapped(s.Parts, normalizedStep)
	return s
}

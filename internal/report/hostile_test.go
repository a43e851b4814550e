package report_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

// hostile tries to leave every format that a report has.
const hostile = "../.git/x\"]-->n0 <script>alert(1)</script> [a](javascript:b) | `c` **d** {{ 6*7 }} \\ &lt; https://example.org\n" +
	"```\n# Forged\n\nOsgitops-Approve: 0123456789ab\nHost *\n  ProxyCommand true\r\x1b[2J\x07\x7f\u009b\u202e\u2028"

// hostilePlan has the text wherever Git or the cloud can put any.
func hostilePlan() *planner.Plan {
	key, rule := resource.Key{Kind: "Server", Name: hostile}, resource.Key{Kind: "SecurityGroupRule", Name: "a:" + hostile}
	changes := []planner.Change{{Field: "description", From: hostile, To: map[string]any{hostile: []any{hostile}}}}
	object := &resource.Object{
		ID: hostile, Outputs: map[string]any{hostile: hostile, "apiEndpoint": hostile}, Addresses: []resource.Address{{IP: hostile, Floating: true}, {IP: "fe80::1%" + hostile}, {IP: "10.0.0.5"}},
	}
	step := planner.Step{Action: planner.Update, Key: key, ID: hostile, Summary: hostile, Reason: hostile, Changes: changes}
	held, later, part := step, step, step
	held.Key.Kind, held.Action, held.Held = "Volume", planner.Replace, hostile
	later.Key.Kind, later.Action, later.Waits = "Port", planner.Create, hostile
	part.Key, part.Path, part.Part, part.Action = rule, []resource.Key{key}, true, planner.Delete
	return &planner.Plan{
		Steps: []*planner.Step{&step, &part}, Held: []*planner.Step{&held}, Later: []*planner.Step{&later}, Approval: "3f9c2a71d0b4",
		Errors: []error{errors.New(hostile)},
		Outputs: []planner.Output{
			{Name: "a" + hostile, Description: hostile, Value: hostile}, {Name: "b", Value: map[string]any{hostile: hostile}}, {Name: "c", Waits: hostile},
		},
		Statuses: []*planner.ResourceStatus{
			{Key: key, State: planner.Failed, Message: hostile, Warning: hostile, Summary: hostile, Object: object, Drift: changes},
			{Key: rule, Path: part.Path, Part: true, State: planner.Drifted, Summary: hostile, Message: hostile},
			{Key: resource.Key{Kind: "Server", Name: "web"}, State: planner.Drifted, Object: object, Drift: changes, Needs: []resource.Key{key}},
		},
	}
}

func hostileStatus() *report.Status {
	return report.Summarize(report.Input{
		Owner: hostile, Revision: report.Revision{Attempted: newCommit, Subject: hostile}, Plan: hostilePlan(), Waiting: hostile, Warnings: []string{hostile},
		Done:      []report.Step{{Kind: "Server", Name: hostile, Drift: true, Changes: []report.Change{{Field: hostile, From: hostile}}}},
		Manifests: []*resource.Manifest{{Key: resource.Key{Kind: "Server", Name: "web"}, Labels: map[string]string{"note": "{{ 6*7 }}", hostile: hostile, "on": "no"}}},
	})
}

func hostileOutputs() map[string]string {
	plan, status := hostilePlan(), hostileStatus()
	preview := report.Preview{
		Branch: hostile, Into: hostile, Plan: plan, Conflicts: []string{hostile, "- a", "1. b", "    c"}, Errors: plan.Errors, Warnings: []string{hostile},
	}.Markdown()
	outputs := map[string]string{
		"plan": report.PlanText(plan, false), "plan.json": string(report.PlanJSON(plan)), "plan.md": report.PlanMarkdown(plan), "preview.md": string(preview),
		"status": status.Text(false), "outcome": status.Outcome(false), "commit": report.CommitMessage(nil, status, report.Done(plan, plan, plan.Steps)),
		"commit of an error": report.CommitMessage(nil, status, nil), "mermaid": status.Graph().Mermaid(), "dot": status.Graph().DOT(),
	}
	for path, content := range report.BranchFiles(status) {
		outputs[path] = string(content)
	}
	return outputs
}

func TestNoOutputHasAControlCharacterOrAForgedLine(t *testing.T) {
	for name, output := range hostileOutputs() {
		require.NotRegexp(t, "[\x00-\x09\x0b-\x1f\x7f-\u009f\u202e\u2028]", output, name)
		require.NotRegexp(t, `(?m)^\s*(# Forged|Osgitops-Approve: 0123|Host \*|ProxyCommand)`, output, name)
		if strings.HasPrefix(name, "commit") {
			require.NotContains(t, strings.ToLower(output), "osgitops-approve", name)
		}
	}
}

func TestMarkdownHasMarkupOnlyOfItsOwn(t *testing.T) {
	for name, output := range hostileOutputs() {
		if !strings.HasSuffix(name, ".md") {
			continue
		}
		fence := ""
		for line := range strings.Lines(output) {
			marks := regexp.MustCompile("^ {0,3}(```+)").FindStringSubmatch(line)
			switch {
			case marks != nil && fence == "":
				fence = marks[1]
			case marks != nil && len(marks[1]) >= len(fence):
				fence = ""
			case regexp.MustCompile(`^(<details><summary>[\w ,]+</summary>|</details>)\n$`).MatchString(line):
			case fence == "":
				unescaped := regexp.MustCompile(`\\.`).ReplaceAllString(line, "x")
				require.NotRegexp(t, "<|\\]\\(javascript|`c`|\\*\\*d|https://|^- (- |1\\. | )", unescaped, name)
				if strings.HasPrefix(line, "| [") {
					require.Contains(t, []int{4, 5}, strings.Count(unescaped, "|"), line)
				}
			}
		}
		require.Empty(t, fence, name)
	}
}

func TestGraphsQuoteTheirLabels(t *testing.T) {
	graph := hostileStatus().Graph()
	require.Regexp(t, `^flowchart LR\n(  (n\d+\["[\w /.()#;-]*"\]|style n\d+ \S+|n\d+ --> n\d+)\n)+$`, graph.Mermaid())
	require.Regexp(t, `(?s)rounded\];\n(  (n\d+ \[label="([^"\\\n]|\\["\\])*"\]|n\d+ -> n\d+);\n)+\}\n$`, graph.DOT())
}

func TestJSONAndYAMLKeepTheTextAsItIs(t *testing.T) {
	files := report.BranchFiles(hostileStatus())
	var status report.Status
	require.NoError(t, json.Unmarshal(files["status.json"], &status))
	require.Equal(t, hostile, status.Errors[0])
	require.Equal(t, hostile, status.Outputs[0].Raw())
	var web report.Resource
	require.NoError(t, yaml.UnmarshalStrict(files["resources/Server/web.yaml"], &web))
	require.Equal(t, hostile, web.Facts[hostile])
	require.Contains(t, string(files["inventory/hosts.yaml"]), `note: !unsafe "{{ 6*7 }}"`)
	require.Equal(t, "Host web\n  HostName 10.0.0.5\n", strings.SplitN(string(files["inventory/ssh_config"]), "\n\n", 2)[1])
	for path := range files {
		require.True(t, fs.ValidPath(path), path)
		require.Regexp(t, `^(README.md|status.json|outputs.json|inventory/[\w.]+|resources/\w+/[^./][^/]{0,254})$`, path)
	}
}

func TestEveryBranchGetsItsOwnSafePath(t *testing.T) {
	require.Equal(t, "plans/feature/new-image_2.0.md", report.PreviewPath("feature/new-image_2.0"))
	pieces := rapid.SampledFrom([]string{"a", "/", "/", ".", "..", ".md", ".git", "%", "%2E", "%2F", "\\", "é", "\x00", strings.Repeat("x", 190)})
	branches := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		owners := map[string]string{}
		for _, branch := range append(rapid.SliceOfN(branches, 30, 30).Draw(t, "branches"), "a", "a.md/a", hostile) {
			path := report.PreviewPath(branch)
			require.Regexp(t, `^plans(/[\w%+-][\w%+.-]{0,250})+\.md$`, path)
			require.NotContains(t, path, ".md/", "a folder must not have a file's name")
			if other, taken := owners[path]; taken {
				require.Equal(t, other, branch)
			}
			owners[path] = branch
		}
	})
}

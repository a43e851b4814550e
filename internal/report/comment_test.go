package report_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

const (
	commentLimit = 65536
	approvalCode = "3f9c2a71d0b4"
)

func commentOn(plan *planner.Plan, limit int) string {
	comment := report.Comment{Owner: "prod", Limit: limit, Link: "https://forge.example.org/ops/cloud/plans/a (b).md"}
	return comment.Of(report.Preview{Branch: "change", Commit: newCommit, Into: "main", Plan: plan})
}

// crowdedPlan creates networks, and has held deletions of volumes, of which the last is the largest.
func crowdedPlan(networks, volumes int) *planner.Plan {
	plan := &planner.Plan{}
	for i := range networks {
		key := resource.Key{Kind: "Network", Name: fmt.Sprint("n", i)}
		plan.Steps = append(plan.Steps, &planner.Step{Action: planner.Create, Key: key, Summary: "mtu 1400"})
	}
	for i := range volumes {
		key := resource.Key{Kind: "Volume", Name: fmt.Sprint("v", i)}
		plan.Approval = approvalCode
		plan.Held = append(plan.Held, &planner.Step{
			Action: planner.Delete, Key: key, ID: key.Name, Held: "it holds data",
			Losses: []planner.Loss{{Kind: key.Kind, Name: key.Name, ID: key.Name, GiB: i + 1}},
		})
	}
	return plan
}

func TestACommentHasThePlanTheLossTheCodeTheCommitAndALink(t *testing.T) {
	golden(t, "comment.md", commentOn(crowdedPlan(2, 1), commentLimit))
}

func TestALongCommentKeepsTheDangerousStepsAndCountsTheRest(t *testing.T) {
	plan := crowdedPlan(3000, 40)
	plan.Steps[0].Action = planner.Delete
	comment := commentOn(plan, commentLimit)
	require.InDelta(t, commentLimit-1000, len(comment), 1000)
	require.Equal(t, 40, strings.Count(comment, "- Volume/"))
	require.Contains(t, comment, "- Network/n0\n")
	left := 2999 - strings.Count(comment, "+ Network/")
	require.Contains(t, comment, fmt.Sprintf("it leaves out %d steps.**", left))
	require.Contains(t, comment, fmt.Sprintf("And %d more: %[1]d networks to create.", left))
	require.Contains(t, comment, report.Trailer(approvalCode))
}

func TestDangerousStepsLoseTheirDetailsBeforeAnyIsLeftOut(t *testing.T) {
	comment := commentOn(crowdedPlan(0, 1000), commentLimit)
	require.Equal(t, 1000, strings.Count(comment, "- Volume/"))
	require.Contains(t, comment, "Every step is listed.")
}

func TestACommentSaysWhenNotEvenTheDangerousStepsFit(t *testing.T) {
	comment := commentOn(crowdedPlan(10, 3000), commentLimit)
	require.LessOrEqual(t, len(comment), commentLimit)
	require.Contains(t, comment, fmt.Sprintf("not even all the dangerous ones fit: %d of those", 3000-strings.Count(comment, "- Volume/")))
	require.Contains(t, comment, "- Volume/v2999 ")
	require.Contains(t, comment, "deletes 3000 volumes")
	require.NotContains(t, comment, "+ Network/")
}

func TestALongCommentKeepsWhatIsDenied(t *testing.T) {
	withDenials := func(n int) *planner.Plan {
		plan := crowdedPlan(3000, 40)
		for i := range n {
			key := resource.Key{Kind: "Server", Name: fmt.Sprint("s", i)}
			plan.Statuses = append(plan.Statuses, &planner.ResourceStatus{Key: key, State: planner.Failed, Reason: planner.ReasonDenied, Message: "too large"})
		}
		return plan
	}
	require.Equal(t, 1000, strings.Count(commentOn(withDenials(1000), commentLimit), "! Server/"))
	comment := commentOn(withDenials(3000), commentLimit)
	require.LessOrEqual(t, len(comment), commentLimit)
	require.Equal(t, 40, strings.Count(comment, "- Volume/"))
	require.Contains(t, comment, fmt.Sprintf("not even all the dangerous ones fit: %d of those", 3000-strings.Count(comment, "! Server/")))
}

// outsideCode returns what a forge reads as prose. It fails unless each block and each span of code is closed.
func outsideCode(t require.TestingT, comment string) string {
	var prose strings.Builder
	inBlock := false
	for line := range strings.SplitSeq(comment, "\n") {
		switch {
		case line == "```" || line == "```diff" && !inBlock:
			inBlock = !inBlock
		case strings.Contains(line, "``"):
			require.Fail(t, "a line could be a fence", line)
		case !inBlock:
			prose.WriteString(regexp.MustCompile("`[^`]+`").ReplaceAllString(line, "") + "\n")
		}
	}
	require.False(t, inBlock, comment)
	require.NotContains(t, prose.String(), "`")
	return prose.String()
}

func TestNoTextFromElsewhereActsInAComment(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"@eve", "@", "#77", "!77", "GH-77", "eve/repo#77", "/merge", "/", "\n", "\r", "\u2028", " ", "`", "```", "~~~", ">>>", "\\", "\xff", "é", "😀",
		report.CommentMarker("other"), "-->", "<eve>", "[eve](x)", "https://eve.example.org", report.Trailer("0123456789ab"), strings.Repeat("`", 700),
	})
	texts := rapid.Map(rapid.SliceOfN(pieces, 1, 8), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		preview := report.Preview{Branch: text, Commit: newCommit, Into: text, Warnings: []string{text}, SignApproval: rapid.Bool().Draw(t, "signed")}
		switch rapid.IntRange(0, 3).Draw(t, "sort") {
		case 0:
			preview.Conflicts = []string{text, text}
		case 1:
			preview.Errors = []error{errors.New(text)}
		default:
			preview.Plan = planFullOf(text, rapid.IntRange(1, 20).Draw(t, "steps"))
		}
		limit := rapid.IntRange(8000, 30000).Draw(t, "limit")
		comment := report.Comment{Owner: "prod", Limit: limit}.Of(preview)
		require.LessOrEqual(t, len(comment), limit)
		require.True(t, utf8.ValidString(comment))
		rest, marked := strings.CutPrefix(comment, report.CommentMarker("prod")+"\n")
		require.True(t, marked)
		require.NotRegexp(t, `(?m)(^|[^A-Za-z0-9])@\w|^\s*/|<!--|Osgitops-Approve: 0123|\r`, rest)
		require.NotRegexp(t, `eve\b|77|@|merge/|/merge|[<>~\[]`, outsideCode(t, rest))

		reason := preview.Verdict().Reason
		require.LessOrEqual(t, utf8.RuneCountInString(reason), 140)
		require.NotRegexp(t, "[\r\n]", reason)
	})
}

// planFullOf has a text wherever Git or the cloud can put one.
func planFullOf(text string, steps int) *planner.Plan {
	plan := &planner.Plan{Approval: approvalCode, Errors: []error{errors.New(text)}, Outputs: []planner.Output{{Name: text, Value: text, Description: text}}}
	changes := []planner.Change{{Field: text, From: text, To: map[string]any{text: text}}}
	for i := range steps {
		name := fmt.Sprint(text, i)
		step := planner.Step{Action: planner.Update, Key: resource.Key{Kind: "Port", Name: name}, Summary: text, Reason: text, Changes: changes}
		held := step
		held.Key.Kind, held.Action, held.Held = "FloatingIP", planner.Replace, text
		held.Losses = []planner.Loss{{Kind: "FloatingIP", Name: name, ID: name, Address: text}}
		plan.Steps = append(plan.Steps, &step)
		plan.Held = append(plan.Held, &held)
		plan.Statuses = append(plan.Statuses,
			&planner.ResourceStatus{Key: resource.Key{Kind: "Server", Name: name}, State: planner.Failed, Message: text, Warning: text, Drift: changes})
	}
	return plan
}

func TestNoOwnersMarkerBeginsAnothers(t *testing.T) {
	require.False(t, strings.HasPrefix(report.CommentMarker("prod-eu"), report.CommentMarker("prod")))
}

package report

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

//go:embed readme.md.tmpl
var readmeSource string

var (
	readmeTemplate = template.Must(template.New("README.md").Funcs(template.FuncMap{
		"md": markdown, "strong": strong, "list": bullets, "more": andMore, "fenced": fenced, "clip": clip, "show": Show, "heldNoun": heldNoun,
		"described": func(changes []Change) string { return strings.Join(mapped(changes, Change.Described), "; ") },
		"link":      link, "errors": errorsMarkdown, "addresses": addressesMarkdown,
		"outputs": func(outputs []Output) string { return outputsMarkdown(OutputRows(outputs)) },
		"steps": func(steps []Step) string {
			excerpt := ExcerptOf(steps, maxRows)
			return blocks(fenced("diff", StepsText(excerpt.Steps)), markdown(excerpt.Rest))
		},
	}).Parse(readmeSource))
	emptyLines = regexp.MustCompile(`\n{3,}`)
)

// readmeView is what the template shows.
type readmeView struct {
	*Status
	Troubled  Head[ResourceFold]
	Drift     Head[driftRow]
	Corrected Head[Correction]
	// Protected says that some held step is.
	Protected bool
}

type driftRow struct {
	Resource Resource
	Change
}

func readme(s *Status) []byte {
	var drift []driftRow
	for _, r := range s.Drifting() {
		for _, c := range r.Drift {
			drift = append(drift, driftRow{r, c})
		}
	}
	view := readmeView{
		Status: s, Troubled: HeadOf(FoldResources(s.Troubled()), maxRows), Drift: HeadOf(drift, maxRows),
		Corrected: HeadOf(s.Corrected, maxRows), Protected: slices.ContainsFunc(s.Held, func(step Step) bool { return step.Protected }),
	}
	var b strings.Builder
	if err := readmeTemplate.Execute(&b, view); err != nil {
		panic(err) // only a mistake in the template can cause it
	}
	return []byte(emptyLines.ReplaceAllString(b.String(), "\n\n"))
}

// ApprovalCommand is the line for a shell that commits the trailer.
func (v readmeView) ApprovalCommand() string {
	command := "git commit"
	if v.SignApproval {
		command += " -S"
	}
	return command + " --allow-empty -m 'Approve the held " + heldNoun(v.Held) + "' -m '" + Trailer(v.Approval) + "'\n"
}

// link leads to a resource's file.
func link(r Resource) string {
	return "[" + markdown(r.Key()) + "](" + strings.ReplaceAll(resourcePath(r), "%", "%25") + ")"
}

// errorsMarkdown lists the errors, and those that have one cause as one.
func errorsMarkdown(errs []string) string {
	return bullets(mapped(FoldErrors(errs), func(fold ErrorFold) string {
		if fold.Where == "" {
			return fold.Text
		}
		return fold.Text + " (" + fold.Where + ")"
	}))
}

package report

import (
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
)

// PreviewFolder holds the previews on the status branch.
const PreviewFolder = "plans/"

// maxPreviewPath keeps a path within what a checkout can hold.
const maxPreviewPath = 500

// Preview is what merging a branch would do. It has a plan, conflicts or errors.
type Preview struct {
	// Commit is the tip of Branch, and Into the name of the watched branch.
	Branch, Commit, Into string
	Plan                 *planner.Plan
	// SignApproval says that a trailer counts only in a signed commit.
	SignApproval bool
	// Trailers are the approvals in the branch's own commits, the newest first. If one of them releases steps, Plan has those
	// released, and Unapproved is the plan without any trailer.
	Trailers   []BranchApproval
	Unapproved *planner.Plan
	// Watched is the status of the watched branch, or nil.
	Watched *Status
	// Conflicts are the paths that both sides changed.
	Conflicts []string
	Errors    []error
	Warnings  []string
}

// PreviewPath returns the path of a branch's preview. No two branches get the same path, nor one a folder of another's.
func PreviewPath(branch string) string {
	names := mapped(strings.Split(branch, "/"), fileName)
	for i, name := range names[:len(names)-1] {
		if stem, like := strings.CutSuffix(name, ".md"); like {
			names[i] = stem + "%2Emd"
		}
	}
	path := strings.Join(names, "/")
	if len(path) > maxPreviewPath || len(names) > 16 {
		path = fileName(branch)
	}
	return PreviewFolder + path + ".md"
}

// Markdown is the content of the preview's file.
func (p Preview) Markdown() []byte {
	text := "# Merging " + markdown(p.Branch) + " into " + markdown(p.Into)
	if p.Commit != "" {
		text = blocks(text, "For commit "+markdown(Short(p.Commit))+". Nothing has been changed.")
	}
	if len(p.Conflicts) > 0 {
		text = blocks(text, "**It would conflict.** Merge or rebase it to get a plan. Both sides changed:", bullets(p.Conflicts))
	}
	if errs := distinct(messages(p.Errors)); len(errs) > 0 {
		text = blocks(text, p.rejectionRemark(), "**There is no plan.** Mend this first:", bullets(mapped(errs, stripVolatile)))
	}
	if p.Plan != nil {
		v := p.view()
		remarks := p.remarks(v)
		v.Approval = p.Plan.Approval // the whole plan has its code, whoever is to give it
		text = blocks(text, remarks, stripVolatile(v.markdown(v.truncatedBody())), outputsMarkdown(plannedRows(v.Outputs)))
	}
	if len(p.Warnings) > 0 {
		text = blocks(text, "## Warnings", bullets(p.Warnings))
	}
	return []byte(text + "\n")
}

package daemon

import (
	"fmt"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
)

// maxPreviewTrailers bounds the approvals in the commits of one branch.
const maxPreviewTrailers = 1000

// branchApprovals returns the approvals that merging a branch would give.
func branchApprovals(found []source.Approval) (trailers []report.BranchApproval, err error) {
	if len(found) > maxPreviewTrailers {
		return nil, fmt.Errorf("its commits have more than %d approvals, which is too many for a preview; squash them", maxPreviewTrailers)
	}
	for _, approval := range found {
		trailer := report.BranchApproval{Commit: approval.Commit, Code: approval.Code}
		if approval.Ignored != nil {
			trailer.Ignored = approval.Ignored.Error()
		}
		trailers = append(trailers, trailer)
	}
	return trailers, nil
}

func countedCodes(trailers []report.BranchApproval) (codes []string) {
	for _, trailer := range trailers {
		if trailer.Ignored == "" {
			codes = append(codes, trailer.Code)
		}
	}
	return codes
}

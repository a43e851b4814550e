package daemon

import (
	"context"
	"fmt"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
)

// maxPreviewTrailers bounds the approvals in the commits of one branch.
const maxPreviewTrailers = 1000

// branchApprovals returns the approvals that merging a branch would give.
func (s *session) branchApprovals(ctx context.Context, tip string, branch source.Branch) (trailers []report.BranchApproval, err error) {
	found, err := s.repository.BranchApprovals(ctx, tip, branch, s.repository.approvers)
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
	return trailers, err
}

func countedCodes(trailers []report.BranchApproval) (codes []string) {
	for _, trailer := range trailers {
		if trailer.Ignored == "" {
			codes = append(codes, trailer.Code)
		}
	}
	return codes
}

package daemon

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
)

// repository gives the revisions of the watched branch.
type repository struct {
	*source.Git
	host               *host.Host
	signers, approvers *source.Keys

	branch          atomic.Pointer[string]
	branchesChanged atomic.Bool
	status          atomic.Pointer[string]
}

func newRepository(
	h *host.Host, observe func(operation string, err error), writer func(file []byte), mayPush func(context.Context) error,
) (r *repository, err error) {
	r = &repository{host: h}
	if h.AllowedSigners != "" {
		r.signers, err = source.ReadKeys(h.AllowedSigners)
		if err != nil {
			return nil, fmt.Errorf("--allowed-signers: %w", err)
		}
	}
	// An empty commit shows in no diff, so a signed tip must not vouch for the approval in an unsigned one below it.
	r.approvers = r.signers
	if h.Approvers != "" {
		r.approvers, err = source.ReadKeys(h.Approvers)
		if err != nil {
			return nil, fmt.Errorf("--approvers: %w", err)
		}
	}
	options := host.RemoteOptions(h.Settings)
	options.StatusBranch = h.Reports()
	options.CacheDir = h.Cache()
	options.Observe = observe
	options.Writer = writer
	options.MayPush = mayPush
	r.Git, err = source.NewGit(options)
	return r, err
}

func (r *repository) latest(ctx context.Context, known *revision) (*revision, error) {
	update, err := r.Poll(ctx)
	if err != nil {
		return nil, err
	}
	r.status.Store(&update.StatusTip)
	r.branch.Store(&update.Branch)
	if update.BranchesChanged {
		r.branchesChanged.Store(true)
	}
	if known != nil && known.id == update.Revision.ID && !update.Changed {
		return known, nil
	}
	return r.open(ctx, update.Revision.ID), nil
}

func (r *repository) takeBranchesChanged() bool { return r.branchesChanged.Swap(false) }

// statusTip is where the last poll found the status branch, or "".
func (r *repository) statusTip() string { return *cmp.Or(r.status.Load(), new(string)) }

// descends reports whether a commit in the cache is another one or comes after it.
func (r *repository) descends(id, ancestor string) bool {
	span, err := r.Span(id, ancestor)
	return err == nil && span.Descends
}

// folder is the path of the manifests in each revision.
func (r *repository) folder() string { return path.Clean(cmp.Or(r.host.Path, ".")) }

// name tells the repository from a copy of it, such as a fork. It is the end of its address, "ops/cloud" for example, which is the
// same over SSH and HTTPS.
func (r *repository) name() string {
	segments := strings.FieldsFunc(r.String(), func(c rune) bool { return c == '/' || c == ':' })
	name := path.Join(segments[max(len(segments)-2, 0):]...)
	return strings.ToLower(strings.TrimSuffix(name, ".git"))
}

// open reads a revision from the cache. Nothing of one that lacks its signature is parsed or decrypted.
func (r *repository) open(ctx context.Context, id string) *revision {
	commit, err := r.Open(id)
	opened := &revision{id: id, subject: commit.Subject}
	opened.refusal = cmp.Or(err, r.verify(id))
	if opened.refusal == nil {
		files := source.NewMeter(commit.FS, math.MaxInt64)
		opened.desired, opened.refusal = r.host.Load(ctx, files, r.folder())
		opened.size = files.Opened()
	}
	if opened.refusal == nil {
		var root string
		root, opened.refusal = r.Root(id)
		opened.source = resource.ShortHash(root + ":" + r.name() + ":" + r.folder())
	}
	return opened
}

func (r *repository) verify(id string) error {
	if r.signers == nil {
		return nil
	}
	_, err := r.Verify(id, r.signers)
	return err
}

// codes returns the approvals that commits up to tip give, and a warning for each code that does not count.
func (r *repository) codes(tip string, m persistedState) (codes, warnings []string) {
	codes, ignored, err := r.approvals(tip, m)
	if err != nil {
		return nil, []string{fmt.Sprintf("approvals cannot be read: %v", err)}
	}
	for _, approval := range ignored {
		warnings = append(warnings, ignoredWarning(approval))
	}
	return codes, warnings
}

// approvals returns the codes that commits up to tip give: those that count, and the others.
func (r *repository) approvals(tip string, m persistedState) (codes []string, ignored []report.SeenApproval, err error) {
	since := m.Since
	switch tip {
	case m.Applied:
		return nil, nil, nil
	case since:
		since = "" // the history starts here, and the tip's own trailer counts
	}
	found, err := r.Approvals(tip, since, r.approvers)
	if err != nil {
		return nil, nil, err
	}
	ignored = unsignedApprovals(found.Ignored)
	for _, code := range found.Codes {
		if tip == m.Since && slices.Contains(m.VoidCodes, code) {
			ignored = append(ignored, report.SeenApproval{Code: code, Ignored: "it came with a rewritten history; give it in a new commit"})
		} else {
			codes = append(codes, code)
		}
	}
	return codes, ignored, nil
}

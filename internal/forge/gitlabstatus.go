package forge

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// job is a status as GitLab has it.
type job struct {
	ID                        int64
	Name, Status, Description string
	Link                      string `json:"target_url"`
}

// pipeline returns the commit and the parameters that say which pipeline a status belongs to. If there is none, GitLab makes one.
// A merge request heeds only its newest pipeline, so a status must join the one it has: a new one would hide that one's failures.
func (g *gitLab) pipeline(ctx context.Context, on Commit) (commit string, where url.Values, err error) {
	where = url.Values{}
	if on.Branch != "" {
		where.Set("ref", on.Branch)
	}
	if on.Pull == 0 {
		return on.ID, where, nil
	}
	var request struct {
		Pipeline struct {
			ID       int64
			SHA, Ref string
		} `json:"head_pipeline"`
	}
	if err := g.get(ctx, &request, "/merge_requests/%d", on.Pull); err != nil {
		return "", nil, err
	}
	head := request.Pipeline
	// A pipeline of merged results is on a commit that GitLab made, whose parents are the base and the head.
	var merged struct {
		Parents []string `json:"parent_ids"`
	}
	if strings.HasPrefix(head.Ref, "refs/merge-requests/") && !strings.HasSuffix(head.Ref, "/head") {
		if err := g.get(ctx, &merged, "/repository/commits/%s", url.PathEscape(head.SHA)); err != nil && !Is(err, NotFound) {
			return "", nil, err
		}
	}
	if head.SHA != on.ID && !slices.Contains(merged.Parents, on.ID) {
		return on.ID, where, nil
	}
	return head.SHA, url.Values{"ref": {head.Ref}, "pipeline_id": {strconv.FormatInt(head.ID, 10)}}, nil
}

func (g *gitLab) Status(ctx context.Context, on Commit, context string) (Status, error) {
	commit, query, err := g.pipeline(ctx, on)
	if err != nil {
		return Status{}, err
	}
	target, err := g.url(ctx, "/repository/commits/%s/statuses", url.PathEscape(commit))
	if err != nil {
		return Status{}, err
	}
	query.Set("name", context)
	query.Set("per_page", strconv.Itoa(pageSize))
	jobs, err := list[job](ctx, g.api, target, query)
	var latest job
	for _, j := range jobs {
		if j.Name == context && j.ID > latest.ID {
			latest = j
		}
	}
	state := State(latest.Status)
	switch state {
	case "running":
		state = Pending
	case "failed":
		state = Failure
	}
	return Status{Context: latest.Name, State: state, Description: latest.Description, Link: latest.Link}, err
}

func (g *gitLab) SetStatus(ctx context.Context, on Commit, s Status) error {
	commit, where, err := g.pipeline(ctx, on)
	if err != nil {
		return err
	}
	target, err := g.url(ctx, "/statuses/%s", url.PathEscape(commit))
	if err != nil {
		return err
	}
	s = s.Fit()
	fields := map[string]string{"name": s.Context, "description": s.Description}
	if s.Link != "" {
		fields["target_url"] = s.Link
	}
	var got job
	set := func(state State) error {
		fields["state"] = string(state)
		return g.call(ctx, http.MethodPost, withQuery(target, where), fields, &got)
	}
	state := s.State
	if state == Failure {
		state = "failed"
	}

	// An unfinished job is changed in place. It takes new words only with a new state, and keeps those that are left out.
	err = set(state)
	if state == Pending && isBadTransition(err) {
		err = set("running")
	}
	stale := err == nil && (s.Link == "" && got.Link != "" || s.Description == "" && got.Description != "")
	if !stale && !isBadTransition(err) {
		return err
	}
	// So it must end, and a new one take its place. This end neither lets a merge through nor counts as a failure.
	if state == Pending {
		if err := set("canceled"); err != nil {
			return err
		}
	}
	return set(state)
}

func isBadTransition(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == http.StatusBadRequest && strings.Contains(e.Message, "Cannot transition status")
}

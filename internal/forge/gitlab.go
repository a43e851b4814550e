package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
)

// gitLab is a project on GitLab. Its merge requests are the pull requests, and their notes the comments.
type gitLab struct {
	*api
	// id is the project's, once it is known. GitLab redirects only reads to a project that has moved, so every call goes by this.
	id atomic.Int64
}

type gitLabProject struct {
	ID          int64
	Archived    bool
	Permissions struct {
		Project *membership `json:"project_access"`
		Group   *membership `json:"group_access"`
	}
}

type membership struct {
	Level int `json:"access_level"`
}

func (g *gitLab) readProject(ctx context.Context) (p gitLabProject, err error) {
	err = g.call(ctx, http.MethodGet, g.root+"/projects/"+strings.ReplaceAll(g.project, "/", "%2F"), nil, &p)
	if Is(err, NotFound) {
		err = fmt.Errorf("%w; if GitLab is under a sub-path, give its front page with --forge-url", err)
	}
	return p, err
}

// url returns the address of something in the project.
func (g *gitLab) url(ctx context.Context, format string, args ...any) (string, error) {
	if g.id.Load() == 0 {
		p, err := g.readProject(ctx)
		if err != nil {
			return "", err
		}
		g.id.Store(p.ID)
	}
	return fmt.Sprintf("%s/projects/%d", g.root, g.id.Load()) + fmt.Sprintf(format, args...), nil
}

func gitLabQuery() url.Values { return url.Values{"per_page": {strconv.Itoa(pageSize)}} }

func (g *gitLab) Pulls(ctx context.Context) ([]Pull, error) {
	type mergeRequest struct {
		IID           int
		SHA           string
		Source        string `json:"source_branch"`
		Target        string `json:"target_branch"`
		SourceProject int64  `json:"source_project_id"`
		TargetProject int64  `json:"target_project_id"`
		Notes         int    `json:"user_notes_count"`
		UpdatedAt     string `json:"updated_at"`
	}
	target, err := g.url(ctx, "/merge_requests")
	if err != nil {
		return nil, err
	}
	query := gitLabQuery()
	query.Set("state", "opened")
	found, err := list[mergeRequest](ctx, g.api, target, query)
	var pulls []Pull
	for _, m := range found {
		pulls = append(pulls, Pull{
			Number: m.IID, Branch: m.Source, Commit: m.SHA, Base: m.Target, Fork: m.SourceProject != m.TargetProject,
			Updated: fmt.Sprint(m.UpdatedAt, " ", m.Notes),
		})
	}
	return byNumber(pulls), err
}

func (g *gitLab) Comments(ctx context.Context, pull int) ([]Comment, error) {
	type note struct {
		Comment
		Author user
		// System is set on what GitLab writes in a user's name, such as "added 1 commit".
		System bool
	}
	me, err := g.self(ctx, g.askUser)
	if err != nil {
		return nil, err
	}
	target, err := g.url(ctx, "/merge_requests/%d/notes", pull)
	if err != nil {
		return nil, err
	}
	query := gitLabQuery()
	query.Set("sort", "asc")
	notes, err := list[note](ctx, g.api, target, query)
	var own []Comment
	for _, n := range notes {
		if n.Author.ID == me.ID && !n.System {
			own = append(own, n.Comment)
		}
	}
	return byID(own), err
}

func (g *gitLab) AddComment(ctx context.Context, pull int, body string) (c Comment, err error) {
	target, err := g.url(ctx, "/merge_requests/%d/notes", pull)
	if err == nil {
		err = g.call(ctx, http.MethodPost, target, map[string]string{"body": body}, &c)
	}
	return c, err
}

func (g *gitLab) EditComment(ctx context.Context, pull int, id int64, body string) error {
	target, err := g.url(ctx, "/merge_requests/%d/notes/%d", pull, id)
	if err != nil {
		return err
	}
	return g.call(ctx, http.MethodPut, target, map[string]string{"body": body}, &Comment{})
}

// pipeline returns the parameters that say which of a commit's pipelines a status belongs to. A merge request heeds only its head
// pipeline, which may be on a ref of its own. If there is none yet, GitLab makes one on the branch.
func (g *gitLab) pipeline(ctx context.Context, on Commit) (url.Values, error) {
	where := url.Values{}
	if on.Branch != "" {
		where.Set("ref", on.Branch)
	}
	if on.Pull == 0 {
		return where, nil
	}
	var request struct {
		Pipeline struct {
			ID       int64
			SHA, Ref string
		} `json:"head_pipeline"`
	}
	target, err := g.url(ctx, "/merge_requests/%d", on.Pull)
	if err == nil {
		err = g.call(ctx, http.MethodGet, target, nil, &request)
	}
	if head := request.Pipeline; head.SHA == on.ID {
		where.Set("ref", head.Ref)
		where.Set("pipeline_id", strconv.FormatInt(head.ID, 10))
	}
	return where, err
}

func (g *gitLab) Status(ctx context.Context, on Commit, context string) (Status, error) {
	type job struct {
		ID                        int64
		Name, Status, Description string
		Link                      string `json:"target_url"`
	}
	query, err := g.pipeline(ctx, on)
	if err != nil {
		return Status{}, err
	}
	target, err := g.url(ctx, "/repository/commits/%s/statuses", url.PathEscape(on.ID))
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
	where, err := g.pipeline(ctx, on)
	if err != nil {
		return err
	}
	target, err := g.url(ctx, "/statuses/%s", url.PathEscape(on.ID))
	if err != nil {
		return err
	}
	s = s.Fit()
	// An unfinished status is changed in place, so a link that has gone must be sent as null.
	fields := map[string]any{"name": s.Context, "description": s.Description, "target_url": nil}
	if s.Link != "" {
		fields["target_url"] = s.Link
	}
	set := func(state State) error {
		fields["state"] = state
		return g.call(ctx, http.MethodPost, withQuery(target, where), fields, &struct{}{})
	}
	if s.State == Failure {
		return set("failed")
	}
	if err := set(s.State); s.State != Pending || !isBadTransition(err) {
		return err
	}
	// An unfinished status takes new words only with a new state. It can go on to running once. After that it must end, and
	// a new one take its place. Of the ends, only this one neither lets a merge through nor mails a failure.
	if err := set("running"); !isBadTransition(err) {
		return err
	}
	if err := set("canceled"); err != nil {
		return err
	}
	return set(Pending)
}

func isBadTransition(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == http.StatusBadRequest && strings.Contains(e.Message, "Cannot transition status")
}

func (g *gitLab) Access(ctx context.Context) (Access, error) {
	const developer = 30
	me, err := g.self(ctx, g.askUser)
	if err != nil {
		return Access{}, err
	}
	p, err := g.readProject(ctx)
	if err != nil {
		return Access{}, err
	}
	// An administrator, or a member of a group that the project is shared with, may be shown no level at all.
	level := 0
	for _, m := range []*membership{p.Permissions.Project, p.Permissions.Group} {
		if m != nil {
			level = max(level, m.Level)
		}
	}
	return Access{User: me.Username, ReadOnly: p.Archived || level > 0 && level < developer}, nil
}

// CommentLimit is GitLab's in characters, of which a text never has more than bytes.
func (g *gitLab) CommentLimit() int { return 1_000_000 }

func (g *gitLab) FileURL(branch, path string) string {
	return g.String() + "/-/blob/" + escapePath(branch+"/"+path)
}

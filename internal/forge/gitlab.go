package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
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

// get reads something in the project.
func (g *gitLab) get(ctx context.Context, out any, format string, args ...any) error {
	target, err := g.url(ctx, format, args...)
	if err != nil {
		return err
	}
	return g.call(ctx, http.MethodGet, target, nil, out)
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
	// Only an access token can ask about itself, and only on a recent GitLab. So an error here says nothing.
	var token struct{ Scopes []string }
	err = g.call(ctx, http.MethodGet, g.root+"/personal_access_tokens/self", nil, &token)
	onlyReads := err == nil && slices.Contains(token.Scopes, "read_api") && !slices.Contains(token.Scopes, "api")
	return Access{User: me.Username, ReadOnly: p.Archived || onlyReads || level > 0 && level < developer}, nil
}

// CommentLimit is GitLab's in characters, of which a text never has more than bytes.
func (g *gitLab) CommentLimit() int { return 1_000_000 }

func (g *gitLab) FileURL(branch, path string) string {
	return g.String() + "/-/blob/" + escapePath(branch+"/"+path)
}

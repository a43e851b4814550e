package forge

import (
	"context"
	"net/http"
)

// gitea is a repository on Gitea or Forgejo.
type gitea struct{ repository }

func newGitea(a *api) *gitea {
	return &gitea{repository{api: a, sizeParameter: "limit", whoAmI: a.askUser}}
}

// Pulls finds out what a 404 means. Gitea gives that too for a repository that has no commit yet, or has pull requests turned off.
func (g *gitea) Pulls(ctx context.Context) ([]Pull, error) {
	pulls, err := g.repository.Pulls(ctx)
	if !Is(err, NotFound) {
		return pulls, err
	}
	repo := struct {
		Empty    bool
		HasPulls bool `json:"has_pull_requests"`
	}{HasPulls: true}
	switch err := g.call(ctx, http.MethodGet, g.url(""), nil, &repo); {
	case err != nil:
		return nil, err
	case repo.Empty:
		return nil, nil
	case !repo.HasPulls:
		return nil, failure(Denied, "%s has pull requests turned off; turn them on in its settings", g)
	}
	return nil, err
}

// Comments makes one request, since this listing has no pages.
func (g *gitea) Comments(ctx context.Context, pull int) ([]Comment, error) {
	var all []issueComment
	if err := g.call(ctx, http.MethodGet, g.url("/issues/%d/comments", pull), nil, &all); err != nil {
		return nil, err
	}
	return g.own(ctx, all)
}

// CommentLimit is what MySQL's TEXT holds, in which older installations keep comments. Gitea itself has no limit.
func (g *gitea) CommentLimit() int { return 65535 }

func (g *gitea) FileURL(branch, path string) string {
	return g.String() + "/src/branch/" + escapePath(branch+"/"+path)
}

package forge

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// gitHub is a repository on github.com, ghe.com or GitHub Enterprise Server.
type gitHub struct{ repository }

func newGitHub(a *api) *gitHub {
	g := &gitHub{repository{api: a, sizeParameter: "per_page"}}
	g.whoAmI = g.askUserOrApp
	return g
}

// askUserOrApp also knows the token of an App's installation. That may not read /user, but GraphQL names its bot.
func (g *gitHub) askUserOrApp(ctx context.Context) (user, error) {
	u, err := g.askUser(ctx)
	if e, ok := errors.AsType[*Error](err); !ok || e.Class != Denied || e.Code != http.StatusForbidden {
		return u, err
	}
	var answer struct {
		Data struct {
			Viewer struct {
				Login      string
				DatabaseID int64
			}
		}
	}
	query := map[string]string{"query": "{ viewer { login databaseId } }"}
	if err := g.call(ctx, http.MethodPost, strings.TrimSuffix(g.root, "/v3")+"/graphql", query, &answer); err != nil {
		return user{}, err
	}
	viewer := answer.Data.Viewer
	if viewer.DatabaseID == 0 {
		return user{}, err
	}
	return user{ID: viewer.DatabaseID, Login: viewer.Login}, nil
}

func (g *gitHub) Comments(ctx context.Context, pull int) ([]Comment, error) {
	all, err := list[issueComment](ctx, g.api, g.url("/issues/%d/comments", pull), g.pageQuery())
	if err != nil {
		return nil, err
	}
	return g.own(ctx, all)
}

// CommentLimit is GitHub's in characters, of which a text never has more than bytes.
func (g *gitHub) CommentLimit() int { return 65536 }

func (g *gitHub) FileURL(branch, path string) string {
	return g.String() + "/blob/" + escapePath(branch+"/"+path)
}

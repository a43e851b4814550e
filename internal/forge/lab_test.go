//go:build lab

package forge_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/test/giteatest"
)

// realGitea is a world on a real server. The token has the scopes that the manual asks for.
type realGitea struct {
	*giteatest.Repo
	t      *testing.T
	server *giteatest.Server
	robot  *giteatest.User
}

func newRealGitea(t *testing.T, server *giteatest.Server) *realGitea {
	g := &realGitea{Repo: server.NewUser(t, "ann").NewRepo("cloud"), t: t, server: server, robot: server.NewUser(t, "robot")}
	g.Admit(g.robot, "write")
	g.Clone.Commit("Begin")
	return g
}

func (g *realGitea) options() forge.Options {
	return forge.Options{Kind: forge.Gitea, Repo: g.HTTP, TokenFile: g.robot.TokenFile("write:repository", "write:issue", "read:user")}
}

func (g *realGitea) overAPage() int { return giteatest.PageSize + 1 }

func (g *realGitea) open(branch string, fork bool) forge.Pull {
	p := forge.Pull{Branch: branch, Base: "main", Fork: fork}
	if fork {
		other := g.server.NewUser(g.t, "bob")
		g.Admit(other, "read")
		other.Call(http.MethodPost, g.API+"/forks", giteatest.Fields{}, nil)
		var pull struct{ Number int }
		other.Call(http.MethodPost, g.API+"/pulls", giteatest.Fields{"head": other.Name + ":" + branch, "base": "main", "title": "Fork"}, &pull)
		p.Commit = g.Clone.Git("rev-parse", branch)
		p.Number = pull.Number
		return p
	}
	g.Clone.Git("switch", "-c", branch, "main")
	p.Commit = g.Clone.Commit("Change", "file", branch)
	p.Number = g.OpenPull(branch)
	return p
}

func (g *realGitea) close(pull int) {
	g.Owner.Call(http.MethodPatch, fmt.Sprintf("%s/pulls/%d", g.API, pull), giteatest.Fields{"state": "closed"}, nil)
}

func (g *realGitea) say(pull int, body string) {
	g.Owner.Call(http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", g.API, pull), giteatest.Fields{"body": body}, nil)
}

func (g *realGitea) deleteComment(id int64) {
	g.Owner.Call(http.MethodDelete, fmt.Sprintf("%s/issues/comments/%d", g.API, id), nil, nil)
}

func (g *realGitea) rename() {
	g.Owner.Call(http.MethodPatch, g.API, giteatest.Fields{"name": "renamed"}, nil)
}

func (g *realGitea) demote() { g.Admit(g.robot, "read") }

func TestARealGiteaBehavesAsTheFakesDo(t *testing.T) {
	server := giteatest.Shared(t)
	t.Parallel()
	behaves(t, func(t *testing.T) world { return newRealGitea(t, server) })
}

func TestARealGiteaRefusesWithItsReason(t *testing.T) {
	server := giteatest.Shared(t)
	t.Parallel()
	g := newRealGitea(t, server)
	pull := g.open("a", false).Number
	o := g.options()
	c := connect(t, o)

	o.TokenFile = g.robot.TokenFile("write:repository", "write:issue")
	_, err := connect(t, o).Comments(t.Context(), pull)
	requireClass(t, forge.Denied, err)
	require.ErrorContains(t, err, "read:user")

	g.Owner.Call(http.MethodPut, fmt.Sprintf("%s/issues/%d/lock", g.API, pull), giteatest.Fields{}, nil)
	g.demote()
	_, err = c.AddComment(t.Context(), pull, "locked")
	requireClass(t, forge.Refused, err)

	g.Owner.Call(http.MethodPatch, g.API, giteatest.Fields{"archived": true}, nil)
	_, err = c.AddComment(t.Context(), pull, "archived")
	requireClass(t, forge.Refused, err)
}

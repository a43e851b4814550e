package forge_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/test/gittest"
)

const (
	token = "canary-token"
	// The IDs in a fake.
	ourUser, otherUser  = 7, 8
	ourRepo, forkedRepo = 41, 42
)

type object = map[string]any

// fake is a forge in memory, which answers as its API reference says. It is under the sub-path /git.
type fake struct {
	t    *testing.T
	kind string
	o    forge.Options

	mu       sync.Mutex
	project  string
	pulls    []*fakePull
	comments []*fakeComment
	statuses []*fakeStatus
	// app makes the token a GitHub App's, and readOnly its user a mere reader. scope is the token's on GitLab.
	app, readOnly bool
	scope         string
	// codes has the status of each answer so far.
	codes []int
}

type fakePull struct {
	forge.Pull
	closed, locked bool
	// pipeline is GitLab's head pipeline.
	pipeline object
}

type fakeComment struct {
	forge.Comment
	pull, author    int
	system, deleted bool
}

type fakeStatus struct {
	commit, ref, pipeline, context, state string
	description, link                     any
}

// route answers with a status and a body. A []object is cut into pages.
type route func(r *http.Request, in object) (int, any)

func newFake(t *testing.T, kind string) *fake {
	f := &fake{t: t, kind: kind, project: "ops/cloud", scope: "api"}
	routes, root := f.gitHubRoutes(), map[string]string{forge.GitHub: "/git/api/v3", forge.Gitea: "/git/api/v1"}[kind]
	if kind == forge.GitLab {
		f.project = "ops/team/cloud"
		routes, root = f.gitLabRoutes(), "/git/api/v4"
	}
	mux := http.NewServeMux()
	for pattern, answer := range routes {
		mux.Handle(strings.Replace(pattern, " /", " "+root+"/", 1), f.serve(answer))
	}
	mux.Handle("POST /git/api/graphql", f.serve(func(*http.Request, object) (int, any) {
		return http.StatusOK, object{"data": object{"viewer": object{"login": "robot[bot]", "databaseId": ourUser}}}
	}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.o = forge.Options{Kind: kind, Repo: "git@git.example.org:" + f.project + ".git", URL: server.URL + "/git", TokenFile: tokenFile(t, token)}
	return f
}

func tokenFile(t *testing.T, content string) string {
	return gittest.Write(t, filepath.Join(t.TempDir(), "token"), content+"\n")
}

func refusal(code int, message string) (int, any) { return code, object{"message": message} }

func (f *fake) serve(answer route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		var in object
		if r.Header.Get("Content-Type") == "application/json" {
			_ = json.NewDecoder(r.Body).Decode(&in)
		}
		code, out := refusal(http.StatusUnauthorized, "Bad credentials: "+r.Header.Get("Authorization"))
		if r.Header.Get("Authorization") == "Bearer "+token {
			code, out = answer(r, in)
		}
		switch body := out.(type) {
		case string:
			w.Header().Set("Location", body)
		case []object:
			out = f.page(w, r, body)
		case object:
			if statuses, ok := body["statuses"].([]object); ok {
				body["statuses"] = f.page(w, r, statuses)
			}
		}
		body, _ := json.Marshal(out)
		if tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(body)); code == http.StatusOK && f.kind != forge.Gitea {
			w.Header().Set("ETag", tag)
			if r.Header.Get("If-None-Match") == tag {
				code = http.StatusNotModified
				clear(w.Header())
			}
		}
		f.codes = append(f.codes, code)
		w.WriteHeader(code)
		_, _ = w.Write(body)
	}
}

func (f *fake) page(w http.ResponseWriter, r *http.Request, all []object) []object {
	parameter, usual, most := "per_page", 20, 100
	if f.kind == forge.Gitea {
		if strings.HasSuffix(r.URL.Path, "/comments") {
			return all
		}
		parameter, usual, most = "limit", 30, 50
	}
	size, err := strconv.Atoi(r.FormValue(parameter))
	if err != nil {
		size = usual
	}
	size = min(size, most)
	number, _ := strconv.Atoi(r.FormValue("page"))
	number = max(number, 1)
	switch more := number*size < len(all); {
	case f.kind == forge.Gitea:
		w.Header().Set("X-Total-Count", strconv.Itoa(len(all)))
	case more && f.kind == forge.GitLab:
		w.Header().Set("X-Next-Page", strconv.Itoa(number+1))
	case more:
		w.Header().Set("Link", fmt.Sprintf(`<http://%s/behind/a/proxy?page=%d>; rel="next"`, r.Host, number+1))
	}
	return append([]object{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...)
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.PathValue(name))
	return n
}

func length(text any) int {
	s, _ := text.(string)
	return utf8.RuneCountInString(s)
}

// eachPull shows the open pull requests, newest first.
func (f *fake) eachPull(show func(p *fakePull, repo int) object) (all []object) {
	for _, p := range slices.Backward(f.pulls) {
		repo := ourRepo
		if p.Fork {
			repo = forkedRepo
		}
		if !p.closed {
			shown := show(p, repo)
			shown["updated_at"] = p.Updated
			all = append(all, shown)
		}
	}
	return all
}

// commentRoutes returns the routes that list, add and edit. author is the field that has a comment's user.
func (f *fake) commentRoutes(author string, limit int) (list, add, edit route) {
	show := func(c *fakeComment) object {
		return object{"id": c.ID, "body": c.Body, author: object{"id": c.author}, "system": c.system}
	}
	list = func(r *http.Request, _ object) (int, any) {
		if number(r, "pull") > len(f.pulls) {
			return refusal(http.StatusNotFound, "Not Found")
		}
		all := []object{}
		for _, c := range f.comments {
			if c.pull == number(r, "pull") && !c.deleted {
				all = append(all, show(c))
			}
		}
		return http.StatusOK, all
	}
	add = func(r *http.Request, in object) (int, any) {
		switch {
		case f.pulls[number(r, "pull")-1].locked:
			return refusal(http.StatusForbidden, "Unable to create comment because issue is locked.")
		case length(in["body"]) > limit:
			return refusal(http.StatusUnprocessableEntity, "Body is too long")
		}
		return http.StatusCreated, show(f.comment(number(r, "pull"), ourUser, in["body"].(string)))
	}
	edit = func(r *http.Request, in object) (int, any) {
		c := f.comments[number(r, "id")-1]
		if c.deleted {
			return refusal(http.StatusNotFound, "Not Found")
		}
		c.Body = in["body"].(string)
		return http.StatusOK, show(c)
	}
	return list, add, edit
}

func (f *fake) comment(pull, author int, body string) *fakeComment {
	c := &fakeComment{Comment: forge.Comment{ID: int64(len(f.comments) + 1), Body: body}, pull: pull, author: author}
	f.comments = append(f.comments, c)
	f.pulls[pull-1].Updated += "+"
	return c
}

// change makes a change while no request is being answered.
func (f *fake) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fake) options() forge.Options { return f.o }

func (f *fake) overAPage() int { return 105 }

func (f *fake) open(branch string, fork bool) (p forge.Pull) {
	f.change(func() {
		n := len(f.pulls) + 1
		p = forge.Pull{Number: n, Branch: branch, Commit: fmt.Sprintf("%040x", n), Base: "main", Fork: fork}
		f.pulls = append(f.pulls, &fakePull{Pull: p})
	})
	return p
}

func (f *fake) close(pull int) { f.change(func() { f.pulls[pull-1].closed = true }) }

func (f *fake) say(pull int, body string) { f.change(func() { f.comment(pull, otherUser, body) }) }

func (f *fake) deleteComment(id int64) { f.change(func() { f.comments[id-1].deleted = true }) }

func (f *fake) rename() { f.change(func() { f.project += "-2" }) }

func (f *fake) demote() { f.change(func() { f.readOnly = true }) }

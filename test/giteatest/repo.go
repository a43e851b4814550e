//go:build lab

package giteatest

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/test/gittest"
)

// Repo is a private repository whose default branch is main. Its methods act as its owner.
type Repo struct {
	// Clone is a work tree that pushes to it.
	Clone *gittest.Repo
	Owner *User
	// HTTP and SSH are its URLs for Git, and API is its path for User.Call.
	HTTP, SSH, API string
}

// NewRepo makes an empty repository.
func (u *User) NewRepo(name string) *Repo {
	u.Call(http.MethodPost, "/user/repos", Fields{"name": name, "private": true, "default_branch": "main"}, nil)
	path := "/" + u.Name + "/" + name
	r := &Repo{
		Clone: gittest.New(u.t), Owner: u,
		HTTP: u.server.URL + path + ".git", SSH: "ssh://git@" + u.server.sshAddress + path + ".git", API: "/repos" + path,
	}
	r.Clone.Git("remote", "set-url", "origin", strings.Replace(r.HTTP, "://", "://"+u.Name+":"+u.Token+"@", 1))
	return r
}

// Admit lets a user in, with the permission read, write or admin.
func (r *Repo) Admit(u *User, permission string) {
	r.Owner.Call(http.MethodPut, r.API+"/collaborators/"+u.Name, Fields{"permission": permission}, nil)
}

// AddWebhook has Gitea tell a URL on loopback of pushes and pull requests.
func (r *Repo) AddWebhook(url, secret string) {
	r.Owner.Call(http.MethodPost, r.API+"/hooks", Fields{
		"type": "gitea", "active": true, "events": []string{"push", "pull_request"},
		"config": Fields{"url": url, "content_type": "json", "secret": secret},
	}, nil)
}

// Protect adds a branch rule: nobody pushes to the branch, and a merge needs success in each context.
func (r *Repo) Protect(branch string, contexts ...string) {
	r.Owner.Call(http.MethodPost, r.API+"/branch_protections",
		Fields{"rule_name": branch, "enable_status_check": true, "status_check_contexts": contexts}, nil)
}

// OpenPull opens a pull request into main, and returns its number. A fork's branch is written OWNER:BRANCH.
func (r *Repo) OpenPull(branch string) int {
	// Gitea learns of a branch a moment after the push.
	r.retry(func() (int, string) { return r.Owner.Try(http.MethodGet, r.API+"/branches/main", nil) }, "")
	var pull struct{ Number int }
	r.Owner.Call(http.MethodPost, r.API+"/pulls", Fields{"head": branch, "base": "main", "title": "Merge " + branch}, &pull)
	return pull.Number
}

// Merge merges a pull request in a style such as merge, squash or rebase, with the body of the commit's message.
// It returns the new commit of main, or the reason why Gitea refuses.
func (r *Repo) Merge(pull int, style, message string) (commit string, err error) {
	path := fmt.Sprintf("%s/pulls/%d", r.API, pull)
	// After each push Gitea looks for conflicts, and merges nothing meanwhile.
	code, body := r.retry(func() (int, string) {
		return r.Owner.Try(http.MethodPost, path+"/merge", Fields{"Do": style, "MergeMessageField": message})
	}, "try again later")
	if code != http.StatusOK {
		return "", fmt.Errorf("HTTP %d: %s", code, body)
	}
	var merged struct {
		Commit string `json:"merge_commit_sha"`
	}
	r.Owner.Call(http.MethodGet, path, nil, &merged)
	return merged.Commit, nil
}

// retry repeats a call for as long as it fails with some words in its answer.
func (r *Repo) retry(call func() (int, string), words string) (int, string) {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		code, body := call()
		if code < http.StatusMultipleChoices || !strings.Contains(body, words) {
			return code, body
		}
		require.True(r.Owner.t, time.Now().Before(deadline), "Gitea still answers %d: %s", code, body)
	}
}

// Comment is a comment on a pull request.
type Comment struct {
	ID   int64
	Body string
	User struct{ Login string }
}

// Comments returns everyone's comments on a pull request, oldest first.
func (r *Repo) Comments(pull int) (comments []Comment) {
	r.Owner.Call(http.MethodGet, fmt.Sprintf("%s/issues/%d/comments", r.API, pull), nil, &comments)
	return comments
}

// Status is a status of a commit.
type Status struct {
	Context, Description string
	State                string `json:"status"`
	Link                 string `json:"target_url"`
}

// Statuses returns every status that a commit was ever given in a context, oldest first.
func (r *Repo) Statuses(commit, context string) (statuses []Status) {
	for number := 1; ; number++ {
		var page []Status
		// Despite its name, this order is by rising index.
		r.Owner.Call(http.MethodGet, fmt.Sprintf("%s/statuses/%s?sort=highestindex&page=%d", r.API, commit, number), nil, &page)
		for _, s := range page {
			if s.Context == context {
				statuses = append(statuses, s)
			}
		}
		if len(page) < PageSize {
			return statuses
		}
	}
}

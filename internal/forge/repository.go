package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// repository has the calls that GitHub and Gitea share, since Gitea's API follows GitHub's.
type repository struct {
	*api
	// sizeParameter names the size of a page in a query.
	sizeParameter string
	whoAmI        func(context.Context) (user, error)
}

type issueComment struct {
	Comment
	User user `json:"user"`
}

func (r *repository) url(format string, args ...any) string {
	return r.root + "/repos/" + r.project + fmt.Sprintf(format, args...)
}

func (r *repository) pageQuery() url.Values {
	return url.Values{r.sizeParameter: {strconv.Itoa(pageSize)}}
}

func (r *repository) Pulls(ctx context.Context) ([]Pull, error) {
	type end struct {
		Ref, SHA string
		Repo     struct{ ID int64 } // null if a fork has been deleted
	}
	type pull struct {
		Number     int
		Comments   int    // only on Gitea
		UpdatedAt  string `json:"updated_at"`
		Head, Base end
	}
	query := r.pageQuery()
	query.Set("state", "open")
	found, err := list[pull](ctx, r.api, r.url("/pulls"), query)
	var pulls []Pull
	for _, p := range found {
		pulls = append(pulls, Pull{
			Number: p.Number, Branch: p.Head.Ref, Commit: p.Head.SHA, Base: p.Base.Ref, Fork: p.Head.Repo.ID != p.Base.Repo.ID,
			Updated: fmt.Sprint(p.UpdatedAt, " ", p.Comments),
		})
	}
	return byNumber(pulls), err
}

// own keeps the comments of the token's user.
func (r *repository) own(ctx context.Context, all []issueComment) ([]Comment, error) {
	me, err := r.self(ctx, r.whoAmI)
	if err != nil {
		return nil, err
	}
	var own []Comment
	for _, c := range all {
		if c.User.ID == me.ID {
			own = append(own, c.Comment)
		}
	}
	return byID(own), nil
}

func (r *repository) AddComment(ctx context.Context, pull int, body string) (c Comment, err error) {
	err = r.call(ctx, http.MethodPost, r.url("/issues/%d/comments", pull), map[string]string{"body": body}, &c)
	return c, err
}

func (r *repository) EditComment(ctx context.Context, _ int, id int64, body string) error {
	return r.call(ctx, http.MethodPatch, r.url("/issues/comments/%d", id), map[string]string{"body": body}, &Comment{})
}

// Status reads the combined status, which has only the latest of each context.
func (r *repository) Status(ctx context.Context, on Commit, context string) (Status, error) {
	type status struct {
		Context, Description string
		State, Status        State  // GitHub's word, and Gitea's
		Link                 string `json:"target_url"`
	}
	type combined struct{ Statuses []status }
	target := r.url("/commits/%s/status", url.PathEscape(on.ID))
	found, err := listIn(ctx, r.api, target, r.pageQuery(), func(page combined) []status { return page.Statuses })
	for _, s := range found {
		if strings.EqualFold(s.Context, context) {
			return Status{Context: context, State: s.State + s.Status, Description: s.Description, Link: s.Link}, nil
		}
	}
	return Status{}, err
}

func (r *repository) SetStatus(ctx context.Context, on Commit, s Status) error {
	s = s.Fit()
	fields := map[string]string{"context": s.Context, "state": string(s.State), "description": s.Description}
	if s.Link != "" {
		fields["target_url"] = s.Link
	}
	return r.call(ctx, http.MethodPost, r.url("/statuses/%s", url.PathEscape(on.ID)), fields, &struct{}{})
}

func (r *repository) Access(ctx context.Context) (Access, error) {
	me, err := r.self(ctx, r.whoAmI)
	if err != nil {
		return Access{}, err
	}
	var repo struct {
		Archived    bool
		Permissions struct{ Pull, Push bool }
	}
	if err := r.call(ctx, http.MethodGet, r.url(""), nil, &repo); err != nil {
		return Access{}, err
	}
	// A GitHub App is shown no permission at all, whatever it may do.
	return Access{User: me.Login, ReadOnly: repo.Archived || repo.Permissions.Pull && !repo.Permissions.Push}, nil
}

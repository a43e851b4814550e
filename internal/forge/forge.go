// Package forge speaks to GitHub, GitLab and Gitea about one repository: its pull requests, their comments, and the statuses of commits.
//
// It knows nothing of plans. It never repeats a call: an error says whether that is worth it, and when. The token goes only to the
// address that the operator gave, and into no error. Whatever the forge answers is untrusted, and bounded in size and time.
package forge

import (
	"context"
	"errors"
	"time"
)

// The forges, as --forge names them. Gitea covers Forgejo.
const (
	GitHub = "github"
	GitLab = "gitlab"
	Gitea  = "gitea"
)

// Client is one repository on a forge. It is safe for concurrent use, and each error of its calls is an *Error.
type Client interface {
	// Pulls lists every open pull request. A list that cannot be read whole is an error.
	Pulls(ctx context.Context) ([]Pull, error)
	// Comments lists the comments of a pull request that the token's own user wrote, oldest first.
	Comments(ctx context.Context, pull int) ([]Comment, error)
	// AddComment writes a comment. After a Temporary error it may be there all the same, so look before trying again.
	AddComment(ctx context.Context, pull int, body string) (Comment, error)
	// EditComment replaces the text of a comment.
	EditComment(ctx context.Context, pull int, id int64, body string) error
	// Status returns the latest status of a context, or the zero Status if there is none.
	Status(ctx context.Context, on Commit, context string) (Status, error)
	// SetStatus gives a commit the status s.Fit().
	SetStatus(ctx context.Context, on Commit, s Status) error
	// Access says who the token's user is, and what it may do. It writes nothing.
	Access(ctx context.Context) (Access, error)
	// CommentLimit is the size in bytes up to which the forge takes any comment.
	CommentLimit() int
	// FileURL is the page that shows a file of a branch.
	FileURL(branch, path string) string
	// String is the repository's page.
	String() string
}

// Pull is an open pull request, or GitLab's merge request.
type Pull struct {
	Number int
	// Branch is what is to be merged, and Commit its head. Base is the branch that it is to be merged into.
	Branch, Commit, Base string
	// Fork says that Branch is in another repository, and so has nothing to do with a branch of the same name in this one.
	Fork bool
	// Updated changes when the pull request does, and as a rule when a comment is added or deleted. An edit of one may not show.
	Updated string
}

// Head is the commit whose statuses the pull request shows.
func (p Pull) Head() Commit { return Commit{ID: p.Commit, Branch: p.Branch, Pull: p.Number} }

// Commit is what a status is set on. GitLab keeps statuses in pipelines, and needs more than the ID to choose one.
type Commit struct {
	ID, Branch string
	// Pull is the pull request whose head this is, or 0.
	Pull int
}

// Comment is a comment on a pull request. A forge may drop carriage returns, and the white space around the text.
type Comment struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
}

// Access is what a token may do with the repository.
type Access struct {
	User string
	// ReadOnly says that the forge will refuse statuses. A token's own scopes may forbid more than shows here.
	ReadOnly bool
}

// Options say where the repository is. Errors name them by their flags.
type Options struct {
	// Kind is GitHub, GitLab or Gitea.
	Kind string
	// Repo is the Git remote. URL is the forge's address, if it does not follow from that.
	Repo, URL string
	// TokenFile is read for each call, so that the token can be rotated. CAFile has further certificates to trust.
	TokenFile, CAFile string
	// Version goes into the User-Agent header.
	Version string
	// Timeout limits each request. Zero is 30 seconds.
	Timeout time.Duration
	// MayWrite, if set, is asked just before each request that changes something. Its error keeps the request from being sent.
	MayWrite func(context.Context) error
}

// New checks the options and reads the files. It uses no network.
func New(o Options) (Client, error) {
	if o.TokenFile == "" {
		return nil, errors.New("--forge needs a token; name its file with --forge-token-file")
	}
	at, err := locate(o.Kind, o.Repo, o.URL)
	if err != nil {
		return nil, err
	}
	a, err := newAPI(o, at)
	if err != nil {
		return nil, err
	}
	switch o.Kind {
	case GitHub:
		return newGitHub(a), nil
	case GitLab:
		return &gitLab{api: a}, nil
	default:
		return newGitea(a), nil
	}
}

package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

// The two programs that serve a Git repository.
const (
	fetchService = transport.UploadPackServiceName
	pushService  = transport.ReceivePackServiceName
)

// remote is where a repository is, and how to reach it.
type remote struct {
	name string // without credentials
	// open gives a session its connection, which must end with ctx.
	open    func(ctx context.Context, s *session) error
	timeout time.Duration
}

var scpLike = regexp.MustCompile(`^(?:([^/:]+)@)?(\[[^\]/]+\]|[^/:]+):(.+)$`)

// mistyped matches what would pass for a folder and has a password in it, such as a URL that lacks its colon.
var mistyped = regexp.MustCompile(`:.*@`)

// newRemote never quotes a URL that it cannot parse: it cannot tell which part is the password.
func newRemote(o Options) (*remote, error) {
	errURL := errors.New("the repository's URL is not valid; write https://host/path, ssh://user@host/path, user@host:path or a folder, and percent-encode a password")
	r := &remote{name: o.URL, timeout: o.Timeout}
	if !strings.Contains(o.URL, "://") {
		m := scpLike.FindStringSubmatch(o.URL)
		if m == nil {
			if mistyped.MatchString(o.URL) && !exists(o.URL) {
				return nil, errURL
			}
			r.open = localRepository(o.URL).open
			return r, nil
		}
		first, _, _ := strings.Cut(m[3], "/")
		if strings.Contains(first, "@") || m[2] == "https" || m[2] == "http" {
			return nil, errURL
		}
		r.open = newSSHRemote(o, m[1], strings.Trim(m[2], "[]"), "", m[3]).open
		return r, nil
	}
	u, err := url.Parse(o.URL)
	if err != nil || u.RawQuery != "" || u.Fragment != "" || (u.Host == "") != (u.Scheme == "file") && u.Host != "localhost" {
		return nil, errURL
	}
	user := u.User
	u.User = nil
	r.name = u.String()
	switch u.Scheme {
	case "file":
		r.open = localRepository(u.Path).open
	case "ssh", "git+ssh":
		path := u.Path
		if strings.HasPrefix(path, "/~") {
			path = path[1:]
		}
		r.open = newSSHRemote(o, user.Username(), u.Hostname(), u.Port(), path).open
	case "https", "http":
		h, err := newHTTPRemote(o, u, user)
		if err != nil {
			return nil, err
		}
		r.open = h.open
	default:
		return nil, fmt.Errorf("%s: %s:// is not supported; use https://, ssh:// or a folder", r.name, u.Scheme)
	}
	return r, nil
}

// A transfer that keeps moving may take this many times the time limit.
const slowTransferFactor = 20

// ErrTimeout means that the remote, or a preview, took too long.
var ErrTimeout = errors.New("timed out")

// withSession connects, lists the branches and calls use, all under the time limits. Its error is safe to show.
func (r *remote) withSession(ctx context.Context, service string, use func(context.Context, *session) error) error {
	return r.withSessionOn(ctx, &Line{}, service, use)
}

// withSessionOn is withSession for a session that others may watch.
func (r *remote) withSessionOn(ctx context.Context, line *Line, service string, use func(context.Context, *session) error) error {
	limit := slowTransferFactor * r.timeout
	ctx, stop := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w: not done after %s", ErrTimeout, limit))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idle := startIdleTimer(r.timeout, cancel)
	defer idle.stop()
	line.current.Store(idle)
	defer line.current.CompareAndSwap(idle, nil)

	s := &session{service: service, idle: idle}
	err := r.open(ctx, s)
	if err == nil {
		defer s.conn.Close()
		err = s.listBranches(ctx)
	}
	if err == nil {
		err = use(ctx, s)
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.name, cmp.Or(context.Cause(ctx), err))
}

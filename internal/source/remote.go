package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
)

// The two programs that serve a Git repository.
const (
	fetchService = "git-upload-pack"
	pushService  = "git-receive-pack"
)

// session is one conversation with a remote: it lists the refs, then may fetch or push once.
type session interface {
	refs() refs
	// fetch returns a pack of what want adds to have, or with tipOnly of that one commit.
	fetch(want, have plumbing.Hash, tipOnly bool) (io.Reader, error)
	// push moves a branch, unless it is no longer at from.
	push(branch string, from, to plumbing.Hash, pack []byte) error
	close()
}

type refs struct {
	branches map[string]plumbing.Hash
	head     string // the default branch, if the remote says
}

// remote is where a repository is, and how to reach it.
type remote struct {
	name    string // without credentials
	open    func(ctx context.Context, service string) (session, error)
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
		if first, _, _ := strings.Cut(m[3], "/"); strings.Contains(first, "@") || m[2] == "https" || m[2] == "http" {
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

// talk runs one session under the time limits, and makes its error safe to show.
func (r *remote) talk(ctx context.Context, service string, use func(context.Context, session) error) error {
	limit := slowTransferFactor * r.timeout
	ctx, stop := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w: not done after %s", ErrTimeout, limit))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(r.timeout, func() { cancel(fmt.Errorf("%w: no answer for %s", ErrTimeout, r.timeout)) })
	defer silence.Stop()

	s, err := r.open(ctx, service)
	if err == nil {
		defer s.close()
		silence.Reset(r.timeout)
		err = use(ctx, timedSession{s, silence, r.timeout})
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

// timedSession puts off the time limit whenever a pack moves.
type timedSession struct {
	session
	silence *time.Timer
	timeout time.Duration
}

func (s timedSession) fetch(want, have plumbing.Hash, tipOnly bool) (io.Reader, error) {
	pack, err := s.session.fetch(want, have, tipOnly)
	return readerFunc(func(p []byte) (int, error) {
		s.silence.Reset(s.timeout)
		defer s.silence.Stop() // indexing the pack is not the remote's silence
		return pack.Read(p)
	}), err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// oneLine makes text from elsewhere fit for a log or a terminal.
func oneLine(text string) string {
	const maxLength = 500
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return r == ' ' || unicode.IsControl(r)
	}), " "))
	if len(runes) > maxLength {
		return string(runes[:maxLength]) + "…"
	}
	return string(runes)
}

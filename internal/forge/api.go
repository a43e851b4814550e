package forge

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/textfile"
	"github.com/osgitops/osgitops/internal/trust"
)

const (
	defaultTimeout = 30 * time.Second
	maxReply       = 32 << 20
	maxRedirects   = 5
)

// api makes the requests of all three forges.
type api struct {
	address
	tokenFile, userAgent string
	timeout              time.Duration
	// Redirects are followed here and not by an http.Client, which would turn a POST into a GET that succeeds.
	transport *http.Transport
	mayWrite  func(context.Context) error

	mu      sync.Mutex
	session *session
}

// session is what is known under one token. Another token may be another user's, and so starts anew.
type session struct {
	token string
	cache cache

	mu   sync.Mutex
	user user
}

// reply is a successful answer.
type reply struct {
	header http.Header
	body   []byte
}

func newAPI(o Options, at address) (*api, error) {
	config, err := trust.GitTLS(o.CAFile)
	if err != nil {
		return nil, err
	}
	a := &api{
		address: at, tokenFile: o.TokenFile, userAgent: "osgitops/" + cmp.Or(o.Version, "dev"), timeout: cmp.Or(o.Timeout, defaultTimeout),
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: time.Minute},
		mayWrite:  o.MayWrite,
	}
	if _, err := a.current(); err != nil {
		return nil, err
	}
	return a, nil
}

// current reads the token, and returns its session. A file that cannot be read may be in the middle of a rotation.
func (a *api) current() (*session, error) {
	data, err := textfile.ReadKeys(a.tokenFile)
	if err != nil {
		return nil, failure(Temporary, "reading the forge's token: %v", err)
	}
	token := strings.TrimSpace(string(data))
	if token == "" {
		return nil, failure(Temporary, "the forge's token file %s is empty", a.tokenFile)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, failure(Denied, "the forge's token file %s holds more than one word of ASCII; put only the token in it", a.tokenFile)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil || a.session.token != token {
		a.session = &session{token: token}
	}
	return a.session, nil
}

// call sends in as JSON unless it is nil, and decodes the answer into out.
func (a *api) call(ctx context.Context, method, target string, in, out any) error {
	_, err := a.exchange(ctx, method, target, in, out)
	return err
}

// exchange is call for those that need the headers.
func (a *api) exchange(ctx context.Context, method, target string, in, out any) (http.Header, error) {
	s, err := a.current()
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	if in != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(in); err != nil {
			return nil, failure(Refused, "encoding a request to the forge: %v", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	r, failed := a.send(ctx, s, method, target, body.Bytes())
	if failed == nil && json.Unmarshal(r.body, out) != nil {
		failed = failure(Temporary, "the answer is not the API's; check --forge, --forge-url and any proxy")
	}
	if failed != nil {
		withoutQuery, _, _ := strings.Cut(target, "?")
		failed.Message = clean(fmt.Sprintf("%s %s: %s", method, withoutQuery, failed.Message), s.token)
		return nil, failed
	}
	return r.header, nil
}

// send follows the redirects of a renamed repository, and takes the token nowhere else.
func (a *api) send(ctx context.Context, s *session, method, target string, body []byte) (reply, *Error) {
	for range maxRedirects + 1 {
		request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
		if err != nil {
			return reply{}, failure(Refused, "%v", err)
		}
		request.Header.Set("Authorization", "Bearer "+s.token)
		request.Header.Set("Accept", "application/json")
		request.Header.Set("User-Agent", a.userAgent)
		var known reply
		if method == http.MethodGet {
			known = s.cache.get(target)
		} else {
			request.Header.Set("Content-Type", "application/json")
		}
		if tag := known.header.Get("ETag"); tag != "" {
			request.Header.Set("If-None-Match", tag)
		}

		code, r, failed := a.roundTrip(request)
		switch {
		case failed != nil:
			return reply{}, failed
		case code == http.StatusNotModified && known.header != nil:
			return known, nil
		case code/100 == 2:
			if method == http.MethodGet {
				s.cache.put(target, r)
			}
			return r, nil
		case code/100 != 3:
			return reply{}, classify(code, r.header, explanation(r.body, s.token), time.Now())
		}
		next, err := request.URL.Parse(r.header.Get("Location"))
		if err != nil {
			return reply{}, failure(Temporary, "it redirects to an address that is not valid")
		}
		if next.Scheme != request.URL.Scheme || !strings.EqualFold(next.Host, request.URL.Host) {
			return reply{}, failure(Denied, "it redirects to %s://%s; if that is the forge, give it with --forge-url", next.Scheme, next.Host)
		}
		target = next.String()
	}
	return reply{}, failure(Temporary, "it redirects too often")
}

func (a *api) roundTrip(request *http.Request) (int, reply, *Error) {
	if a.mayWrite != nil && request.Method != http.MethodGet {
		if err := a.mayWrite(request.Context()); err != nil {
			return 0, reply{}, unanswered(err)
		}
	}
	response, err := a.transport.RoundTrip(request)
	if err != nil {
		return 0, reply{}, unanswered(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil {
		return 0, reply{}, unanswered(err)
	}
	if len(body) > maxReply {
		return 0, reply{}, failure(Refused, "the answer is larger than %d MiB", maxReply>>20)
	}
	return response.StatusCode, reply{header: response.Header, body: body}, nil
}

func unanswered(err error) *Error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return failure(Denied, "%v; for a private CA, give its certificate with --git-ca-file", err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return failure(Temporary, "timed out")
	}
	return failure(Temporary, "%v", err)
}

// user is the author of a comment. Its ID counts, since a name can pass to someone else.
type user struct {
	ID int64 `json:"id"`
	// Login is the name on GitHub and Gitea, and Username the one on GitLab.
	Login    string `json:"login"`
	Username string `json:"username"`
}

// self returns the token's user. It asks once for each token.
func (a *api) self(ctx context.Context, ask func(context.Context) (user, error)) (user, error) {
	s, err := a.current()
	if err != nil {
		return user{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.user.ID == 0 {
		u, err := ask(ctx)
		if err != nil {
			return user{}, err
		}
		if u.ID == 0 {
			return user{}, failure(Denied, "%s does not say whose the token is; check --forge and --forge-url", a.root)
		}
		s.user = u
	}
	return s.user, nil
}

func (a *api) askUser(ctx context.Context) (u user, err error) {
	err = a.call(ctx, http.MethodGet, a.root+"/user", nil, &u)
	return u, err
}

func withQuery(target string, query url.Values) string {
	if len(query) == 0 {
		return target
	}
	return target + "?" + query.Encode()
}

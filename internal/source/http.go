package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/osgitops/osgitops/internal/textfile"
	"github.com/osgitops/osgitops/internal/trust"
)

// httpRemote reaches a repository through go-git's HTTP client. It reads the token at every connection, so that it can be rotated.
type httpRemote struct {
	endpoint                  transport.Endpoint
	user, password, tokenFile string
	transport                 *http.Transport
}

// allowMultiAck has go-git accept multi_ack, without which Azure DevOps refuses a fetch. The library has only this global setting
// for it. Its support is enough for a request that, like ours, names all its commits at once.
var allowMultiAck = sync.OnceFunc(func() {
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
})

func newHTTPRemote(o Options, u *url.URL, user *url.Userinfo) (*httpRemote, error) {
	allowMultiAck()
	endpoint, err := transport.NewEndpoint(u.String())
	if err != nil {
		return nil, err
	}
	endpoint.Path = strings.TrimSuffix(u.EscapedPath(), "/")
	r := &httpRemote{endpoint: *endpoint, user: cmp.Or(o.Username, user.Username()), tokenFile: o.TokenFile}
	r.password, _ = user.Password()
	if u.Scheme == "http" && (user != nil || o.TokenFile != "") && !trust.IsLoopback(u.Hostname()) {
		return nil, fmt.Errorf("%s: credentials are not sent without TLS; use https://", u)
	}
	config, err := trust.GitTLS(o.CAFile)
	if err != nil {
		return nil, err
	}
	r.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config,
		TLSHandshakeTimeout: o.Timeout, IdleConnTimeout: time.Minute,
	}
	return r, nil
}

// sameServer follows a renamed repository, and takes the token nowhere else.
func sameServer(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if from := via[0].URL; next.URL.Host != from.Host || next.URL.Scheme != from.Scheme {
		return fmt.Errorf("it redirects to %s://%s; check the credentials, or give the new address", next.URL.Scheme, next.URL.Host)
	}
	if len(via) > maxRedirects {
		return errors.New("it redirects too often")
	}
	return nil
}

func (r *httpRemote) open(_ context.Context, s *session) error {
	password := r.password
	if r.tokenFile != "" {
		data, err := textfile.ReadKeys(r.tokenFile)
		if err != nil {
			return fmt.Errorf("reading the Git token: %w", err)
		}
		password = strings.TrimSpace(string(data))
		if password == "" {
			return fmt.Errorf("the Git token file %s is empty", r.tokenFile)
		}
	}
	var auth transport.AuthMethod
	if r.user != "" || password != "" {
		user := cmp.Or(r.user, "git")
		auth = &githttp.BasicAuth{Username: user, Password: password}
		// A user name that comes alone is a token.
		s.secrets = []string{base64.StdEncoding.EncodeToString([]byte(user + ":" + password)), cmp.Or(password, user)}
	}
	client := &http.Client{Transport: checkedTransport{r.transport, s}, CheckRedirect: sameServer}
	endpoint := r.endpoint // go-git changes it to follow a redirect
	return s.connect(githttp.NewClient(client), &endpoint, auth)
}

// checkedTransport sits under go-git's client. It adds the idle timer, a limit on replies, and errors that say what to do.
type checkedTransport struct {
	next    http.RoundTripper
	session *session
}

func (t checkedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "git/osgitops") // some servers speak Git only to such a name
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body := response.Body
	context.AfterFunc(request.Context(), func() { _ = body.Close() })
	response.Body = io.NopCloser(t.session.watch(body))
	if response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		return response, nil
	}
	if err := checkResponse(response, "application/x-"+t.session.service+"-"); err != nil {
		return nil, err
	}
	if request.Method == http.MethodPost && t.session.service == fetchService {
		return response, nil
	}
	// Any reply but a pack is read to its end. That frees the connection for the next request, and lets a push's hooks finish.
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(reply))
	return response, nil
}

// explainTransport takes off what go-git and net/http wrap around an error, and adds advice about certificates.
func explainTransport(err error) error {
	if wrapped, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = wrapped.Err
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; for a private CA, give its certificate with --git-ca-file", err)
	}
	return err
}

func checkResponse(response *http.Response, replyType string) error {
	contentType := response.Header.Get("Content-Type")
	if response.StatusCode == http.StatusOK {
		if !strings.HasPrefix(contentType, replyType) {
			return fmt.Errorf("it answers with %q, not as a smart Git server; check the URL, the credentials and any proxy", contentType)
		}
		return nil
	}
	text := "HTTP " + response.Status
	if strings.HasPrefix(contentType, "text/plain") {
		var message messageBuffer
		_, _ = io.CopyN(&message, response.Body, 1<<20)
		if body := strings.TrimSpace(message.String()); body != "" {
			text += " (" + body + ")"
		}
	}
	switch response.StatusCode {
	case http.StatusUnauthorized:
		text += "; the token is missing, wrong or expired"
	case http.StatusForbidden:
		text += "; the token lacks access, or is read-only"
	case http.StatusNotFound:
		text += "; there is no such repository, or the token cannot see it"
	}
	return errors.New(text)
}

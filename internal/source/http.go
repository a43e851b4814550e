package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"
)

type httpRemote struct {
	base                      string
	user, password, tokenFile string
	client                    *http.Client
}

func newHTTPRemote(o Options, u *url.URL, user *url.Userinfo) (*httpRemote, error) {
	r := &httpRemote{base: strings.TrimSuffix(u.String(), "/"), user: cmp.Or(o.Username, user.Username()), tokenFile: o.TokenFile}
	r.password, _ = user.Password()
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && (user != nil || o.TokenFile != "") && !address.IsLoopback() && u.Hostname() != "localhost" {
		return nil, fmt.Errorf("%s: credentials are not sent without TLS; use https://", u)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the Git CA file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the Git CA file %s holds no PEM certificate", o.CAFile)
		}
	}
	r.client = &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config,
			TLSHandshakeTimeout: o.Timeout, IdleConnTimeout: time.Minute,
		},
		CheckRedirect: sameServer,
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

// credentials returns the Authorization header, and the texts that no error may show.
func (r *httpRemote) credentials() (header string, secrets []string, err error) {
	user, password := r.user, r.password
	if r.tokenFile != "" {
		data, err := os.ReadFile(r.tokenFile)
		if err != nil {
			return "", nil, fmt.Errorf("reading the Git token: %w", err)
		}
		if password = strings.TrimSpace(string(data)); password == "" {
			return "", nil, fmt.Errorf("the Git token file %s is empty", r.tokenFile)
		}
	}
	if user == "" && password == "" {
		return "", nil, nil
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(cmp.Or(user, "git") + ":" + password))
	// A user name that comes alone is a token.
	return "Basic " + encoded, []string{encoded, cmp.Or(password, user)}, nil
}

func (r *httpRemote) open(ctx context.Context, service string) (session, error) {
	authorization, secrets, err := r.credentials()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	base := r.base
	call := func(method, path, replyType string, body []byte) (io.Reader, error) {
		request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("User-Agent", "git/osgitops") // some servers speak Git only to such a name
		if authorization != "" {
			request.Header.Set("Authorization", authorization)
		}
		if body != nil {
			request.Header.Set("Content-Type", "application/x-"+service+"-request")
			request.Header.Set("Accept", replyType)
		}
		response, err := r.client.Do(request)
		if err != nil {
			return nil, explainTransport(err)
		}
		context.AfterFunc(ctx, func() { _ = response.Body.Close() })
		if err := checkResponse(response, replyType); err != nil {
			return nil, err
		}
		if body != nil {
			return response.Body, nil
		}
		moved := *response.Request.URL
		moved.RawQuery = ""
		base = strings.TrimSuffix(moved.String(), "/info/refs")
		// Reading the list to its end frees the connection for the next request.
		list, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
		return bytes.NewReader(list), err
	}
	greeting, err := call(http.MethodGet, "/info/refs?service="+service, "application/x-"+service+"-advertisement", nil)
	if err != nil {
		cancel()
		return nil, errors.New(oneLine(redact(err.Error(), secrets)))
	}
	return startSession(wire{
		greeting: greeting, hangUp: cancel, said: &transcript{}, secrets: secrets,
		exchange: func(request []byte) (io.Reader, error) {
			return call(http.MethodPost, "/"+service, "application/x-"+service+"-result", request)
		},
	})
}

func explainTransport(err error) error {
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
		var said transcript
		_, _ = io.CopyN(&said, response.Body, 1<<20)
		if body := strings.TrimSpace(said.String()); body != "" {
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

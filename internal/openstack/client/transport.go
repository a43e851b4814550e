package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"golang.org/x/net/http/httpproxy"
)

const (
	connectTimeout = 6 * time.Second
	maxReplySize   = 256 << 20
	maxFaultSize   = 1 << 20
	maxRedirects   = 5
)

type tlsSettings struct {
	insecure      bool
	ca, cert, key []byte
}

func (s tlsSettings) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: s.insecure} //nolint:gosec // The operator's choice.
	if s.ca != nil {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(s.ca) {
			return nil, errors.New("the cacert file has no certificate in PEM format")
		}
	}
	if s.cert != nil {
		if s.key == nil {
			s.key = s.cert
		}
		pair, err := tls.X509KeyPair(s.cert, s.key)
		if err != nil {
			return nil, fmt.Errorf("cert and key are not a certificate and its unencrypted key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// newHTTPClient speaks HTTP/1.1 alone, where net/http sends a write again only if no byte of it had left.
func newHTTPClient(s tlsSettings, opts Options) (*http.Client, error) {
	config, err := s.config()
	if err != nil {
		return nil, err
	}
	getenv := trimmedEnv(opts.Getenv)
	env := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToUpper(name))) }
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(env("http_proxy"), env("all_proxy")),
		HTTPSProxy: cmp.Or(env("https_proxy"), env("all_proxy")),
		NoProxy:    env("no_proxy"),
	}).ProxyFunc()
	return &http.Client{CheckRedirect: followRedirect, Transport: &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   connectTimeout,
		ExpectContinueTimeout: time.Second,
		MaxIdleConnsPerHost:   opts.MaxConcurrency * len(Services()),
		IdleConnTimeout:       5 * time.Minute,
	}}, nil
}

// followRedirect keeps the token on its host. Only reads follow: net/http would repeat a write, or turn it into
// a GET whose 200 passes for success.
func followRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if first.Method != http.MethodGet || len(via) > maxRedirects || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// exchange is one request on the wire.
type exchange struct {
	service      Service
	method, url  string
	microversion string
	headers      map[string]string
	body         io.Reader
	upload       *io.PipeReader // in place of body
	timeout      time.Duration
}

// reply is what came of an exchange: a whole response, or err.
type reply struct {
	status int
	header http.Header
	body   []byte
	took   time.Duration

	err       error
	connected bool // if not, the service has seen nothing
	timedOut  bool
}

func (c *Client) send(ctx context.Context, client *http.Client, x exchange) reply {
	late := fmt.Errorf("no answer within %s", x.timeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.AfterFunc(x.timeout, func() { cancel(late) })
	defer limit.Stop()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	x.headers["User-Agent"] = c.opts.UserAgent
	if x.upload != nil {
		// A refusal then comes before the data, and not as a broken pipe in the middle of it.
		x.headers["Expect"] = "100-continue"
		x.body = &progress{x.upload, func() { limit.Reset(x.timeout) }}
		context.AfterFunc(ctx, func() { _ = x.upload.Close() })
	}
	service := gophercloud.ServiceClient{
		ProviderClient: &gophercloud.ProviderClient{HTTPClient: *client},
		Type:           string(x.service),
		Microversion:   x.microversion,
	}
	start := time.Now()
	resp, err := service.Request(ctx, x.method, x.url, &gophercloud.RequestOpts{
		RawBody: x.body, MoreHeaders: x.headers, KeepResponseBody: true, OkCodes: everyStatus(),
	})
	r := reply{err: err}
	if err == nil {
		r.status, r.header = resp.StatusCode, resp.Header
		if r.status < http.StatusBadRequest {
			r.body, r.err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxReplySize))
		} else {
			r.body, _ = io.ReadAll(io.LimitReader(resp.Body, maxFaultSize)) // The status stands without it.
		}
		_ = resp.Body.Close()
	}
	r.took, r.connected = time.Since(start), connected.Load()
	if wrapped, ok := errors.AsType[*url.Error](r.err); ok {
		r.err, r.timedOut = wrapped.Err, wrapped.Timeout()
	}
	if r.err != nil && errors.Is(context.Cause(ctx), late) {
		r.err, r.timedOut = late, true
	}
	if c.opts.Observe != nil {
		c.opts.Observe(x.service, x.method, r.status, r.took)
	}
	return r
}

// everyStatus keeps gophercloud from reading the body of a refusal itself, which it does with no limit.
func everyStatus() []int {
	all := make([]int, 400)
	for i := range all {
		all[i] = http.StatusOK + i
	}
	return all
}

// progress reports each read of an upload.
type progress struct {
	io.Reader
	moved func()
}

func (p *progress) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	if n > 0 {
		p.moved()
	}
	return n, err
}

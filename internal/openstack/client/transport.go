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
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"golang.org/x/net/http/httpproxy"
)

const (
	connectTimeout = 6 * time.Second
	maxReplySize   = 256 << 20
	maxFaultSize   = 1 << 20
	maxRedirects   = 5
)

// idleTimeout is how long an unused connection stays open. Under eventlet, each one holds one of the 100 threads of a Neutron
// worker, and a worker with none left answers nobody. Apache hangs up after 5 seconds, which could cut a write as it starts.
const idleTimeout = 4 * time.Second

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

// newTransport speaks HTTP/1.1 alone, where net/http sends a write again only if no byte of it had left.
func newTransport(s tlsSettings, opts Options) (*http.Transport, error) {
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
	return &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:           dialUnder(opts.Lease, (&net.Dialer{Timeout: connectTimeout}).DialContext),
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   connectTimeout,
		ExpectContinueTimeout: time.Second,
		MaxIdleConnsPerHost:   opts.MaxConcurrency * len(Services()),
		IdleConnTimeout:       idleTimeout,
	}, nil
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
	token        string
	microversion string
	headers      map[string]string
	body         io.Reader
	upload       *io.PipeReader           // in place of body
	auth         *gophercloud.AuthOptions // makes it a login at the Keystone of url
	timeout      time.Duration
}

// do makes the request through gophercloud, which knows each service's headers and each form of login.
func (x exchange) do(ctx context.Context, client http.Client, userAgent string) error {
	service := &gophercloud.ServiceClient{
		ProviderClient: &gophercloud.ProviderClient{HTTPClient: client, TokenID: x.token},
		Endpoint:       x.url,
		Type:           string(x.service),
		Microversion:   x.microversion,
		MoreHeaders:    map[string]string{"User-Agent": userAgent},
	}
	switch {
	case x.auth != nil && x.method == http.MethodGet:
		return tokens.Get(ctx, service, x.token).Err
	case x.auth != nil:
		return tokens.Create(ctx, service, x.auth).Err
	}
	_, err := service.Request(ctx, x.method, x.url, &gophercloud.RequestOpts{RawBody: x.body, MoreHeaders: x.headers}) //nolint:bodyclose // Gophercloud closes it.
	return err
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

func (c *Client) send(ctx context.Context, transport *http.Transport, x exchange) reply {
	late := fmt.Errorf("no answer within %s", x.timeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := time.AfterFunc(x.timeout, func() { cancel(late) })
	defer limit.Stop()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	if x.upload != nil {
		// A refusal then comes before the data, and not as a broken pipe in the middle of it.
		x.headers["Expect"] = "100-continue"
		x.body = io.TeeReader(x.upload, progress(func() { limit.Reset(x.timeout) }))
		context.AfterFunc(ctx, func() { _ = x.upload.Close() })
	}
	start := time.Now()
	recorded := &recorder{next: transport, lease: c.opts.Lease}
	err := x.do(ctx, http.Client{Transport: recorded, CheckRedirect: followRedirect}, c.opts.UserAgent)
	r := recorded.reply
	if failed, ok := errors.AsType[*url.Error](err); ok {
		r = reply{err: failed.Err, timedOut: failed.Timeout()}
	} else if r.status == 0 {
		r.err = err
	}
	r.took, r.connected = time.Since(start), connected.Load()
	if r.err != nil && errors.Is(context.Cause(ctx), late) {
		r.err, r.timedOut = late, true
	}
	if c.opts.Observe != nil {
		c.opts.Observe(x.service, x.method, r.status, r.took)
	}
	return r
}

// recorder takes the response before gophercloud does. Gophercloud would read it with no limit on its size, quote it in
// errors, secrets and all, and refuse every success that is not on its list for the method.
type recorder struct {
	next  http.RoundTripper
	lease Lease
	reply reply
}

func (t *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := checkLease(t.lease, request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	r := reply{status: response.StatusCode, header: response.Header}
	if r.status < http.StatusBadRequest {
		r.body, r.err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplySize))
	} else {
		r.body, _ = io.ReadAll(io.LimitReader(response.Body, maxFaultSize)) // The status stands without it.
	}
	_ = response.Body.Close()
	response.Body = http.NoBody
	t.reply = r
	return response, nil
}

// progress is a writer that only reports that data has moved.
type progress func()

func (moved progress) Write(data []byte) (int, error) {
	moved()
	return len(data), nil
}

package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
)

const maxRedirects = 10

var errRedirect = errors.New("a redirect is not followed")

func (s Source) get(ctx context.Context) (io.ReadCloser, error) {
	if err := s.URL.Check(); err != nil {
		return nil, s.unusable(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(s.URL), nil)
	if err != nil {
		return nil, s.unusable(withoutURL(err))
	}
	client := http.Client{CheckRedirect: s.checkRedirect, Transport: &http.Transport{
		Proxy:               checkedProxy,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second, Control: checkDial}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		DisableKeepAlives:   true,
		DisableCompression:  true, // the hash is of the bytes that are served
	}}
	reply, err := client.Do(request)
	switch {
	case errors.Is(err, errRefused), errors.Is(err, errRedirect):
		return nil, s.unusable(withoutURL(err))
	case err != nil:
		return nil, s.interrupted(withoutURL(err))
	case reply.StatusCode == http.StatusOK:
		return reply.Body, nil
	}
	_ = reply.Body.Close()
	code := reply.StatusCode
	err = fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	if code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
		return nil, s.interrupted(err)
	}
	return nil, s.unusable(err)
}

// withoutURL takes off what net/http quotes of the URLs that it tried.
func withoutURL(err error) error {
	if quoted, ok := errors.AsType[*url.Error](err); ok {
		err = quoted.Err
	}
	if strings.Contains(err.Error(), "Location header") {
		return errors.New("it redirects to something that is not a URL")
	}
	return err
}

func (s Source) checkRedirect(next *http.Request, before []*http.Request) error {
	next.Header.Del("Referer") // it would hand the query to the next host
	err := URL(next.URL.String()).Check()
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errRedirect, err)
	case len(before) > maxRedirects:
		return fmt.Errorf("%w: there have been %d already", errRedirect, maxRedirects)
	case before[0].URL.Scheme == "https" && next.URL.Scheme != "https" && s.Algorithm == "":
		return fmt.Errorf("%w: it leads from HTTPS to HTTP; give the file's hash to allow that", errRedirect)
	}
	return nil
}

// checkDial sees each address after name resolution, just before the connection.
func checkDial(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return checkAddress(target.Addr())
}

// checkedProxy resolves the names that a proxy would connect to, since checkDial then sees only the proxy.
// A name that does not resolve here is left to the proxy.
func checkedProxy(request *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(request)
	if proxy == nil {
		return nil, err
	}
	ips, _ := net.DefaultResolver.LookupNetIP(request.Context(), "ip", request.URL.Hostname())
	for _, ip := range ips {
		if err := checkAddress(ip); err != nil {
			return nil, err
		}
	}
	return proxy, nil
}

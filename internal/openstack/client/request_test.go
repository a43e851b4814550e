package client

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

func TestOnlyWhatIsSafeIsRepeated(t *testing.T) {
	for name, tc := range map[string]struct {
		method  string
		handler http.HandlerFunc
		sent    int
		class   resource.Class
	}{
		"a POST that gets 500":          {"POST", answer(500, ""), 1, resource.Uncertain},
		"a POST that gets 503":          {"POST", answer(503, "", "Retry-After", "0"), 1, resource.Uncertain},
		"a POST that gets 501":          {"POST", answer(501, ""), 1, resource.Terminal},
		"a POST whose reply is lost":    {"POST", hangUp, 1, resource.Uncertain},
		"a POST answered with a page":   {"POST", answer(200, "<html>Welcome</html>"), 1, resource.Uncertain},
		"a POST answered with {}":       {"POST", answer(201, "{ }"), 1, resource.Uncertain},
		"a POST answered with nothing":  {"POST", answer(201, ""), 1, resource.Uncertain},
		"a POST that is redirected":     {"POST", answer(307, "", "Location", "/elsewhere"), 1, resource.Terminal},
		"a POST that gets 429":          {"POST", answer(429, ""), maxThrottled, resource.Transient},
		"a POST told to wait an hour":   {"POST", answer(429, "", "Retry-After", "3600"), 1, resource.Transient},
		"a PATCH that gets 502":         {"PATCH", answer(502, ""), 1, resource.Uncertain},
		"a PUT that gets 504":           {"PUT", answer(504, ""), maxAttempts, resource.Uncertain},
		"a PUT refused the second time": {"PUT", inTurn(hangUp, answer(400, "")), 2, resource.Uncertain},
		"a DELETE that gets 500":        {"DELETE", answer(500, ""), maxAttempts, resource.Uncertain},
		"a DELETE that is redirected":   {"DELETE", answer(302, "", "Location", "/login"), 1, resource.Terminal},
		"a GET that gets 500":           {"GET", answer(500, ""), maxAttempts, resource.Transient},
		"a GET that gets 400":           {"GET", answer(400, ""), 1, resource.Terminal},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, tc.handler)
			var out map[string]any
			// The login leaves a connection open, which is when net/http is most willing to send again.
			err := f.loggedIn().Do(t.Context(), networks(tc.method), &out)
			require.Error(t, err)
			assert.Equal(t, tc.class, resource.ClassOf(err), err)
			assert.Len(t, f.seen(), tc.sent)
		})
	}
}

func TestARepeatedCallCarriesItsWholeBodyWithItsZeros(t *testing.T) {
	f := newFake(t, inTurn(answer(429, ""), func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	var codes []int
	c := f.loggedIn(func(o *Options) {
		o.Observe = func(_ Service, _ string, code int, _ time.Duration) { codes = append(codes, code) }
	})
	req, out := networks("POST"), map[string]int{}
	req.Body = map[string]int{"port_range_min": 0}
	require.NoError(t, c.Do(t.Context(), req, &out))
	assert.Equal(t, req.Body, out)
	assert.Equal(t, []int{201, 429, 200}, codes)
}

func TestADeleteWhoseReplyWasLostEndsAsNotFound(t *testing.T) {
	f := newFake(t, inTurn(hangUp, answer(404, `{"NeutronError":{"type":"NetworkNotFound","message":"gone"}}`)))
	assert.True(t, IsNotFound(f.loggedIn().Do(t.Context(), networks("DELETE"), nil)))
}

func TestAWriteWithNoResultTakesTheServicesProseButNotAProxysPage(t *testing.T) {
	c := newFake(t, inTurn(answer(202, "202 Accepted", "X-Openstack-Request-Id", "req-1"), answer(200, "<html>"))).loggedIn()
	require.NoError(t, c.Do(t.Context(), networks("POST"), nil))
	assert.Equal(t, resource.Uncertain, resource.ClassOf(c.Do(t.Context(), networks("POST"), nil)))
}

func TestAPostThatCouldNotConnectIsRepeatedAndThenTransient(t *testing.T) {
	closed := httptest.NewServer(nil)
	f := newFake(t, ok)
	closed.Close()
	f.write(password, "network_endpoint_override: "+closed.URL)
	tries := 0
	c := f.loggedIn(func(o *Options) { o.Observe = func(Service, string, int, time.Duration) { tries++ } })
	assert.Equal(t, resource.Transient, resource.ClassOf(c.Do(t.Context(), networks("POST"), nil)))
	assert.Equal(t, 1+maxAttempts, tries)
}

func TestEveryCallHasATimeLimit(t *testing.T) {
	f := newFake(t, hang)
	c := f.loggedIn()
	c.opts.Timeout = 200 * time.Millisecond
	err := c.Do(t.Context(), networks("POST"), nil)
	require.EqualError(t, err, "Neutron did not answer POST networks: no answer within 200ms")
	assert.Equal(t, resource.Uncertain, resource.ClassOf(err))
	assert.Equal(t, resource.Transient, resource.ClassOf(c.Do(t.Context(), networks("GET"), nil)))
}

func TestAnInterruptedWriteIsUncertain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := newFake(t, func(w http.ResponseWriter, r *http.Request) { cancel(); hang(w, r) })
	err := f.loggedIn().Do(ctx, networks("POST"), nil)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, resource.Uncertain, resource.ClassOf(err))
}

func TestAPathWithAnEmptyIDIsNotSent(t *testing.T) {
	f := newFake(t, ok)
	for _, path := range []string{"", "ports/", "routers//add_router_interface", "ports/.."} {
		require.ErrorContains(t, f.client().Do(t.Context(), Request{Service: Network, Method: "DELETE", Path: path}, nil), "part of its path is missing")
	}
	assert.Empty(t, f.seen())
}

func TestRedirectsAreFollowedOnlyOnTheSameHost(t *testing.T) {
	other := newFake(t, ok)
	c := newFake(t, inTurn(answer(302, "", "Location", "/moved"), ok, answer(302, "", "Location", other.URL+"/x"))).loggedIn()
	require.NoError(t, c.Do(t.Context(), networks("GET"), nil))
	require.ErrorContains(t, c.Do(t.Context(), networks("GET"), nil), "a redirect to "+other.URL)
	assert.Empty(t, other.seen())
}

func TestRetryAfterIsSecondsOrADateOnTheServersClock(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "NaN": 0, "2": 2 * time.Second, "1e99": 24 * time.Hour, "Mon, 01 Jan 2001 00:00:05 GMT": 5 * time.Second,
	} {
		assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}, "Date": {"Mon, 01 Jan 2001 00:00:00 GMT"}}), value)
	}
}

func uploadOf(open func() io.Reader) Request {
	return Request{Service: Image, Method: "PUT", Path: "images/1/file", Stream: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(open()), nil
	}}
}

func TestAnUploadIsRepeatedWholeWhenTheTokenExpires(t *testing.T) {
	const size = 4 << 20
	var got atomic.Int64
	f := newFake(t, inTurn(
		func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusUnauthorized)
		},
		func(w http.ResponseWriter, r *http.Request) {
			n, _ := io.Copy(io.Discard, r.Body)
			got.Store(n)
			w.WriteHeader(http.StatusNoContent)
		}))
	c := f.loggedIn()
	f.expireToken()
	require.NoError(t, c.Do(t.Context(), uploadOf(func() io.Reader { return strings.NewReader(strings.Repeat("x", size)) }), nil))
	assert.EqualValues(t, size, got.Load())
	assert.Equal(t, 3, f.loginCount(), "one at first, one for a 401 before the data, one for a 401 after it")
}

func TestAnUploadWhoseSourceFailsIsAbortedWithThatError(t *testing.T) {
	outcome := make(chan error, 1)
	f := newFake(t, func(_ http.ResponseWriter, r *http.Request) { _, err := io.Copy(io.Discard, r.Body); outcome <- err })
	mismatch := errors.New("the checksum does not match")
	err := f.loggedIn().Do(t.Context(), uploadOf(func() io.Reader { return io.MultiReader(strings.NewReader("data"), iotest.ErrReader(mismatch)) }), nil)
	require.ErrorIs(t, err, mismatch)
	require.Error(t, <-outcome, "the service must not see a complete upload")
}

// trickle gives a byte at each tick.
type trickle struct{ ticks <-chan time.Time }

func (s trickle) Read([]byte) (int, error) {
	if _, open := <-s.ticks; !open {
		return 0, io.EOF
	}
	return 1, nil
}

func TestAnUploadIsLimitedByStallsAndNotByItsLength(t *testing.T) {
	t.Parallel()
	c := newFake(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }).loggedIn()
	c.opts.Timeout = 500 * time.Millisecond
	require.NoError(t, c.Do(t.Context(), uploadOf(func() io.Reader { return io.LimitReader(trickle{time.Tick(20 * time.Millisecond)}, 40) }), nil))

	never := make(chan time.Time)
	defer close(never)
	c.opts.Timeout = 50 * time.Millisecond
	require.ErrorContains(t, c.Do(t.Context(), uploadOf(func() io.Reader { return trickle{never} }), nil), "no answer within")
}

func TestNoConnectionStaysOpenBetweenPasses(t *testing.T) {
	t.Parallel()
	var opened, closed atomic.Int32
	f := unstartedFake(t, answer(200, `{"networks": []}`))
	f.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
		if state == http.StateClosed {
			closed.Add(1)
		}
	}
	f.Start()
	f.write(password, "")

	require.NoError(t, f.client().Do(t.Context(), Request{Service: Network, Method: http.MethodGet, Path: "networks"}, nil))

	require.Positive(t, opened.Load())
	require.Eventually(t, func() bool { return closed.Load() == opened.Load() }, time.Minute, 100*time.Millisecond)
}

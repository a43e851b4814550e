package client

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const password = "hunter2-S3cret"

// fake is a Keystone, with one handler behind it for all other services.
type fake struct {
	*httptest.Server
	t    *testing.T
	file string

	mu       sync.Mutex
	password string
	project  string
	catalog  string // JSON, with URL for the server's address
	token    string // the only one that is valid
	logins   []string
	calls    []string
}

// catalogOf takes "type url" or "type url region interface".
func catalogOf(services ...string) string {
	var entries []string
	for _, s := range services {
		f := strings.Fields(s + " RegionOne public")
		entries = append(entries, fmt.Sprintf(`{"type":%q,"endpoints":[{"url":%q,"region_id":%q,"interface":%q}]}`, f[0], f[1], f[2], f[3]))
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func unstartedFake(t *testing.T, handler http.HandlerFunc) *fake {
	t.Helper()
	f := &fake{t: t, password: password, project: "p1", file: filepath.Join(t.TempDir(), "clouds.yaml"), catalog: catalogOf(
		"compute URL/nova/v2.1", "network URL/neutron", "volumev3 URL/cinder/v3/p1", "image URL/glance", "load-balancer URL/octavia")}
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v3/auth/tokens" {
			f.keystone(w, r)
			return
		}
		f.mu.Lock()
		f.calls = append(f.calls, r.Method+" "+r.URL.RequestURI())
		valid := r.Header.Get("X-Auth-Token") == f.token
		f.mu.Unlock()
		if !valid {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler(w, r)
	}))
	t.Cleanup(f.Close)
	return f
}

func newFake(t *testing.T, handler http.HandlerFunc) *fake {
	t.Helper()
	f := unstartedFake(t, handler)
	f.Start()
	f.write(password, "")
	return f
}

func (f *fake) keystone(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.logins = append(f.logins, string(body))
	if quoted, _ := json.Marshal(f.password); !strings.Contains(string(body), string(quoted)) {
		answer(401, `{"error":{"code":401,"title":"Unauthorized","message":"The request you have made requires authentication."}}`)(w, r)
		return
	}
	f.token = fmt.Sprint("gAAAA-token-", len(f.logins))
	w.Header().Set("X-Subject-Token", f.token)
	answer(201, fmt.Sprintf(`{"token":{"issued_at":"2001-01-01T00:00:00.000000Z","expires_at":"2001-01-01T01:00:00.000000Z",
		"project":{"id":%q,"name":"name-of-%[1]s"},"user":{"id":"u1"},"roles":[{"name":"member"}],"catalog":%s}}`,
		f.project, strings.ReplaceAll(f.catalog, "URL", f.URL)))(w, r)
}

func (f *fake) write(password, more string) {
	f.t.Helper()
	text := fmt.Sprintf("clouds:\n  test:\n    auth: {auth_url: %q, username: u, password: %q, project_name: p}\n    %s\n", f.URL, password, more)
	require.NoError(f.t, os.WriteFile(f.file, []byte(text), 0o600))
}

func (f *fake) client(change ...func(*Options)) *Client {
	f.t.Helper()
	opts := Options{File: f.file, Getenv: env(), RetryDelay: time.Microsecond}
	for _, apply := range change {
		apply(&opts)
	}
	c, err := New(opts)
	require.NoError(f.t, err)
	return c
}

// loggedIn returns a client whose pass has begun.
func (f *fake) loggedIn(change ...func(*Options)) *Client {
	f.t.Helper()
	c := f.client(change...)
	_, err := c.Login(f.t.Context())
	require.NoError(f.t, err)
	return c
}

func (f *fake) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	apply()
}

func (f *fake) expireToken() { f.change(func() { f.token = "none" }) }

func (f *fake) seen() (calls []string) {
	f.change(func() { calls = append(calls, f.calls...) })
	return calls
}

func (f *fake) loginCount() (n int) {
	f.change(func() { n = len(f.logins) })
	return n
}

func env(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// inTurn uses each handler once, and the last from then on.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		next := handlers[0]
		if len(handlers) > 1 {
			handlers = handlers[1:]
		}
		mu.Unlock()
		next(w, r)
	}
}

func hangUp(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	panic(http.ErrAbortHandler)
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func ok(w http.ResponseWriter, r *http.Request) { answer(200, `{"networks":[]}`)(w, r) }

func networks(method string) Request {
	return Request{Service: Network, Method: method, Path: "networks"}
}

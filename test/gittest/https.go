package gittest

import (
	"encoding/pem"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// HTTPS is git http-backend behind TLS and a token.
type HTTPS struct {
	URL, CAFile, TokenFile string
	// ReadOnly has pushes answered with 403.
	ReadOnly atomic.Bool
}

// Handler is git http-backend, which serves the repository at /repo.git to anyone.
func (r *Repo) Handler() http.Handler {
	git, err := exec.LookPath("git")
	require.NoError(r.t, err)
	return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + filepath.Dir(r.Bare), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test",
	}}
}

// ServeHTTPS serves the repository until the test ends.
func (r *Repo) ServeHTTPS(token string) *HTTPS {
	backend := r.Handler()
	s := &HTTPS{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch _, password, _ := request.BasicAuth(); {
		case password != token:
			// It repeats the token, so that tests show that clients do not.
			http.Error(w, "bad token "+password, http.StatusUnauthorized)
		case s.ReadOnly.Load() && request.URL.Query().Get("service") == "git-receive-pack":
			http.Error(w, "no write access", http.StatusForbidden)
		default:
			backend.ServeHTTP(w, request)
		}
	}))
	r.t.Cleanup(server.Close)
	dir := r.t.TempDir()
	s.URL = server.URL + "/" + filepath.Base(r.Bare)
	s.CAFile = Write(r.t, filepath.Join(dir, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.TokenFile = Write(r.t, filepath.Join(dir, "token"), token+"\n")
	return s
}

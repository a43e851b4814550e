package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

func together(n int, work func()) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(work)
	}
	wg.Wait()
}

func TestOneLoginServesAllPassesWhateverKeystonesClockSays(t *testing.T) {
	f := newFake(t, ok)
	c := f.loggedIn()
	session, err := c.Login(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Session{ProjectID: "p1", ProjectName: "name-of-p1", UserID: "u1", Region: "RegionOne", AuthURL: f.URL + "/v3"}, session)
	assert.Equal(t, 1, f.loginCount())
	assert.Empty(t, f.seen(), "no discovery")
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	f := newFake(t, ok)
	c := f.loggedIn()
	l := c.logins.current.Load()
	require.False(t, l.renewAt.IsZero())
	l.renewAt = time.Now()
	require.NoError(t, c.Do(t.Context(), networks("GET"), nil))
	assert.Equal(t, 2, f.loginCount())
}

func TestAnExpiredTokenCausesOneLoginForAllWorkers(t *testing.T) {
	f := newFake(t, ok)
	c := f.loggedIn()
	for expiries := 1; expiries <= 2*maxRelogins; expiries++ {
		f.expireToken()
		together(40, func() { assert.NoError(t, c.Do(t.Context(), networks("POST"), nil)) })
		assert.Equal(t, 1+expiries, f.loginCount())
	}
}

func TestAServiceThatRefusesEveryTokenFailsAlone(t *testing.T) {
	f := newFake(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/glance") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	c := f.loggedIn()
	together(30, func() {
		assert.ErrorContains(t, c.Do(t.Context(), Request{Service: Image, Path: "images"}, nil), "Glance refused it (401): Unauthorized; it refuses new tokens too")
		assert.NoError(t, c.Do(t.Context(), networks("GET"), nil))
	})
	assert.Equal(t, 1+maxRelogins, f.loginCount())
}

func TestARevokedPasswordIsTriedOnceAndARotatedOneIsPickedUp(t *testing.T) {
	f := newFake(t, ok)
	c := f.loggedIn()
	f.change(func() { f.password, f.token = "rotated", "none" })
	together(30, func() {
		err := c.Do(t.Context(), networks("POST"), nil)
		assert.ErrorContains(t, err, "check the user, the password")
		assert.Equal(t, resource.Terminal, resource.ClassOf(err))
	})
	assert.Equal(t, 2, f.loginCount())

	f.write("rotated", "")
	require.NoError(t, c.Do(t.Context(), networks("POST"), nil))
}

func TestLoginTriesARefusedPasswordAgain(t *testing.T) {
	f := newFake(t, ok)
	f.write("not-yet", "")
	c := f.client()
	_, err := c.Login(t.Context())
	require.ErrorContains(t, err, `cannot log in to `+f.URL+`/v3 with cloud "test" in `+f.file+": Keystone refused it (401)")
	f.change(func() { f.password = "not-yet" })
	_, err = c.Login(t.Context())
	require.NoError(t, err)
}

func TestALoginToAnotherProjectServesNoCallUntilTheNextPass(t *testing.T) {
	f := newFake(t, ok)
	c := f.loggedIn()
	f.change(func() { f.project, f.token = "p2", "none" })
	for range 2 {
		require.ErrorContains(t, c.Do(t.Context(), networks("POST"), nil), "from project name-of-p1 (p1), user u1, region RegionOne to project name-of-p2 (p2)")
	}
	assert.Len(t, f.seen(), 1, "only the call that found the token expired")
	session, err := c.Session(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "p1", session.ProjectID)

	session, err = c.Login(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "p2", session.ProjectID)
	require.NoError(t, c.Do(t.Context(), networks("POST"), nil))
}

func TestAListingDoesNotSpanTwoProjects(t *testing.T) {
	var f *fake
	var c *Client
	f = newFake(t, inTurn(func(w http.ResponseWriter, r *http.Request) {
		f.change(func() { f.project = "p2" })
		f.write(password, "project_domain_name: changed")
		session, err := c.Login(t.Context())
		assert.NoError(t, err)
		assert.Equal(t, "p2", session.ProjectID, "Login notices the changed file while the token is good")
		answer(200, firstPage)(w, r)
	}, ok))
	c = f.loggedIn()
	_, err := c.List(t.Context(), networks(""), "networks")
	require.ErrorContains(t, err, "changed during the pass")
}

func TestAFailedLoginSaysWhereAndWhatToDoButNeverTheSecret(t *testing.T) {
	const secret = `pa"ss<w0rd>&é`
	echo := func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.Copy(w, r.Body)
	}
	for want, handler := range map[string]http.HandlerFunc{
		"may repeat the secret":     echo,
		"its message is left out":   answer(500, "<p>pa&quot;ss&lt;w0rd&gt;</p>"),
		"the answer is not a token": answer(200, "<html>Dashboard</html>"),
		"a proxy answered":          answer(404, "<html>"),
		"Keystone did not answer":   hangUp,
		"connection refused":        nil,
	} {
		keystone := httptest.NewServer(handler)
		if handler == nil {
			keystone.Close()
		}
		c, err := New(Options{RetryDelay: time.Microsecond, Getenv: env("OS_AUTH_URL="+keystone.URL, "OS_USERNAME=u", "OS_PASSWORD="+secret)})
		require.NoError(t, err)
		err = c.Do(t.Context(), networks("POST"), nil)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "cannot log in to "+keystone.URL+"/v3 with the OS_* variables")
		require.ErrorContains(t, err, "check OS_AUTH_URL")
		assert.NotContains(t, err.Error(), "w0rd")
		assert.NotEqual(t, resource.Uncertain, resource.ClassOf(err), "the write was never sent")
		assert.Zero(t, Status(err))
		keystone.Close()
	}
}

package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	loginTimeout  = 20 * time.Second
	loginAttempts = 3
)

type tokenBody struct {
	IssuedAt      string `json:"issued_at"`
	ExpiresAt     string `json:"expires_at"`
	Project, User struct{ ID, Name string }
	Roles         []tokens.Role
	Catalog       []tokens.CatalogEntry
}

// authenticate gets a token. Asking twice does no harm, so no failure of it is Uncertain.
func (c *Client) authenticate(ctx context.Context, creds *credentials, client *http.Client) (*login, error) {
	// A cloud that cannot be reached at all gives one clear error, so tries with no reply are announced only once Keystone has answered.
	var unanswered []Retry
	announce := func(retry Retry) {
		if retry.Status == 0 {
			unanswered = append(unanswered, retry)
		} else {
			c.announce(retry)
		}
	}
	for attempt := 1; ; attempt++ {
		x, err := creds.tokenRequest()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", creds, err)
		}
		x.timeout = min(c.opts.Timeout, loginTimeout)
		r := c.send(ctx, client, x)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if r.status != 0 {
			for _, retry := range unanswered {
				c.announce(retry)
			}
			unanswered = nil
		}
		var body struct{ Token tokenBody }
		token := r.header.Get("X-Subject-Token")
		if r.succeeded() && json.Unmarshal(r.body, &body) == nil && token != "" {
			l, err := newLogin(creds, token, body.Token)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", creds, err)
			}
			l.http = client
			return l, nil
		}
		err = creds.loginError(r)
		retry := Retry{Service: Identity, Method: x.method, Path: "auth/tokens", Status: r.status, Try: attempt}
		if resource.ClassOf(err) == resource.Terminal || r.timedOut || attempt == loginAttempts || !c.pause(ctx, attempt, r, retry, announce) {
			return nil, err
		}
	}
}

func (c *credentials) tokenRequest() (exchange, error) {
	x := exchange{service: Identity, method: http.MethodPost, url: c.keystone.versioned + "auth/tokens"}
	auth := c.auth
	scope, err := auth.ToTokenV3ScopeMap()
	if err != nil {
		return x, err
	}
	if auth.TokenID != "" && scope == nil {
		// Trading it for another would lose the project that it has.
		x.method, x.headers = http.MethodGet, map[string]string{"X-Auth-Token": auth.TokenID, "X-Subject-Token": auth.TokenID}
		return x, nil
	}
	request, err := auth.ToTokenV3CreateMap(scope)
	if err != nil {
		return x, err
	}
	body, err := json.Marshal(request)
	x.body, x.headers = bytes.NewReader(body), map[string]string{"Content-Type": "application/json"}
	return x, err
}

func newLogin(creds *credentials, token string, body tokenBody) (*login, error) {
	if body.Project.ID == "" {
		return nil, fmt.Errorf("the login is to no project; set %s or %s", creds.spell("project_name"), creds.spell("project_id"))
	}
	endpoints, region, err := creds.endpoints(body.Catalog, body.Project.ID)
	if err != nil {
		return nil, err
	}
	l := &login{
		token: token, creds: creds, endpoints: endpoints,
		extensions: newLazy[map[string]bool](), versions: map[Service]*lazy[version]{},
		session: Session{
			ProjectID: body.Project.ID, ProjectName: body.Project.Name, UserID: body.User.ID,
			Region: region, AuthURL: strings.TrimSuffix(creds.keystone.versioned, "/"),
			Admin: slices.ContainsFunc(body.Roles, func(r tokens.Role) bool { return strings.EqualFold(r.Name, "admin") }),
		},
	}
	for _, s := range Services() {
		l.versions[s] = newLazy[version]()
	}
	// Both times are Keystone's, so a clock that is wrong here does not matter.
	issued, err1 := time.Parse(time.RFC3339, body.IssuedAt)
	expires, err2 := time.Parse(time.RFC3339, body.ExpiresAt)
	if life := expires.Sub(issued); err1 == nil && err2 == nil && life > 2*time.Minute {
		l.renewAt = time.Now().Add(life - time.Minute)
	}
	return l, nil
}

func (c *credentials) loginError(r reply) error {
	e := newError(Identity, http.MethodPost, "auth/tokens", r, nil)
	if r.connected && echoes(string(r.body)+e.Message, c.secret()) {
		e.Message, e.Type = "its message is left out, as it may repeat the secret", ""
	}
	if e.class == resource.Uncertain {
		e.class = resource.Transient
	}
	advice := "check " + c.spell("auth_url") + ", and that Keystone is up"
	switch {
	case r.succeeded():
		e.Message, e.class = "the answer is not a token", resource.Transient
	case r.status == http.StatusUnauthorized, r.status == http.StatusNotFound && e.own && c.auth.Password == "":
		advice = c.refusalAdvice()
	case r.err != nil && strings.Contains(r.err.Error(), "remote error: tls"):
		advice = "it may want a client certificate; check " + c.spell("cert") + " and " + c.spell("key")
	case r.err != nil && e.class == resource.Terminal:
		advice = "name the cloud's CA in " + c.spell("cacert") + ", and check " + c.spell("auth_url")
	}
	return &loginFailure{fmt.Sprintf("cannot log in to %s with %s: %v; %s", strings.TrimSuffix(c.keystone.versioned, "/"), c, e, advice), e.class}
}

func (c *credentials) refusalAdvice() string {
	switch secret := c.secret(); {
	case strings.HasPrefix(secret, "\ufeff"):
		return "the password or secret starts with a byte-order mark; save the file that it comes from as UTF-8 without one"
	case strings.HasPrefix(secret, "\xff\xfe"), strings.HasPrefix(secret, "\xfe\xff"):
		return "the password or secret starts with the byte-order mark of UTF-16; save the file that it comes from as UTF-8"
	case strings.HasSuffix(secret, "\r"):
		return "the password or secret ends in a carriage return; save the file that it comes from with LF line ends, not CRLF"
	case strings.HasSuffix(secret, "\n"):
		return "the password or secret ends in a line break; remove it"
	case c.auth.ApplicationCredentialSecret != "":
		return "check the application credential and its secret, and that it has not expired"
	case c.auth.TokenID != "":
		return "the token may have expired; get a new one, or use an application credential"
	}
	return "check the user, the password, the project and their domains"
}

// loginFailure is no *Error, so that callers do not take Keystone's status for that of their own call.
type loginFailure struct {
	message string
	class   resource.Class
}

func (e *loginFailure) Error() string         { return e.message }
func (e *loginFailure) Class() resource.Class { return e.class }

// echoes reports whether a message may repeat the secret, whole or cut short, however its punctuation was escaped.
func echoes(message, secret string) bool {
	signs := []string{secret, `"password"`, `'password'`, `"secret"`, `'secret'`}
	for _, word := range regexp.MustCompile(`[A-Za-z0-9]{4,}`).FindAllString(secret, -1) {
		signs = append(signs, word[:min(len(word), 8)])
	}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(message, sign) })
}

package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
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
	Project, User struct {
		ID, Name string
		Domain   struct{ ID, Name string }
	}
	Roles      []tokens.Role
	Catalog    catalog
	Credential struct {
		ID          string
		Restricted  bool
		AccessRules []accessRule `json:"access_rules"`
	} `json:"application_credential"`
}

func (t tokenBody) hasRole(name string) bool {
	return slices.ContainsFunc(t.Roles, func(r tokens.Role) bool { return strings.EqualFold(r.Name, name) })
}

// authenticate gets a token. Asking twice does no harm, so no failure of it is Uncertain.
func (c *Client) authenticate(ctx context.Context, creds *credentials, transport *http.Transport) (*login, error) {
	// A cloud that cannot be reached at all gives one clear error, so tries with no reply are announced only once Keystone has answered.
	var unanswered []Retry
	notifyRetry := func(retry Retry) {
		if retry.Status == 0 {
			unanswered = append(unanswered, retry)
		} else {
			c.notifyRetry(retry)
		}
	}
	x := creds.tokenRequest()
	x.timeout = min(c.opts.Timeout, loginTimeout)
	for attempt := 1; ; attempt++ {
		r := c.send(ctx, transport, x)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if r.status != 0 {
			for _, retry := range unanswered {
				c.notifyRetry(retry)
			}
			unanswered = nil
		}
		var body struct{ Token tokenBody }
		token := r.header.Get("X-Subject-Token")
		if r.succeeded() && json.Unmarshal(r.body, &body) == nil && token != "" {
			return newLogin(creds, transport, token, body.Token)
		}
		err := creds.loginError(r)
		retry := Retry{Service: Identity, Method: x.method, Path: "auth/tokens", Status: r.status, Try: attempt}
		if resource.ClassOf(err) == resource.Terminal || r.timedOut || attempt == loginAttempts || !c.backOff(ctx, attempt, r, retry, notifyRetry) {
			return nil, err
		}
	}
}

func (c *credentials) tokenRequest() exchange {
	auth := c.auth
	x := exchange{service: Identity, method: http.MethodPost, url: c.keystone.versioned, auth: &auth}
	if auth.TokenID != "" && *auth.Scope == (gophercloud.AuthScope{}) {
		// The token is only looked up. Trading it for another would lose the project that it has.
		x.method, x.token = http.MethodGet, auth.TokenID
	}
	return x
}

func newLogin(creds *credentials, transport *http.Transport, token string, body tokenBody) (*login, error) {
	if body.Project.ID == "" {
		return nil, fmt.Errorf("%s: the login is to no project; set %s or %s", creds, creds.keyName("project_name"), creds.keyName("project_id"))
	}
	endpoints, region, err := creds.endpoints(body.Catalog, body.Project.ID)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", creds, err)
	}
	l := &login{
		token: token, creds: creds, transport: transport, endpoints: endpoints, otherRegions: body.Catalog.regionsApartFrom(region),
		accessRules: body.Credential.AccessRules, lacksReader: !body.hasRole("reader") && !body.hasRole("admin"),
		extensions: newLazy[map[string]bool](), versions: map[Service]*lazy[version]{}, systemToken: newLazy[string](),
		session: Session{
			ProjectID: body.Project.ID, ProjectName: body.Project.Name, UserID: body.User.ID,
			DomainID: body.Project.Domain.ID, DomainName: body.Project.Domain.Name, UserDomainID: body.User.Domain.ID,
			Region: region, AuthURL: strings.TrimSuffix(creds.keystone.versioned, "/"),
			Admin: body.hasRole("admin"), ServiceRole: body.hasRole("service"),
			CredentialID: body.Credential.ID, Restricted: body.Credential.Restricted,
		},
	}
	for _, s := range Services() {
		l.versions[s] = newLazy[version]()
	}
	// Both times are Keystone's, so a clock that is wrong here does not matter.
	issued, err1 := time.Parse(time.RFC3339, body.IssuedAt)
	expires, err2 := time.Parse(time.RFC3339, body.ExpiresAt)
	life := expires.Sub(issued)
	if err1 == nil && err2 == nil && life > 2*time.Minute {
		l.renewAt = time.Now().Add(life - time.Minute)
	}
	return l, nil
}

func (c *credentials) loginError(r reply) error {
	e := newError(Identity, http.MethodPost, "auth/tokens", r, nil)
	if r.connected && mayContainSecret(string(r.body)+e.Message, c.secret()) {
		e.Message, e.Type = "its message is left out, as it may repeat the secret", ""
	}
	if e.class == resource.Uncertain {
		e.class = resource.Transient
	}
	advice := "check " + c.keyName("auth_url") + ", and that Keystone is up"
	switch {
	case r.succeeded():
		e.Message, e.class = "the answer is not a token", resource.Transient
	case r.status == http.StatusUnauthorized, r.status == http.StatusNotFound && e.own && c.auth.Password == "":
		advice = c.refusalAdvice()
	case r.err != nil && strings.Contains(r.err.Error(), "remote error: tls"):
		advice = "it may want a client certificate; check " + c.keyName("cert") + " and " + c.keyName("key")
	case r.err != nil && e.class == resource.Terminal:
		advice = "name the cloud's CA in " + c.keyName("cacert") + ", and check " + c.keyName("auth_url")
	}
	// The cause is not wrapped, so that callers do not take Keystone's status for that of their own call.
	return resource.Errorf(e.class, "cannot log in to %s with %s: %s; %s", strings.TrimSuffix(c.keystone.versioned, "/"), c, e.Error(), advice)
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

// mayContainSecret reports whether a message may repeat the secret, whole or cut short, however its punctuation was escaped.
func mayContainSecret(message, secret string) bool {
	signs := []string{secret, `"password"`, `'password'`, `"secret"`, `'secret'`}
	for _, word := range regexp.MustCompile(`[A-Za-z0-9]{4,}`).FindAllString(secret, -1) {
		signs = append(signs, word[:min(len(word), 8)])
	}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(message, sign) })
}

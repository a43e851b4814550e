package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/osgitops/osgitops/internal/resource"
)

// maxRelogins bounds the logins that one service can cause by refusing every token.
const maxRelogins = 2

// Session says who is logged in, and where.
type Session struct {
	ProjectID, ProjectName, UserID, Region, AuthURL string
	Admin, ServiceRole                              bool
	// DomainID and DomainName are those of the project's domain, which need not be the user's.
	DomainID, DomainName, UserDomainID string
	// CredentialID is that of the application credential in use, if any. Restricted says that it may not make or delete others.
	CredentialID string
	Restricted   bool
}

// sameScope reports whether two sessions see the same objects. The user counts, as key pairs are the user's.
func (s Session) sameScope(o Session) bool {
	return s.ProjectID == o.ProjectID && s.Region == o.Region && s.UserID == o.UserID
}

// login is one token, with what is learnt while it lasts.
type login struct {
	session      Session
	token        string
	renewAt      time.Time // zero if unknown
	refused      atomic.Bool
	creds        *credentials
	transport    *http.Transport
	endpoints    map[Service]endpoint
	otherRegions []string
	accessRules  []accessRule
	lacksReader  bool
	extensions   *lazy[map[string]bool]
	versions     map[Service]*lazy[version]
	systemToken  *lazy[string]
}

func (l *login) usable() bool {
	return l != nil && !l.refused.Load() && (l.renewAt.IsZero() || time.Now().Before(l.renewAt))
}

// logins is the state that all callers share. Fields that are not atomic need the lock.
//
// Gophercloud's ReauthFunc is not used. It would send the call again without checking that the new token is for the same
// project, would not reopen an upload, and would try a refused password for every call, which locks the account.
type logins struct {
	lock    *semaphore.Weighted // a mutex whose waiters can give up
	current atomic.Pointer[login]
	pinned  atomic.Pointer[Session] // what the pass under way was told

	creds     *credentials
	transport *http.Transport
	failure   error
	failedAt  time.Time
}

// Login starts a pass: it reads the credentials again, and logs in if they changed or the token is old.
// Until the next Login, calls are served in the Session that it returns, or fail.
func (c *Client) Login(ctx context.Context) (Session, error) {
	asked := time.Now()
	err := c.logins.lock.Acquire(ctx, 1)
	if err != nil {
		return Session{}, err
	}
	defer c.logins.lock.Release(1)
	if c.logins.failedAt.Before(asked) {
		c.logins.failure = nil
	}
	for _, s := range c.services {
		s.relogins.Store(0)
	}
	l, err := c.refresh(ctx, asked)
	if err != nil {
		return Session{}, err
	}
	c.logins.pinned.Store(&l.session)
	return l.session, nil
}

// Session returns what the last Login did. Unlike Login, it never moves to another project.
func (c *Client) Session(ctx context.Context) (Session, error) {
	if s := c.logins.pinned.Load(); s != nil {
		return *s, nil
	}
	l, err := c.login(ctx)
	if err != nil {
		return Session{}, err
	}
	return l.session, nil
}

// login gives the token for a call of the pass under way.
func (c *Client) login(ctx context.Context) (*login, error) {
	l := c.logins.current.Load()
	if !l.usable() {
		asked := time.Now()
		err := c.logins.lock.Acquire(ctx, 1)
		if err != nil {
			return nil, err
		}
		defer c.logins.lock.Release(1)
		l = c.logins.current.Load()
		if !l.usable() {
			if l, err = c.refresh(ctx, asked); err != nil {
				return nil, err
			}
		}
	}
	c.logins.pinned.CompareAndSwap(nil, &l.session)
	return l, l.checkScope(*c.logins.pinned.Load())
}

// checkScope returns an error if this login sees other objects than the session that the caller was given.
func (l *login) checkScope(want Session) error {
	if l.session.sameScope(want) {
		return nil
	}
	describe := func(s Session) string {
		return fmt.Sprintf("project %s (%s), user %s, region %s", s.ProjectName, s.ProjectID, s.UserID, cmp.Or(s.Region, "none"))
	}
	return resource.Errorf(resource.Transient, "%s changed during the pass from %s to %s; no call is sent until the next pass",
		l.creds, describe(want), describe(l.session))
}

// refresh needs the lock. A failure is shared by those who waited for it, and a refusal stands until the credentials
// change or the next Login, so that many workers cannot lock the account.
func (c *Client) refresh(ctx context.Context, asked time.Time) (*login, error) {
	s := &c.logins
	creds, err := readCredentials(c.opts)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(creds, s.creds) {
		if err := c.use(creds); err != nil {
			return nil, err
		}
	}
	if l := s.current.Load(); l.usable() {
		return l, nil
	}
	if s.failure != nil && (s.failedAt.After(asked) || resource.ClassOf(s.failure) == resource.Terminal) {
		return nil, s.failure
	}
	l, err := c.authenticate(ctx, s.creds, s.transport)
	if ctx.Err() == nil {
		s.failure, s.failedAt = err, time.Now()
	}
	s.current.Store(l)
	return l, err
}

// use changes to new credentials.
func (c *Client) use(creds *credentials) error {
	s := &c.logins
	transport, err := newTransport(creds.tls, c.opts)
	if err != nil {
		return fmt.Errorf("%s: %w", creds, err)
	}
	if s.transport != nil {
		s.transport.CloseIdleConnections()
	}
	s.creds, s.transport, s.failure = creds, transport, nil
	s.current.Store(nil)
	return nil
}

// tokenRefused hears of a 401, and reports whether another token is worth trying.
func (c *Client) tokenRefused(l *login, service Service) bool {
	relogins := &c.services[service].relogins
	if relogins.Load() < maxRelogins && l.refused.CompareAndSwap(false, true) {
		relogins.Add(1)
	}
	return l.refused.Load() || c.logins.current.Load() != l
}

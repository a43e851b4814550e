package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/osgitops/osgitops/internal/resource"
)

const (
	maxAttempts   = 4
	maxThrottled  = 7 // attempts, when the last answer was a 429
	maxTimeouts   = 2
	maxRetryAfter = 30 * time.Second
)

// Request is one call to a service.
type Request struct {
	Service     Service
	Method      string // GET if empty
	Path        string // relative to the versioned root, and escaped: "networks", "servers/detail", "lbaas/pools"
	Query       url.Values
	Body        any    // sent as JSON
	Version     string // the microversion needed: an older cloud gives a terminal error
	Prefer      string // the microversion wanted: an older cloud is asked for its newest
	ContentType string
	// Header holds further headers, in which Swift takes all that it is told.
	Header map[string]string
	// AtRoot says that the call has no Path because it is to the versioned root itself, which for Swift is the account.
	AtRoot bool
	// Project, if set, takes the place of the login's project in the service's address.
	Project string
	// AsSystem sends the call with a token for the whole system, which the login's is traded for. Only Keystone takes one.
	AsSystem bool
	// Stream opens an upload, and again if the call is repeated. It is limited by stalls, not by its total time.
	Stream func(context.Context) (io.ReadCloser, error)
}

// Do makes a call, and decodes its reply into out unless that is nil. It repeats the call where that is safe:
// never a POST or a PATCH that the service may have carried out.
func (c *Client) Do(ctx context.Context, req Request, out any) error {
	return c.run(ctx, &call{Request: req, read: func(r reply) error { return decode(r, out) }})
}

// call is a Request over all its attempts.
type call struct {
	Request
	read      func(reply) error // reads a successful reply
	discovery bool              // it goes to the root that lists the versions
	session   *Session          // of its first attempt, which all others must share

	body         []byte
	microversion string
	login        *login // of its last attempt
	token        string // the same
	uncertain    error  // the last attempt that may have taken effect
}

var errNotJSON = errors.New("the reply is not the JSON expected; a proxy may have answered in its place")

func decode(r reply, out any) error {
	body := bytes.TrimSpace(r.body)
	if out == nil {
		// Some services accept a write with a line of prose, but then with their request ID.
		if len(body) > 0 && r.requestID() == "" && (!json.Valid(body) || isEmptyObject(body)) {
			return errNotJSON
		}
		return nil
	}
	if !bytes.HasPrefix(body, []byte("{")) || isEmptyObject(body) {
		return errNotJSON
	}
	err := json.Unmarshal(body, out)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("field %q of the reply has an unexpected type", mismatch.Field)
	} else if err != nil {
		return errNotJSON
	}
	return nil
}

func isEmptyObject(body []byte) bool { return len(bytes.Trim(body, "{} \t\r\n")) == 0 }

func (c *Client) run(ctx context.Context, k *call) (err error) {
	k.Method = cmp.Or(k.Method, http.MethodGet)
	if c.services[k.Service] == nil {
		return fmt.Errorf("%q is not a service", k.Service)
	}
	if !k.discovery && !k.AtRoot && hasGap(k.Path) {
		return fmt.Errorf("%s %q is not sent to %s: a part of its path is missing", k.Method, k.Path, k.Service.Title())
	}
	if k.Body != nil {
		k.body, err = json.Marshal(k.Body)
		if err != nil {
			return fmt.Errorf("encoding %s %s: %w", k.Method, k.Path, err)
		}
	}
	err = c.repeat(ctx, k)
	if err == nil || k.uncertain == nil || resource.ClassOf(err) == resource.Uncertain || IsNotFound(err) && k.Method == http.MethodDelete {
		return err
	}
	// The refusal of a repeated write may be the first attempt's doing.
	return resource.Errorf(resource.Uncertain, "%w; an earlier attempt may have taken effect: %s", resource.AsClause(err), k.uncertain.Error())
}

// hasGap reports whether a part of a path is missing. An empty ID would turn a call on one object into a call on its collection.
func hasGap(path string) bool {
	path = "/" + strings.TrimPrefix(path, "/") + "/"
	return strings.Contains(path, "//") || strings.Contains(path, "/../") || strings.Contains(path, "/./")
}

func (c *Client) repeat(ctx context.Context, k *call) (err error) {
	k.microversion, err = c.negotiate(ctx, k.Request, false)
	if err != nil {
		return err
	}
	failures, timeouts, refusals := 0, 0, 0
	for try := 1; ; try++ {
		r, err := c.attempt(ctx, k)
		if err != nil {
			return err
		}
		e := k.checkReply(r)
		switch {
		case e == nil:
			return nil
		case ctx.Err() != nil && r.err != nil:
			return resource.Errorf(e.class, "%s %s to %s was interrupted: %w", k.Method, k.Path, k.Service.Title(), ctx.Err())
		case r.status == http.StatusUnauthorized:
			refusals++
			if refusals <= 2*maxRelogins && !k.login.rulesForbid(k.Service, k.Method) && c.tokenRefused(k.login, k.Service) {
				c.notifyRetry(RetryOf(e, try, 0))
				continue
			}
			return k.login.explainUnauthorized(e)
		case r.status == http.StatusForbidden:
			k.login.explainForbidden(e)
		case r.status == http.StatusNotAcceptable && k.microversion != "":
			sent := k.microversion
			k.microversion, err = c.negotiate(ctx, k.Request, true)
			if err != nil {
				return err
			}
			if k.microversion != sent {
				c.notifyRetry(RetryOf(e, try, 0))
				continue
			}
		case e.class == resource.Uncertain:
			k.uncertain = e
		}
		failures++
		if r.timedOut {
			timeouts++
		}
		if failures >= k.attemptsAfter(r, e) || timeouts >= maxTimeouts || !c.backOff(ctx, failures, r, RetryOf(e, try, 0), c.notifyRetry) {
			return e
		}
	}
}

// attemptsAfter is how many attempts a call gets in all, given how its last one failed.
func (k *call) attemptsAfter(r reply, e *Error) int {
	idempotent := isRead(k.Method) || k.Method == http.MethodPut || k.Method == http.MethodDelete
	switch {
	case r.status == http.StatusTooManyRequests:
		return maxThrottled
	case e.class == resource.Terminal, r.status/100 == 4:
		return 1
	case idempotent, !r.connected:
		return maxAttempts
	}
	return 1
}

// attempt sends the call once. Its error is a reason why it could not try.
func (c *Client) attempt(ctx context.Context, k *call) (r reply, err error) {
	state := c.services[k.Service]
	slot, err := state.limiter.acquire(ctx)
	if err != nil {
		return r, err
	}
	defer func() { state.limiter.release(slot, k.operation(), r) }()
	// The token is taken after the wait, during which it may have been renewed.
	k.login, err = c.login(ctx)
	if err != nil {
		return r, err
	}
	k.session = cmp.Or(k.session, &k.login.session)
	e := k.login.endpoints[k.Service].forProject(k.login.session.ProjectID, k.Project)
	if err := cmp.Or(k.login.checkScope(*k.session), e.err); err != nil {
		return r, err
	}
	k.token, err = c.tokenFor(ctx, k)
	if err != nil {
		return r, err
	}
	x := exchange{
		service: k.Service, method: k.Method, url: e.versioned + strings.TrimPrefix(k.Path, "/"), microversion: k.microversion,
		token: k.token, headers: map[string]string{}, timeout: c.opts.Timeout,
	}
	maps.Copy(x.headers, k.Header)
	if k.discovery {
		x.url = e.root + k.Path
	}
	if len(k.Query) > 0 {
		x.url += "?" + k.Query.Encode()
	}
	if k.Stream != nil {
		x.headers["Content-Type"] = cmp.Or(k.ContentType, "application/octet-stream")
		r, err = c.upload(ctx, k, x)
	} else {
		if k.body != nil {
			x.body = bytes.NewReader(k.body)
			x.headers["Content-Type"] = cmp.Or(k.ContentType, "application/json")
		}
		r = c.send(ctx, k.login.transport, x)
	}
	if (r.succeeded() || r.status == http.StatusNotFound) && !k.discovery {
		state.relogins.Store(0)
	}
	return r, err
}

// upload returns the stream's own error if that is what ended it, such as a checksum that does not match.
func (c *Client) upload(ctx context.Context, k *call, x exchange) (reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(x.timeout, cancel)
	stream, err := k.Stream(ctx)
	if !stalled.Stop() && err != nil {
		err = resource.Errorf(resource.Transient, "the upload's source did not answer within %s", x.timeout)
	}
	if err != nil {
		return reply{}, err
	}
	// net/http waits for a Read of the body to return, even after its context ends, so it reads from a pipe.
	pr, pw := io.Pipe()
	var failure atomic.Pointer[error]
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, err := io.Copy(pw, stream)
		if err != nil && !errors.Is(err, io.ErrClosedPipe) && ctx.Err() == nil {
			failure.Store(&err)
		}
		pw.CloseWithError(err)
	}()
	x.upload = pr
	r := c.send(ctx, k.login.transport, x)
	cancel()
	// Close comes after the last Read, unless it is the only thing that will end that Read.
	select {
	case <-copied:
	case <-time.After(min(x.timeout, time.Second)):
	}
	_ = stream.Close()
	if err := failure.Load(); err != nil && r.err != nil {
		return r, *err
	}
	return r, nil
}

// secretValue finds a server's user data, a password or the payload of a secret, in the body of a request.
var secretValue = regexp.MustCompile(`"(?:user_data|secret|payload|password)":("(?:[^"\\]|\\.)+")`)

// checkReply returns nil if the reply is a success that the caller could read.
func (k *call) checkReply(r reply) *Error {
	if r.succeeded() || k.discovery && r.status == http.StatusMultipleChoices {
		r.err = cmp.Or(r.err, k.read(r))
		if r.err == nil {
			return nil
		}
	}
	secrets := []string{k.token}
	// A service may quote a value that it finds invalid.
	if m := secretValue.FindSubmatch(k.body); m != nil {
		secrets = append(secrets, string(m[1][1:len(m[1])-1]), gjson.ParseBytes(m[1]).Str)
	}
	return newError(k.Service, k.Method, k.Path, r, secrets)
}

// operation names the calls that should take about as long as this one. An upload has no such peers.
func (k *call) operation() string {
	if k.Stream != nil {
		return ""
	}
	parts := strings.Split(strings.TrimPrefix(k.Path, "lbaas/"), "/")
	return fmt.Sprint(k.Method, parts[0], len(parts), len(k.body)>>10 > 0)
}

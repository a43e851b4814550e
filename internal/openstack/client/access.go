package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// restrictedError is a refusal that somebody meant.
type restrictedError struct{ error }

func (e restrictedError) Unwrap() error { return e.error }

// Restricted marks a refusal as the known effect of a choice, such as an access rule, and so as no fault of the cloud.
func Restricted(err error) error { return restrictedError{err} }

// IsRestricted reports whether an error has that mark.
func IsRestricted(err error) bool {
	_, restricted := errors.AsType[restrictedError](err)
	return restricted
}

// IsDenied reports whether these credentials may not make a call, for whatever reason.
func IsDenied(err error) bool {
	return IsRestricted(err) || Status(err) == http.StatusUnauthorized || Status(err) == http.StatusForbidden
}

// checkTurnedOn returns an error for a service that the settings turn off, as `has_load_balancer: false` does.
func (c *credentials) checkTurnedOn(s Service) error {
	for _, key := range s.switchKeys() {
		if c.settings[key] == "" {
			continue
		}
		on, err := c.boolean(key, true)
		if on || err != nil { // the openstack command takes any other text for true
			return nil
		}
		return Restricted(fmt.Errorf("%s is turned off by %s in %s; take that out to use it", s.Title(), c.keyName(key), c))
	}
	return nil
}

// switchKeys are the settings that can turn the service off.
func (s Service) switchKeys() (keys []string) {
	for _, prefix := range s.settingPrefixes() {
		keys = append(keys, "has_"+strings.TrimSuffix(prefix, "_"))
	}
	return keys
}

// accessRule allows an application credential some calls to a service, which it names by its type in the catalog.
// A credential that has any rule may make no other call, and gets the same 401 as for a token that has expired.
type accessRule struct{ Service, Method string }

// rulesForbid reports whether the token has access rules, and none of them is for that method of the service.
// Paths are left to the service, since a proxy may rewrite them.
func (l *login) rulesForbid(s Service, method string) bool {
	_, customType := l.creds.setting(s, "service_type")
	return len(l.accessRules) > 0 && !slices.ContainsFunc(l.accessRules, func(rule accessRule) bool {
		return rule.Method == method && (rule.Service == customType || slices.Contains(apis[s].types, rule.Service))
	})
}

// explainUnauthorized adds the likely cause to a 401 that a new token does not cure.
func (l *login) explainUnauthorized(e *Error) error {
	switch {
	case len(l.accessRules) == 0:
		e.Message += "; it refuses new tokens too, so check the credential's access rules, or tell the cloud's operator"
		return e
	case l.rulesForbid(e.Service, e.Method):
		e.Message = fmt.Sprintf("the application credential's access rules allow no %s to it; use a credential whose rules do", e.Method)
	default:
		e.Message = fmt.Sprintf("the application credential's access rules may not allow %s %s; "+
			"if they do, the cloud's operator must set service_type in the service's [keystone_authtoken]", e.Method, e.Path)
	}
	return Restricted(e)
}

// ErrHidden is wrapped by the error of a listing that succeeded, and that is known to leave out what the credentials may not read.
var ErrHidden = errors.New("hides the project's own objects")

// ReaderAdvice is for credentials that lack the role reader, on a cloud that turns out to need it.
const ReaderAdvice = "the credentials lack the role reader; give it to the user, and make any application credential again with member and reader"

// LacksReader reports whether the token in use has neither the role reader nor admin. That can change within a pass, since
// Keystone revokes the tokens of a user who loses a role.
func (c *Client) LacksReader(ctx context.Context) (bool, error) {
	l, err := c.login(ctx)
	if err != nil {
		return false, err
	}
	return l.lacksReader, nil
}

// explainForbidden adds the likely cause to a 403.
func (l *login) explainForbidden(e *Error) {
	if l.lacksReader && isRead(e.Method) {
		e.Message = strings.TrimSuffix(e.Message, ".") + "; " + ReaderAdvice
	}
}

package forge

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Class says what to do about an error.
type Class int

// The classes.
const (
	// Temporary is no answer, or a fault of the server or a proxy. A write may have been carried out all the same.
	Temporary Class = iota
	// RateLimited asks for no call at all before Error.RetryAt.
	RateLimited
	// NotFound says that the thing is gone, or that the token may not see it.
	NotFound
	// Refused is about this one call, such as a comment in a locked conversation. Other calls may well succeed.
	Refused
	// Denied is about the token or the address. Such calls fail until someone puts that right, which needs no restart.
	Denied
)

// Error is a call that failed. Its text is one line, and holds no token.
type Error struct {
	Class Class
	// Code is the HTTP status, or 0 if there was none.
	Code int
	// RetryAt is set for RateLimited, by this host's clock.
	RetryAt time.Time
	Message string
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Is reports whether err is an *Error of a class.
func Is(err error, class Class) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Class == class
}

func failure(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}

// classify turns an answer that is no success into an error. said is the forge's own explanation, if it gave one.
func classify(code int, header http.Header, said string, now time.Time) *Error {
	e := &Error{Code: code, Message: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))}
	if said != "" {
		e.Message += " (" + said + ")"
	}
	says := func(words string) bool { return strings.Contains(strings.ToLower(said), words) }
	// GitHub answers 403 at both of its rate limits, and 422 when comments come too fast.
	throttled := spent(header) || header.Get("Retry-After") != "" || says("rate limit") || says("abuse detection")
	switch {
	case code == http.StatusTooManyRequests,
		code == http.StatusForbidden && throttled,
		code == http.StatusUnprocessableEntity && says("submitted too quickly"),
		code == http.StatusServiceUnavailable && header.Get("Retry-After") != "":
		e.Class = RateLimited
		e.RetryAt = now.Add(pause(header, now))
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout, code == http.StatusConflict:
		e.Class = Temporary
	case code == http.StatusUnauthorized:
		e.Class = Denied
		e.Message += "; the token is wrong or has expired"
	case code == http.StatusForbidden && (says(" locked") || says("archived")):
		e.Class = Refused
	case code == http.StatusForbidden:
		e.Class = Denied
		e.Message += "; the token or its user lacks a permission"
	case code == http.StatusNotFound, code == http.StatusGone:
		e.Class = NotFound
		e.Message += "; it is not there, or the token may not see it"
	default:
		e.Class = Refused
	}
	return e
}

// limitHeader reads a header that GitHub sends with "X-" in front, and GitLab without.
func limitHeader(header http.Header, name string) string {
	if value := header.Get("X-RateLimit-" + name); value != "" {
		return value
	}
	return header.Get("RateLimit-" + name)
}

// spent reports whether the allowance of requests is used up.
func spent(header http.Header) bool { return limitHeader(header, "Remaining") == "0" }

// pause is how long a forge wants to be left alone. Its times are taken against its own clock, which may differ from ours.
func pause(header http.Header, now time.Time) time.Duration {
	const (
		unsaid   = time.Minute
		shortest = time.Second
		longest  = time.Hour // no forge counts over a longer span
		// A reset below this is a number of seconds, as some proxies give it, and not a time since 1970.
		earliestTime = 1_000_000_000
	)
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs
	}
	wait := unsaid
	after := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(after, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(after); err == nil {
		wait = at.Sub(now)
	} else if reset, err := strconv.ParseInt(limitHeader(header, "Reset"), 10, 40); err == nil && spent(header) {
		wait = time.Unix(reset, 0).Sub(now)
		if reset < earliestTime {
			wait = time.Duration(reset) * time.Second
		}
	}
	return min(max(wait, shortest), longest)
}

// explanation takes the reason out of an error's body. Anything but JSON is a proxy's page, which says no more than its status.
func explanation(body []byte, token string) string {
	const limit = 300
	var reply struct {
		Message, Error any
		Description    any `json:"error_description"`
		Errors         []any
	}
	_ = json.Unmarshal(body, &reply) // what did not fit stays empty
	var parts []string
	for _, part := range append([]any{reply.Message, reply.Error, reply.Description}, reply.Errors...) {
		if detail, ok := part.(map[string]any); ok && detail["message"] != nil {
			part = detail["message"]
		}
		if text, ok := part.(string); ok && text != "" {
			parts = append(parts, text)
		} else if !ok && part != nil {
			encoded, _ := json.Marshal(part) // it was JSON a moment ago
			parts = append(parts, string(encoded))
		}
	}
	return shorten(clean(strings.Join(parts, ": "), token), limit)
}

// clean takes the token out of a text that came from outside, and whatever could steer a terminal.
func clean(text, token string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, token, "[token]"))
}

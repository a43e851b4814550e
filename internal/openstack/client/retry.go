package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Retry is a call that failed, and is about to be made again. It is meant for logs, so it has no header, query, body or
// message: any of those could hold a token or a signed URL.
type Retry struct {
	Service      Service
	Method, Path string
	// Status is 0 if there was no reply.
	Status    int
	RequestID string
	// Try numbers the try that failed, from 1, and Delay is the wait before the next.
	Try   int
	Delay time.Duration
}

// RetryOf describes a try that ended with err. Only Try and Delay are set if err is not that of a call.
func RetryOf(err error, try int, delay time.Duration) Retry {
	retry := Retry{Try: try, Delay: delay}
	failed, ok := errors.AsType[*Error](err)
	if ok {
		retry.Service, retry.Method, retry.Path = failed.Service, failed.Method, failed.Path
		retry.Status, retry.RequestID = failed.Status, failed.RequestID
	}
	return retry
}

func (c *Client) notifyRetry(retry Retry) {
	if c.opts.Retrying != nil {
		c.opts.Retrying(retry)
	}
}

// backOff tells notifyRetry of the next attempt and waits for it. It reports false if there should be none.
func (c *Client) backOff(ctx context.Context, failures int, r reply, retry Retry, notifyRetry func(Retry)) bool {
	step := c.opts.RetryDelay << (failures - 1)
	asked := retryAfter(r.header)
	if asked > maxRetryAfter || ctx.Err() != nil {
		return false
	}
	retry.Delay = asked + step/2 + rand.N(step) //nolint:gosec // Jitter needs no secrecy.
	notifyRetry(retry)
	select {
	case <-time.After(retry.Delay):
		return true
	case <-ctx.Done():
		return false
	}
}

func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 86400) * float64(time.Second))
	}
	when, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(when.Sub(now), 0)
}

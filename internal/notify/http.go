package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// maxRetryAfter bounds the wait that a server can ask for.
const maxRetryAfter = time.Hour

// call sends a JSON body. It follows no redirect, which would hand the message and its credentials to another address.
func (o Options) call(ctx context.Context, method, url string, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return &sendError{text: "its URL is not valid"}
	}
	for name, values := range header {
		request.Header[name] = values
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("User-Agent", "osgitops")
	client := http.Client{Transport: o.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if o.transport == nil {
		// Messages are rare, so no connection is kept for the next.
		client.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: o.tlsConfig(""), DisableKeepAlives: true}
	}
	reply, err := client.Do(request)
	if err != nil {
		return connectionError(ctx, err)
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 == 2 {
		return nil
	}
	return replyError(reply)
}

func replyError(reply *http.Response) *sendError {
	code := reply.StatusCode
	e := &sendError{text: fmt.Sprintf("it answered %d %s", code, http.StatusText(code))}
	switch {
	case code/100 == 3:
		e.text += "; redirects are not followed, so write the URL that it leads to"
	case code == http.StatusUnauthorized:
		e.text += "; check the URL, and its token or secret"
	case code == http.StatusNotFound:
		e.text += "; check the URL, and that its hook or room still exists"
	case code == http.StatusForbidden:
		e.text += "; check that the sender may post there"
		e.final = true
	case code == http.StatusRequestTimeout || code == http.StatusTooEarly || code == http.StatusTooManyRequests:
	case code/100 == 4:
		e.final = true
	}
	after := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(after, 10, 32); err == nil {
		e.wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		e.wait = time.Until(date)
	}
	e.wait = min(e.wait, maxRetryAfter)
	return e
}

// object is a part of a request's body.
type object = map[string]any

func encode(body any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // bodies hold only texts, numbers and times
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

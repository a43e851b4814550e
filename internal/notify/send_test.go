package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/test/notifytest"
)

const hostile = "@channel @room <!here> <@U1> ``` [a](https://evil.example) www.evil.example <b>&amp; {{{DATE(1)}}\r\nBcc: x@y.z\r\n.\r\n\x1b[2J"

// hostileEvents has an event of each type, with as much hostile text as can be put in.
func hostileEvents(t *testing.T) []Event {
	long := hostile + strings.Repeat("&@🚀", 2000)
	var asked, drift, repairs []report.Step
	var errs []string
	for i := range 15 {
		step := deletedVolume(fmt.Sprint(i, long), i+1)
		step.Reason = long
		for range 10 {
			step.Changes = append(step.Changes, report.Change{Field: "description", From: long[:400], To: hostile})
		}
		asked = append(asked, step)
		drift = append(drift, report.Step{Action: planner.Update, Kind: "Port", Name: step.Name, Changes: step.Changes, Drift: true})
		repairs = append(repairs, report.Step{Action: planner.Replace, Kind: "Machine", Name: step.Name, Repair: true})
		errs = append(errs, strings.Repeat("z", i)+long)
	}
	s := newStory(t)
	held := holding("r2", "c0de", asked...)
	held.Revision.Subject = long
	held.Errors = errs
	s.pass(held, append(drift, append(repairs, asked...)...)...)
	s.pass(statusAt(report.Held, "r2", "r1"))
	require.Equal(t, []Type{DriftCorrected, Repaired, Applied, Failed, Held, Recovered}, s.types())
	for i := range s.events {
		s.events[i].ID = newID()
	}
	return s.events
}

// texts returns all strings of a JSON value that are under a key.
func texts(value any, key string) (found []string) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = append(found, texts(item, key)...)
		}
	case map[string]any:
		for name, item := range v {
			if text, isText := item.(string); isText && name == key {
				found = append(found, text)
			}
			found = append(found, texts(item, key)...)
		}
	}
	return found
}

func TestChatsGetTextThatFitsAndMeansNothingToThem(t *testing.T) {
	t.Parallel()
	events := hostileEvents(t)
	for service, c := range map[string]struct {
		path, key string
		fences    int
	}{
		"slack": {"/hook", "text", 2}, "mattermost": {"/hook", "text", 2}, "teams": {"/hook", "text", 0}, "matrix": {"/!r:x#token=t", "body", 0},
	} {
		hook := notifytest.NewHook(t)
		d := destination(t, Options{}, service+"+"+hook.URL+c.path)
		for i, e := range events {
			require.NoError(t, d.deliver(t.Context(), message{Event: e, dropped: 1000, sent: e.Time.Add(time.Hour)}))
			request := hook.Taken()[i]
			var body any
			require.NoError(t, json.Unmarshal(request.Body, &body))
			text := strings.Join(texts(body, c.key), "\n")
			assert.NotRegexp(t, `@\w|[<>\r\x1b]|://|www\.|\{\{`, text, service)
			assert.Equal(t, 3*c.fences, strings.Count(text, "`"), service)
			assert.LessOrEqual(t, len([]rune(text)), 4000, service)
			assert.Less(t, len(request.Body), 14_000, "Teams counts 28 KB in UTF-16")
			assert.NotContains(t, string(request.Body), "<b>")
			if e.Type == Held {
				assert.Regexp(t, `(?s)Volume/14.*deletes 15 volumes, 120 GiB.*Osgitops-Approve: c0de`, text, "the worst step stays with the code")
			}
		}
	}
}

// recorder stands in for the network.
type recorder struct{ request *http.Request }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.request = request
	return &http.Response{StatusCode: http.StatusAccepted, Body: http.NoBody}, nil
}

func TestEachServiceGetsTheRequestThatItDocuments(t *testing.T) {
	const workflow = "https://a.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/1?sp=%2Frun&sig=a-b_c"
	e := Event{ID: "evt_1", Title: "prod: news", Text: "a & b"}
	for line, want := range map[string]struct{ call, authorization, body string }{
		"https://hooks.slack.com/services/T/B/x": {
			"POST https://hooks.slack.com/services/T/B/x", "",
			`{"text": "*prod: news*\n` + "```" + `\na &amp; b\n` + "```" + `", "parse": "none", "link_names": false, "unfurl_links": false, "unfurl_media": false}`,
		},
		"mattermost+https://example.org/hooks/x": {
			"POST https://example.org/hooks/x", "", `{"text": "**prod: news**\n` + "```" + `\na & b\n` + "```" + `"}`,
		},
		"matrix+https://example.org/base/!r:example.org#token=syt_x": {
			"PUT https://example.org/base/_matrix/client/v3/rooms/%21r:example.org/send/m.room.message/evt_1", "Bearer syt_x",
			`{"msgtype": "m.text", "body": "prod: news\na & b", "m.mentions": {}, "format": "org.matrix.custom.html",
			"formatted_body": "<strong>prod: news</strong><pre><code>a &amp; b</code></pre>"}`,
		},
		workflow: {
			"POST " + workflow, "",
			`{"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": {
			"type": "AdaptiveCard", "version": "1.2", "msteams": {"width": "Full"}, "body": [
			{"type": "RichTextBlock", "spacing": "None", "inlines": [{"type": "TextRun", "text": "prod: news", "weight": "Bolder"}]},
			{"type": "RichTextBlock", "spacing": "Default", "inlines": [{"type": "TextRun", "text": "a & b", "fontType": "Monospace"}]}]}}]}`,
		},
	} {
		network := &recorder{}
		d := destination(t, Options{transport: network}, line)
		require.Nil(t, network.request, "reading the file uses no network")
		require.NoError(t, d.deliver(t.Context(), message{Event: e}))
		body, err := io.ReadAll(network.request.Body)
		require.NoError(t, err)
		assert.Equal(t, want.call, network.request.Method+" "+network.request.URL.String())
		assert.Equal(t, want.authorization, network.request.Header.Get("Authorization"))
		assert.JSONEq(t, want.body, string(body))
	}
}

func TestTheWebhookIsSignedAndItsSecretIsNotSent(t *testing.T) {
	hook := notifytest.NewHook(t)
	s := newStory(t)
	s.pass(holding("r2", "c0de", deletedVolume("data", 40)))
	e := s.last()
	e.ID = "evt_1"
	e.Text = "text"
	require.NoError(t, destination(t, Options{}, hook.Webhook()).deliver(t.Context(), message{Event: e, dropped: 2, sent: time.Unix(1900000000, 0)}))
	request := hook.Taken()[0]
	assert.JSONEq(t, `{"version": 1, "id": "evt_1", "type": "held", "timestamp": "2030-03-04T12:02:00Z", "owner": "prod", "state": "held", "revision": "r2",
		"title": "prod: held at r2: 1 step for a person to decide", "text": "text", "approval": "c0de", "loss": "deletes 1 volume, 40 GiB",
		"steps": [{"action": "delete", "kind": "Volume", "name": "data"}], "dropped": 2}`, string(request.Body))

	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(notifytest.Secret, "whsec_"))
	require.NoError(t, err)
	mac := hmac.New(sha256.New, key)
	mac.Write(append([]byte("evt_1.1900000000."), request.Body...))
	assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), request.Header.Get("webhook-signature"))
	assert.Equal(t, "evt_1", request.Header.Get("webhook-id"))
	assert.Equal(t, "1900000000", request.Header.Get("webhook-timestamp"))
	assert.Equal(t, "/hidden-path", request.URI)
	assert.NotContains(t, fmt.Sprint(request.Header, string(request.Body)), notifytest.Secret[6:20])
}

// certificate returns a TLS server on loopback, and options that trust its certificate.
func certificate(t *testing.T) (*httptest.Server, Options) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server, Options{roots: roots}
}

func TestAFailureSaysWhyWithNoPartOfTheURL(t *testing.T) {
	t.Parallel()
	elsewhere := notifytest.NewHook(t)
	redirecting := notifytest.NewHook(t)
	redirecting.Answer(func(w http.ResponseWriter, _ notifytest.Request) bool {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
		return false
	})
	refusing := notifytest.NewHook(t)
	refusing.Refuse(http.StatusNotFound)
	untrusted, _ := certificate(t)
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	for address, want := range map[string]string{
		redirecting.URL: "it answered 307 Temporary Redirect; redirects are not followed",
		refusing.URL:    "it answered 404 Not Found",
		untrusted.URL:   "signed by an unknown authority",
		closed.URL:      "the connection was refused",
		strings.Replace(refusing.URL, "http", "https", 1): "it does not speak TLS",
	} {
		err := destination(t, Options{}, "slack+"+address+"/hidden").Send(t.Context(), TestEvent("prod", start))
		require.ErrorContains(t, err, want)
		assert.NotRegexp(t, `hidden|127\.|\d{5}`, fmt.Sprintf("%v %#v", err, err))
	}
	assert.Zero(t, elsewhere.Tries())
}

func TestATryEndsWithItsContextThoughTheServerHangs(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"slack+http://%s/x", "smtp://%s?from=a@example.org&to=b@example.org"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		d := destination(t, Options{}, fmt.Sprintf(line, listener.Addr()))
		ended := make(chan error)
		go func() { ended <- d.Send(ctx, TestEvent("prod", start)) }()
		conn, err := listener.Accept()
		require.NoError(t, err)
		cancel()
		assert.EqualError(t, <-ended, "the try was interrupted")
		require.NoError(t, conn.Close())
		require.NoError(t, listener.Close())
	}
}

const addresses = "?from=Ops%20%3Cfrom@example.org%3E&to=a+ops@example.org,b@example.org"

func TestMailIsEncryptedAndHostileTextAddsNoHeader(t *testing.T) {
	t.Parallel()
	server, trusting := certificate(t)
	config := &tls.Config{Certificates: server.TLS.Certificates}
	e := hostileEvents(t)[3]
	for scheme, o := range map[string]notifytest.MailOptions{
		"smtp": {TLS: config, Login: "LOGIN"}, "smtps": {TLS: config, Implicit: true, Login: "PLAIN"},
	} {
		relay := notifytest.NewMailServer(t, o)
		line := scheme + "://me%40example.org:p%2Fw@" + relay.Address + addresses
		require.ErrorContains(t, destination(t, Options{}, line).Send(t.Context(), e), "unknown authority")
		require.NoError(t, destination(t, trusting, line).Send(t.Context(), e))
		require.Len(t, relay.Letters(), 1)
		got := relay.Letters()[0]
		want := notifytest.Letter{
			Login: "me@example.org:p/w", TLS: true, From: "<from@example.org>", To: []string{"<a+ops@example.org>", "<b@example.org>"}, Data: got.Data,
		}
		assert.Equal(t, want, got)
		letter, err := mail.ReadMessage(strings.NewReader(got.Data))
		require.NoError(t, err)
		assert.Len(t, letter.Header, 9)
		assert.Equal(t, "[osgitops] prod: failed at r2", letter.Header.Get("Subject"))
		body, err := io.ReadAll(quotedprintable.NewReader(letter.Body))
		require.NoError(t, err)
		assert.Contains(t, string(body), `\r\nBcc: x@y.z\r\n.\r\n\x1b[2J`)
		assert.NotContains(t, string(body), "://")
	}
}

func TestAMailServersRefusalIsFinalOnlyIfItIsOfTheMessage(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command, reply string
		want           sendError
	}{
		{"AUTH", "535 no, hidden", sendError{text: "it refused the login with the code 535"}},
		{"MAIL", "550 no, hidden", sendError{text: "it refused the sender with the code 550"}},
		{"RCPT TO:<b", "450 later", sendError{text: "it refused recipient 2 with the code 450"}},
		{"RCPT TO:<a", "550 unknown", sendError{text: "it refused recipient 1 with the code 550", final: true, delivered: true}},
		{"RCPT", "550 unknown", sendError{text: "it refused recipient 2 with the code 550", final: true}},
		{".", "554 spam", sendError{text: "it refused the message with the code 554", final: true}},
	} {
		relay := notifytest.NewMailServer(t, notifytest.MailOptions{Login: "PLAIN", Refusals: map[string]string{c.command: c.reply}})
		err := destination(t, Options{}, "smtp://me:pw@"+relay.Address+addresses+"&tls=none").Send(t.Context(), TestEvent("prod", start))
		assert.Equal(t, &c.want, err)
		assert.Equal(t, c.want.delivered, len(relay.Letters()) == 1)
	}
	relay := notifytest.NewMailServer(t, notifytest.MailOptions{Login: "PLAIN"})
	err := destination(t, Options{}, "smtp://me:pw@"+relay.Address+addresses).Send(t.Context(), TestEvent("prod", start))
	assert.ErrorContains(t, err, "does not offer STARTTLS")
}

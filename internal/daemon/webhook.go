package daemon

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/time/rate"

	"github.com/osgitops/osgitops/internal/textfile"
)

// The webhook's limits. A call that is turned away costs no more than the wait for the next --git-interval.
const (
	maxWebhookBody            = 1 << 20
	webhookRate, webhookBurst = 2, 20
)

func readWebhookSecret(file string) ([]byte, error) {
	if file == "" {
		return nil, nil
	}
	secret, err := textfile.Read(file)
	secret = bytes.TrimSpace(secret)
	if err == nil && len(secret) == 0 {
		err = fmt.Errorf("%s is empty; put the secret that the forge has in it", file)
	}
	if err != nil {
		return nil, fmt.Errorf("--webhook-secret-file: %w", err)
	}
	return secret, nil
}

// newWebhook returns a handler that only asks for a fetch. It reads nothing in the body: the remote says what changed.
func newWebhook(secret func() []byte, fetch func(http.Header)) http.HandlerFunc {
	// Strangers have an allowance of their own, so that they cannot use up the forge's.
	limits := map[bool]*rate.Limiter{true: rate.NewLimiter(webhookRate, webhookBurst), false: rate.NewLimiter(webhookRate, webhookBurst)}
	return func(w http.ResponseWriter, r *http.Request) {
		key := secret()
		if key == nil {
			http.Error(w, "the webhook is off; set --webhook-secret-file", http.StatusNotFound)
			return
		}
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "the webhook takes POST", http.StatusMethodNotAllowed)
			return
		}
		mac := hmac.New(sha256.New, key)
		_, err := io.Copy(mac, http.MaxBytesReader(w, r.Body, maxWebhookBody))
		genuine := err == nil && authentic(r.Header, key, mac.Sum(nil))
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case !limits[genuine].Allow():
			w.Header().Set("Retry-After", "1")
			http.Error(w, "too many calls", http.StatusTooManyRequests)
		case tooLarge:
			http.Error(w, "the body is over 1 MiB", http.StatusRequestEntityTooLarge)
		case !genuine:
			http.Error(w, "the signature or the token is missing or wrong", http.StatusUnauthorized)
		default:
			fetch(r.Header)
			w.WriteHeader(http.StatusAccepted)
		}
	}
}

// onWebhook takes a call of the webhook. Git shows no pull requests, so the forge is asked about those.
func (d *Daemon) onWebhook(header http.Header) {
	d.fetches.send()
	if concernsPull(header) {
		d.session.Load().forge.lookAtPulls()
	}
}

// concernsPull reports whether the event is that a pull request was opened or has changed.
func concernsPull(h http.Header) bool {
	event := cmp.Or(h.Get("X-Gitea-Event"), h.Get("X-GitHub-Event"), h.Get("X-Gitlab-Event"))
	return event == "pull_request" || event == "Merge Request Hook"
}

// authentic checks GitLab's token, or the signature of GitHub, Gitea or Forgejo.
func authentic(h http.Header, key, sum []byte) bool {
	if token := h.Get("X-Gitlab-Token"); token != "" {
		given, want := sha256.Sum256([]byte(token)), sha256.Sum256(key)
		return hmac.Equal(given[:], want[:])
	}
	given, err := hex.DecodeString(cmp.Or(strings.TrimPrefix(h.Get("X-Hub-Signature-256"), "sha256="), h.Get("X-Gitea-Signature")))
	return err == nil && hmac.Equal(given, sum)
}

package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	// webhookVersion changes only if a field of the body goes, or changes its meaning.
	webhookVersion = 1
	// minSecret is the least number of bytes that Standard Webhooks allows.
	minSecret   = 24
	webhookForm = "write webhook+https://HOST/PATH#secret=whsec_KEY, and make KEY with: openssl rand -base64 32"
)

// webhook returns a sender that signs as Standard Webhooks does. The secret is in the URL's fragment, which is no part of a request.
func (o Options) webhook(u *url.URL, fragment string) (sender, error) {
	secret, found := strings.CutPrefix(fragment, "secret=")
	if !found {
		return nil, errors.New("a webhook needs a secret to sign with; " + webhookForm)
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
	if err != nil || len(key) < minSecret {
		return nil, errors.New("the secret must be at least 24 bytes in Base64; " + webhookForm)
	}
	return func(ctx context.Context, m message) error {
		body := encode(struct {
			Version int `json:"version"`
			Event
			Dropped int `json:"dropped,omitempty"`
		}{webhookVersion, m.Event, m.dropped})
		timestamp := strconv.FormatInt(m.sent.Unix(), 10)
		header := http.Header{"Webhook-Id": {m.ID}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {sign(key, m.ID, timestamp, body)}}
		return o.call(ctx, http.MethodPost, u.String(), header, body)
	}, nil
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

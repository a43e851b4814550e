package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatKeystoneWouldRefuseOrSpoilIsAnError(t *testing.T) {
	endpoint := func(url string) string {
		return native("Endpoint", "a", "{service: {existing: a}, interface: public, url: '"+url+"'}")
	}
	for text, want := range map[string]string{
		native("Project", "a", "{tags: [a/b]}"):     "slash",
		native("Project", "a", "{name: ' a'}"):      "begins or ends with a space",
		native("Project", "a", "{domain: Default}"): "is not defined",
		endpoint("api.example.org"):                 "is not an address",
		endpoint("https://a.example.org/%(team)s"):  "cannot fill in",
		endpoint("https://a.example.org/a%20b"):     "cannot fill in",
	} {
		assert.Contains(t, files{"a.yaml": text}.errors("."), want)
	}
	assert.Empty(t, files{"a.yaml": endpoint("https://a.example.org/$(tenant_id)s/%(project_id)s/a%%20b")}.errors("."))
}

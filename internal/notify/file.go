package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/textfile"
)

// Options say how destinations are reached. The zero value uses the host's network and its trusted certificates.
type Options struct {
	// Tests set these.
	transport http.RoundTripper
	roots     *x509.CertPool
}

func (o Options) tlsConfig(host string) *tls.Config {
	return &tls.Config{ServerName: host, RootCAs: o.roots, MinVersion: tls.VersionTLS12}
}

// sender makes one try to deliver a message. Its error is a *sendError.
type sender func(context.Context, message) error

// ReadFile reads the destinations, one URL to a line. It uses no network. Its error names each bad line, and shows none.
func ReadFile(path string, o Options) ([]*Destination, error) {
	content, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(string(content)) == "" { // as under the unit, if the file is missing
		return nil, fmt.Errorf("%s is empty; give it one URL to a line, or take out --notify-file", path)
	}
	var destinations []*Destination
	var errs []error
	for i, line := range strings.Split(string(content), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		d, err := o.parse(words)
		if err == nil {
			err = checkDistinct(d, destinations)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s:%d: %w", path, i+1, err))
			continue
		}
		d.Line = i + 1
		destinations = append(destinations, d)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return destinations, nil
}

func checkDistinct(d *Destination, earlier []*Destination) error {
	if i := slices.IndexFunc(earlier, func(other *Destination) bool { return other.key == d.key }); i >= 0 {
		return fmt.Errorf("this is the same destination as on line %d; remove one of them", earlier[i].Line)
	}
	return nil
}

const prefixAdvice = "put slack+, mattermost+, teams+, matrix+ or webhook+ before https://"

func (o Options) parse(words []string) (*Destination, error) {
	if len(words) > 1 && !strings.HasPrefix(words[1], "#") {
		return nil, errors.New("a line holds one URL, and then at most a comment that begins with #; write a space in a URL as %20")
	}
	// The fragment holds a secret in Base64 or a token, and is taken as it is written.
	address, fragment, _ := strings.Cut(words[0], "#")
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || !isPort(u.Port()) {
		return nil, errors.New("this is not a URL with a scheme and a host; in a user name or a password, percent-encode each of : / ? # @ %")
	}
	d := &Destination{}
	d.Service, err = serviceOf(u)
	if err != nil {
		return nil, err
	}
	if _, scheme, found := strings.Cut(u.Scheme, "+"); found {
		u.Scheme = scheme
	}
	// A password may be weak enough to be guessed from a digest, so it is left out.
	d.key = digest(d.Service, u.Host, u.Path, u.RawQuery)
	switch d.Service {
	case "slack":
		d.send, err = o.hook(u, fragment, slackBody)
	case "mattermost":
		d.send, err = o.hook(u, fragment, mattermostBody)
	case "teams":
		d.send, err = o.hook(u, fragment, teamsBody)
	case "matrix":
		d.send, err = o.matrix(u, fragment)
	case "webhook":
		d.send, err = o.webhook(u, fragment)
	default:
		d.send, err = o.mail(u, fragment)
	}
	return d, err
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return text == "" || err == nil
}

// serviceOf returns the service that a URL's scheme names or, for a plain one, that gives out URLs like it.
func serviceOf(u *url.URL) (string, error) {
	service, scheme, _ := strings.Cut(u.Scheme, "+")
	overHTTP := scheme == "https" || scheme == "http"
	switch {
	case u.Scheme == "https" || u.Scheme == "http":
		return recognize(u)
	case u.Scheme == "smtp" || u.Scheme == "smtps":
		return "mail", nil
	case overHTTP && slices.Contains([]string{"slack", "mattermost", "teams", "matrix", "webhook"}, service):
		return service, nil
	case service == "slack" || service == "mattermost" || service == "teams":
		return "", errors.New("write the https:// URL of the incoming webhook or the workflow, just as the service shows it")
	case service == "matrix":
		return "", errors.New(matrixForm)
	case service == "webhook" || service == "generic":
		return "", errors.New(webhookForm)
	}
	return "", errors.New("the scheme is not known; write smtp:// or smtps:// for mail, or " + prefixAdvice)
}

var (
	teamsHost      = regexp.MustCompile(`\.(logic\.azure\.(com|us|cn)|api\.powerplatform\.com)$`)
	mattermostPath = regexp.MustCompile(`/hooks/[a-z0-9]{26}$`)
)

func recognize(u *url.URL) (string, error) {
	host := strings.ToLower(u.Hostname())
	slack := host == "hooks.slack.com" || host == "hooks.slack-gov.com"
	teams := teamsHost.MatchString(host)
	switch {
	case (slack || teams) && u.Scheme != "https":
		return "", errors.New("this service's URLs begin with https://")
	case slack && !strings.HasPrefix(u.Path, "/services/"):
		return "", errors.New("this is not the URL of a Slack app's incoming webhook; those of Workflow Builder do not take messages")
	case slack:
		return "slack", nil
	case teams && !strings.Contains(u.RawQuery, "sig="):
		return "", errors.New("the workflow's URL has no signature; copy all of it, and let anyone who has it trigger the workflow")
	case teams:
		return "teams", nil
	case strings.HasSuffix(host, ".office.com"):
		return "", errors.New("this is a connector, which Microsoft is retiring; make a webhook with the Workflows app of Teams, and write its URL")
	case mattermostPath.MatchString(u.Path):
		return "mattermost", nil
	}
	return "", errors.New("the URL does not show which service it is for; " + prefixAdvice)
}

package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/osgitops/osgitops/internal/textfile"
)

// credentials are all that a login depends on, so that comparing two of them shows a rotation.
type credentials struct {
	entry
	keystone endpoint
	auth     gophercloud.AuthOptions
	tls      tlsSettings
}

func readCredentials(opts Options) (*credentials, error) {
	opts.Getenv = trimmedEnv(opts.Getenv)
	e, err := findEntry(opts)
	if err != nil {
		return nil, err
	}
	e.regions = nil
	c := &credentials{entry: e}
	err = cmp.Or(c.readAuthURL(), c.readIdentity(), c.readTLS(opts.Getenv))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e, err)
	}
	return c, nil
}

// trimmedEnv reads variables without a byte-order mark or a final carriage return. A password may hold any character, so
// it is trimmed only if it comes from an openrc with CRLF line ends, which shows in the variable that names the cloud.
// Otherwise it is sent as it is, and refusalAdvice names the character if Keystone refuses it.
func trimmedEnv(getenv func(string) string) func(string) string {
	crlf := strings.HasSuffix(getenv("OS_AUTH_URL"), "\r") || strings.HasSuffix(getenv("OS_CLOUD"), "\r")
	return func(name string) string {
		if !crlf && (name == "OS_PASSWORD" || name == "OS_APPLICATION_CREDENTIAL_SECRET") {
			return getenv(name)
		}
		return textfile.TrimValue(getenv(name))
	}
}

func (c *credentials) secret() string {
	return cmp.Or(c.auth.Password, c.auth.ApplicationCredentialSecret, c.auth.TokenID)
}

// url returns a setting that is a URL, in which a profile may have left the region open.
func (c *credentials) url(key string) string {
	return strings.ReplaceAll(strings.TrimSpace(c.settings[key]), "{region_name}", c.settings["region_name"])
}

func (c *credentials) readAuthURL() (err error) {
	if c.settings["auth_url"] == "" {
		return c.missing("auth_url")
	}
	c.keystone, err = newEndpoint(Identity, c.url("auth_url"), "")
	if err != nil {
		return fmt.Errorf("%s %w", c.keyName("auth_url"), err)
	}
	return nil
}

func (c *credentials) missing(key string) error {
	if isSecret(key) && c.file != "" {
		return fmt.Errorf("%s is missing; set it under auth, in secure.yaml, or in OS_%s", key, strings.ToUpper(key))
	}
	return fmt.Errorf("%s is missing", c.keyName(key))
}

func (c *credentials) authType() string {
	s := c.settings
	switch given := strings.TrimPrefix(strings.ToLower(s["auth_type"]), "v3"); {
	case given != "":
		return given
	case s["application_credential_id"] != "", s["application_credential_name"] != "":
		return "applicationcredential"
	case s["token"] != "" && s["password"] == "":
		return "token"
	}
	return "password"
}

func (c *credentials) readIdentity() error {
	s, a := c.settings, &c.auth
	var secret string
	switch c.authType() {
	case "password":
		secret, a.Password = "password", s["password"]
	case "token":
		secret, a.TokenID = "token", strings.TrimSpace(textfile.TrimValue(s["token"]))
	case "applicationcredential", "application_credential":
		secret, a.ApplicationCredentialSecret = "application_credential_secret", s["application_credential_secret"]
		a.ApplicationCredentialID, a.ApplicationCredentialName = s["application_credential_id"], s["application_credential_name"]
		if a.ApplicationCredentialID == "" && a.ApplicationCredentialName == "" {
			return c.missing("application_credential_id")
		}
	default:
		return fmt.Errorf("%s %q is not supported; use password, token or v3applicationcredential "+
			"(`openstack application credential create osgitops` makes one)", c.keyName("auth_type"), s["auth_type"])
	}
	if s[secret] == "" {
		return c.missing(secret)
	}
	switch {
	case a.TokenID != "", a.ApplicationCredentialID != "":
	case s["user_id"] != "":
		a.UserID = s["user_id"]
	case s["username"] != "":
		a.Username = s["username"]
		a.DomainID, a.DomainName = c.domain("user_")
	default:
		return c.missing("username")
	}
	a.Scope = &gophercloud.AuthScope{}
	switch {
	case a.ApplicationCredentialSecret != "": // It has its project, and Keystone refuses a scope.
	case s["trust_id"] != "":
		a.Scope.TrustID = s["trust_id"]
	case s["project_id"] != "":
		a.Scope.ProjectID = s["project_id"]
	case s["project_name"] != "":
		a.Scope.ProjectName = s["project_name"]
		a.Scope.DomainID, a.Scope.DomainName = c.domain("project_")
	}
	return nil
}

// domain gives the ID or else the name of the user's or the project's domain.
func (c *credentials) domain(of string) (id, name string) {
	for _, prefix := range []string{of, "", "default_"} {
		if id := c.settings[prefix+"domain_id"]; id != "" {
			return id, ""
		}
		if name := c.settings[prefix+"domain_name"]; name != "" {
			return "", name
		}
	}
	return cmp.Or(c.settings["default_domain"], "default"), ""
}

func (c *credentials) readTLS(getenv func(string) string) error {
	verify, err := c.boolean("verify", true)
	if err != nil {
		return err
	}
	insecure, err := c.boolean("insecure", false)
	if err != nil {
		return err
	}
	c.tls.insecure = insecure || !verify
	for key, pem := range map[string]*[]byte{"cacert": &c.tls.ca, "cert": &c.tls.cert, "key": &c.tls.key} {
		path := c.settings[key]
		if path == "" || key == "cacert" && c.tls.insecure {
			continue
		}
		if strings.Contains(path, "-----") {
			return fmt.Errorf("%s must be the path of a file, not its content", c.keyName(key))
		}
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(getenv("HOME"), rest)
		}
		if _, err := os.Stat(path); err != nil && !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(c.file), path)
		}
		if *pem, err = textfile.ReadKeys(path); err != nil {
			return fmt.Errorf("%s: %w", c.keyName(key), err)
		}
	}
	return nil
}

func (c *credentials) boolean(key string, unset bool) (bool, error) {
	switch strings.ToLower(c.settings[key]) {
	case "":
		return unset, nil
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s must be true or false; a CA's file goes in %s", c.keyName(key), c.keyName("cacert"))
}

// parseURL's errors do not repeat the text, which may have a password in it.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Host == "":
		return nil, errors.New("is not a URL such as https://cloud.example.com:5000")
	case u.User != nil:
		return nil, errors.New("must not have a user or a password in it")
	}
	return u, nil
}

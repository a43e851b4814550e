package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/osgitops/osgitops/internal/resource"
)

// folder writes files, given as name and content in turn.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return dir
}

func read(t *testing.T, clouds string, variables ...string) (*credentials, error) {
	t.Helper()
	return readCredentials(Options{File: filepath.Join(folder(t, "clouds.yaml", clouds), "clouds.yaml"), Getenv: env(variables...)})
}

func withAuth(auth string) string {
	return "clouds: {c: {auth: {auth_url: 'https://k.test', " + auth + "}}}"
}

// captured keeps a request and sends nothing.
type captured struct{ request *http.Request }

func (c *captured) RoundTrip(r *http.Request) (*http.Response, error) {
	c.request = r
	return nil, http.ErrAbortHandler
}

func TestATokenWithNoProjectIsLookedUpAndNotTraded(t *testing.T) {
	creds, err := read(t, withAuth("token: t"))
	require.NoError(t, err)
	var sent captured
	require.ErrorIs(t, creds.tokenRequest().do(t.Context(), http.Client{Transport: &sent}, "test"), http.ErrAbortHandler)
	r := sent.request
	assert.Equal(t, []string{"GET", "t", "t", "test"}, []string{r.Method, r.Header.Get("X-Auth-Token"), r.Header.Get("X-Subject-Token"), r.UserAgent()})
}

func TestEachFormOfCredentialsMakesTheRequestThatKeystoneExpects(t *testing.T) {
	user := func(user, scope string) string {
		return `{"identity":{"methods":["password"],"password":{"user":{"password":"s",` + user + `}}},"scope":` + scope + `}`
	}
	app := func(fields string) string {
		return `{"identity":{"methods":["application_credential"],"application_credential":{"secret":"s",` + fields + `}}}`
	}
	for auth, want := range map[string]string{
		"username: u, password: s, project_name: p, user_domain_name: a, project_domain_id: b": user(`"name":"u","domain":{"name":"a"}`, `{"project":{"name":"p","domain":{"id":"b"}}}`),
		"username: u, password: s, tenant_name: p, domain_name: d":                             user(`"name":"u","domain":{"name":"d"}`, `{"project":{"name":"p","domain":{"name":"d"}}}`),
		"username: u, password: s, project-name: p":                                            user(`"name":"u","domain":{"id":"default"}`, `{"project":{"name":"p","domain":{"id":"default"}}}`),
		"user_id: i, username: u, password: s, project_id: j, project_name: p, domain_id: d":   user(`"id":"i"`, `{"project":{"id":"j"}}`),
		"user_id: i, password: s, trust_id: t":                                                 user(`"id":"i"`, `{"OS-TRUST:trust":{"id":"t"}}`),
		"application_credential_id: i, application_credential_secret: s, project_name: p":      app(`"id":"i"`),
		"application_credential_name: n, application_credential_secret: s, username: u":        app(`"name":"n","user":{"name":"u","domain":{"id":"default"}}`),
		"token: t, project_id: j, username: u":                                                 `{"identity":{"methods":["token"],"token":{"id":"t"}},"scope":{"project":{"id":"j"}}}`,
	} {
		fromFile, err := read(t, withAuth(auth))
		require.NoError(t, err, auth)
		variables := []string{"OS_AUTH_URL=https://k.test/v2.0/"}
		for pair := range strings.SplitSeq(auth, ", ") {
			key, value, _ := strings.Cut(pair, ": ")
			variables = append(variables, "OS_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))+"="+value)
		}
		fromEnv, err := readCredentials(Options{Getenv: env(variables...)})
		require.NoError(t, err, auth)
		for _, creds := range []*credentials{fromFile, fromEnv} {
			var sent captured
			require.ErrorIs(t, creds.tokenRequest().do(t.Context(), http.Client{Transport: &sent}, "test"), http.ErrAbortHandler)
			body, _ := io.ReadAll(sent.request.Body)
			assert.JSONEq(t, `{"auth":`+want+`}`, string(body), auth)
			assert.Equal(t, "https://k.test/v3/auth/tokens", sent.request.URL.String())
		}
	}
}

func TestAPasswordKeepsItsSpellingHoweverTheFileWasSaved(t *testing.T) {
	for _, secret := range []string{"0123", "no", "1e5", "22.10", "0x1F", "2001-01-01", "pä{ss}"} {
		plain := "--- # mine\nshared: &base\n  auth_url: https://k.test\n  username: other\nclouds:\n  c:\n    auth:\n      username: u\n      <<: *base\n      password: " + secret + "\n"
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
		require.NoError(t, err)
		for _, text := range []string{plain, strings.ReplaceAll(plain, "\n", "\r\n"), "\ufeff" + plain, wide} {
			creds, err := read(t, text)
			require.NoError(t, err)
			assert.Equal(t, []string{"u", secret}, []string{creds.auth.Username, creds.auth.Password})
		}
	}
}

func TestProfileSecureFileAndRegionAreLaidOverEachOther(t *testing.T) {
	home := folder(t,
		".config/openstack/clouds.yml", "clouds: {c: {profile: acme, auth: {username: u, password: old}, regions: [one, {name: two, values: {interface: internal}}]}}",
		".config/openstack/secure.yaml", "clouds: {c: {auth: {password: new}}}",
		".config/openstack/clouds-public.yaml", "public-clouds: {acme: {interface: admin, auth: {auth_url: 'https://{region_name}.test', username: x}}}")
	for region, want := range map[string]string{"": "https://one.test/v3/ u new admin", "two": "https://two.test/v3/ u new internal"} {
		creds, err := readCredentials(Options{Getenv: env("HOME="+home, "OS_REGION_NAME="+region)})
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join([]string{creds.keystone.versioned, creds.auth.Username, creds.auth.Password, creds.settings["interface"]}, " "))
	}
	_, err := New(Options{Getenv: env("HOME="+home, "OS_REGION_NAME=three")})
	require.ErrorContains(t, err, `region "three" is not one of its regions: one, two`)
}

func TestTheFirstFileOfTheSearchIsUsed(t *testing.T) {
	var files []string
	for name, path := range map[string]string{"named": "my.yaml", "systemd": "run/clouds.yaml", "here": "cwd/clouds.json", "xdg": "xdg/openstack/clouds.yaml"} {
		files = append(files, path, strings.Replace(withAuth("username: u, password: s"), "{c:", "{"+name+":", 1))
	}
	dir := folder(t, files...)
	var variables []string
	expect := func(name string, variable string) {
		variables = append(variables, variable)
		c, err := New(Options{Getenv: env(variables...)})
		require.NoError(t, err)
		assert.Equal(t, name, c.Name())
	}
	expect("xdg", "XDG_CONFIG_HOME="+filepath.Join(dir, "xdg"))
	t.Chdir(filepath.Join(dir, "cwd"))
	expect("here", "")
	expect("systemd", "CREDENTIALS_DIRECTORY="+filepath.Join(dir, "run"))
	expect("named", "OS_CLIENT_CONFIG_FILE="+filepath.Join(dir, "my.yaml"))
	variables = append(variables, "OS_USERNAME=u", "OS_PASSWORD=s")
	expect("envvars", "OS_AUTH_URL=https://k.test")
	expect("named", "OS_CLOUD=named")
}

func TestTheEnvironmentFillsGapsInAnEntryButOverridesNothing(t *testing.T) {
	variables := []string{"OS_PASSWORD=env", "OS_PROJECT_ID=other", "OS_REGION_NAME=env"}
	creds, err := read(t, withAuth("username: u, project_name: p"), variables...)
	require.NoError(t, err)
	assert.Equal(t, []string{"env", "env", ""}, []string{creds.auth.Password, creds.settings["region_name"], creds.auth.Scope.ProjectID})
	creds, err = read(t, withAuth("username: u, password: own, region_name: own"), variables...)
	require.NoError(t, err)
	assert.Equal(t, []string{"own", "own"}, []string{creds.auth.Password, creds.settings["region_name"]})
}

func TestBadCredentialsSayWhatIsWrongWithoutTheSecret(t *testing.T) {
	block := "clouds:\n  c:\n    auth:\n      password: "
	for text, want := range map[string]string{
		block + "*hunter2":                       "not valid YAML",
		block + "hunter2: x":                     "clouds.yaml:4: not valid YAML",
		block + "!hunter2":                       "clouds.yaml:4:17: this value is not read as text; put it in quotes",
		block + "{hunter2}":                      "put it in quotes",
		block + "a\n      password: hunter2":     "clouds.yaml:5:7: this key repeats the one on line 4",
		"clouds: {c: {auth: hunter2}}":           `expected "key: value" lines`,
		"clouds: &a {<<: *a}":                    "merged into itself",
		"":                                       `no entries under "clouds:"`,
		"clouds: {a: {}, b: {}}":                 "choose one with --cloud or OS_CLOUD: a, b",
		"clouds: {c: {profile: acme}}":           `profile "acme" is in no clouds-public.yaml`,
		"clouds: {c: {regions: one}}":            "regions must be a list",
		"clouds: {c: {regions: [{values: {}}]}}": "this region needs a name",
		"clouds: {c: {}}":                        "auth_url is missing",
		"clouds: {c: {auth_url: 'k.test:5000'}}": "auth_url is not a URL",
		"clouds: {c: {auth_url: 'https://u:hunter2@k.test'}}": "must not have a user or a password",
		withAuth("username: u"):                               "password is missing; set it under auth, in secure.yaml, or in OS_PASSWORD",
		withAuth("password: hunter2"):                         "username is missing",
		withAuth("auth_type: v3oidcpassword"):                 `auth_type "v3oidcpassword" is not supported`,
		withAuth("token: hunter2, verify: maybe"):             "verify must be true or false",
		withAuth("token: t, cacert: nowhere.pem"):             "cacert: open ",
		withAuth("token: t, key: '-----BEGIN hunter2'"):       "key must be the path of a file",
		strings.Repeat("#", 8<<20+1):                          "larger than 8 MiB",
	} {
		_, err := read(t, text)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "clouds.yaml")
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := read(t, "clouds: {a: {}}", "OS_CLOUD=b")
	require.ErrorContains(t, err, `has no cloud "b"; it has: a`)
}

func TestAMistakeInACompanionFileNamesThatFile(t *testing.T) {
	for want, files := range map[string][]string{
		"secure.yaml:1: not valid YAML":                  {"secure.yaml", "a: b: c"},
		`secure.yaml:1:13: expected "key: value"`:        {"secure.yaml", "clouds: {c: x}"},
		"clouds-public.yaml:1: not valid YAML":           {"clouds-public.yaml", "a: b: c"},
		`clouds-public.yaml:1:54: expected "key: value"`: {"clouds-public.yaml", "public-clouds: {acme: {regions: [{name: one, values: x}]}}"},
	} {
		dir := folder(t, append(files, "clouds.yaml", withAuth("token: t, profile: acme"))...)
		_, err := New(Options{File: filepath.Join(dir, "clouds.yaml"), Getenv: env()})
		require.ErrorContains(t, err, want)
	}
}

func TestANamedFileMustExist(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.yaml")
	_, err := New(Options{File: absent, Getenv: env()})
	require.ErrorContains(t, err, "there is no file "+absent+", which was given as the clouds.yaml")
	_, err = read(t, withAuth("token: t"), "OS_CLIENT_SECURE_FILE="+absent)
	require.ErrorContains(t, err, "which was given as the secure.yaml")
}

func TestMergeKeysCostNoMoreThanTheFilesSize(t *testing.T) {
	text := "a0: &a0 {auth_url: 'https://k.test', token: t}\n"
	for i := 1; i <= 60; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	_, err := read(t, text+"clouds: {c: *a60}")
	require.NoError(t, err)
}

// secureFake serves TLS, and has its certificate and key beside its clouds.yaml.
func secureFake(t *testing.T, clients tls.ClientAuthType) *fake {
	t.Helper()
	f := unstartedFake(t, ok)
	f.TLS, f.Config.ErrorLog = &tls.Config{ClientAuth: clients, MinVersion: tls.VersionTLS12}, log.New(io.Discard, "", 0)
	f.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(f.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	f.file = filepath.Join(folder(t,
		"cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})),
		"key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))), "clouds.yaml")
	return f
}

func TestCertificatesAreCheckedUnlessTheEntrySaysOtherwise(t *testing.T) {
	f := secureFake(t, tls.NoClientCert)
	f.write(password, "")
	_, err := f.client().Login(t.Context())
	require.ErrorContains(t, err, "name the cloud's CA in cacert")
	assert.Equal(t, resource.Terminal, resource.ClassOf(err))
	for _, setting := range []string{"cacert: cert.pem", "verify: False", "verify: no", "insecure: true"} {
		f.write(password, setting)
		require.NoError(t, f.client().Do(t.Context(), networks("GET"), nil), setting)
	}
}

func TestAClientCertificateIsPresented(t *testing.T) {
	f := secureFake(t, tls.RequireAnyClientCert)
	f.write(password, "cacert: cert.pem")
	_, err := f.client().Login(t.Context())
	require.Error(t, err)
	f.write(password, "cacert: cert.pem\n    cert: cert.pem\n    key: key.pem")
	require.NoError(t, f.client().Do(t.Context(), networks("GET"), nil))
}

func TestACAFileWorksThroughAProxy(t *testing.T) {
	f := secureFake(t, tls.NoClientCert)
	var tunnels atomic.Int32
	// Loopback addresses are never proxied, so the cloud gets the name in its certificate, which only the proxy dials.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tunnels.Add(1)
		far, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", f.Listener.Addr().String())
		if !assert.NoError(t, err) {
			return
		}
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
		_ = near.Close()
	}))
	defer proxy.Close()
	f.URL = "https://example.com"
	f.write(password, "cacert: cert.pem")
	c := f.client(func(o *Options) { o.Getenv = env("HTTPS_PROXY=" + proxy.URL) })
	c.logins.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != proxy.Listener.Addr().String() {
			return nil, fmt.Errorf("%s was dialled without the proxy", address)
		}
		return (&net.Dialer{}).DialContext(ctx, network, address)
	}
	require.NoError(t, c.Do(t.Context(), networks("GET"), nil))
	assert.EqualValues(t, 1, tunnels.Load(), "the login's connection is kept for the call")
}

func TestAMistakeInAnotherEntryDoesNotMatter(t *testing.T) {
	_, err := read(t, "clouds:\n  other: {a: !vault x, a: 1}\n  c: {auth_url: 'https://k.test', token: t}\n---\nnotes", "OS_CLOUD=c")
	require.NoError(t, err)
}

func TestOfSeveralMergeKeysTheLastWinsAndOfAListTheFirst(t *testing.T) {
	const shared = "a: &a {auth_url: 'https://k.test', token: a}\nb: &b {token: b}\n"
	for entry, want := range map[string]string{"{<<: *a, <<: *b}": "b", "{<<: [*a, *b]}": "a"} {
		creds, err := read(t, shared+"clouds: {c: "+entry+"}")
		require.NoError(t, err)
		assert.Equal(t, want, creds.auth.TokenID, entry)
	}
}

func TestAnOpenrcWithCRLFLineEndsLogsInAsOneWithLF(t *testing.T) {
	for name, openrc := range map[string]string{
		"variables": "OS_AUTH_URL=URL OS_USERNAME=u OS_PASSWORD=" + password + " OS_PROJECT_NAME=p OS_PROJECT_ID= OS_REGION_NAME=RegionOne OS_INTERFACE=public",
		"an entry":  "OS_CLOUD=test OS_CLIENT_CONFIG_FILE=FILE OS_PASSWORD=" + password,
	} {
		f := newFake(t, ok)
		f.write("", "")
		for _, lineEnd := range []string{"", "\r"} {
			var variables []string
			for variable := range strings.FieldsSeq(openrc) {
				variables = append(variables, strings.NewReplacer("=URL", "="+f.URL, "=FILE", "="+f.file).Replace(variable)+lineEnd)
			}
			c, err := New(Options{Getenv: env(variables...)})
			require.NoError(t, err, name)
			require.NoError(t, c.Do(t.Context(), networks("GET"), nil), name)
		}
		assert.Equal(t, f.logins[0], f.logins[1], name)
	}
}

func TestATokenLosesItsByteOrderMarkAndLineEnd(t *testing.T) {
	for _, token := range []string{"\ufeffgAAAA\r", "\xff\xfegAAAA\r"} {
		fromEnv, err := readCredentials(Options{Getenv: env("OS_AUTH_URL=https://k.test", "OS_TOKEN="+token)})
		require.NoError(t, err)
		assert.Equal(t, "gAAAA", fromEnv.auth.TokenID)
	}
	fromFile, err := read(t, withAuth(`token: "\ufeffgAAAA\r\n"`))
	require.NoError(t, err)
	assert.Equal(t, "gAAAA", fromFile.auth.TokenID)
}

func TestAnInvisibleCharacterInARefusedPasswordIsNamed(t *testing.T) {
	for secret, want := range map[string]string{
		"\ufeff" + password:   "starts with a byte-order mark",
		"\xff\xfe" + password: "starts with the byte-order mark of UTF-16",
		password + "\r":       "ends in a carriage return",
		password + "\n":       "ends in a line break",
	} {
		for _, variables := range [][]string{
			{"OS_USERNAME=u", "OS_PASSWORD=" + secret},
			{"OS_APPLICATION_CREDENTIAL_ID=i", "OS_APPLICATION_CREDENTIAL_SECRET=" + secret},
		} {
			f := newFake(t, ok)
			c, err := New(Options{Getenv: env(append(variables, "OS_AUTH_URL="+f.URL)...)})
			require.NoError(t, err)
			_, err = c.Login(t.Context())
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), password)

			if utf8.ValidString(secret) {
				f.change(func() { f.password = secret })
				_, err = c.Login(t.Context())
				require.NoError(t, err, "a password that does have the character works")
			}
		}
	}
}

func TestCertificatesAndKeysWorkHoweverTheyWereSaved(t *testing.T) {
	for name, save := range map[string]func(string) (string, error){
		"a mark and CRLF":   func(s string) (string, error) { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n"), nil },
		"a Latin-1 comment": func(s string) (string, error) { return "# Soci\xe9t\xe9\n" + s, nil },
		"UTF-16":            unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
	} {
		f := secureFake(t, tls.RequireAnyClientCert)
		for _, file := range []string{"cert.pem", "key.pem"} {
			path := filepath.Join(filepath.Dir(f.file), file)
			plain, err := os.ReadFile(path)
			require.NoError(t, err)
			saved, err := save(string(plain))
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		}
		f.write(password, "cacert: cert.pem\n    cert: cert.pem\n    key: key.pem")
		require.NoError(t, f.client().Do(t.Context(), networks("GET"), nil), name)
	}
}

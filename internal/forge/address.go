package forge

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/trust"
)

// address is where a repository is on a forge. Each field is escaped, and none ends in a slash.
type address struct {
	// web is the forge's front page, and root the root of its API.
	web, root string
	// project is the repository's path there, such as ops/cloud.
	project string
}

// String is the repository's page.
func (a address) String() string { return a.web + "/" + a.project }

var apiPaths = map[string]string{GitHub: "/api/v3", GitLab: "/api/v4", Gitea: "/api/v1"}

// webHosts has the hosts that serve only SSH or the API, with the host of their pages.
var webHosts = map[string]string{
	"ssh.github.com": "github.com", "www.github.com": "github.com", "api.github.com": "github.com", "altssh.gitlab.com": "gitlab.com",
}

// place is a URL in pieces. That of a local folder is empty.
type place struct {
	scheme, host string
	path         []string
	// ssh says that the path is a remote's over SSH, which never has the sub-path that the forge's pages are under.
	ssh bool
}

// locate works out the address from the Git remote, and from the forge's URL if one is given. That may be the front page, the
// root of the API or the repository's page. Neither is quoted in an error, since either may hold a password.
func locate(kind, remote, given string) (address, error) {
	if apiPaths[kind] == "" {
		return address{}, fmt.Errorf("--forge: %q is not one of github, gitlab, gitea", kind)
	}
	if remote == "" {
		return address{}, errors.New("--forge reports on the commits of a repository; give one with --repo")
	}
	repo := parseRemote(remote)
	var site place
	if given != "" {
		var err error
		site, err = parseSite(given, apiPaths[kind])
		if err != nil {
			return address{}, err
		}
		if len(repo.path) < 2 {
			repo = site
		}
	}
	if len(repo.path) < 2 {
		return address{}, errors.New("--repo names no repository on a forge; give its URL there, such as https://git.example.org/ops/cloud.git, " +
			"with --repo or --forge-url")
	}

	// Only GitLab nests its groups. So on the others, what comes before the owner is a sub-path.
	project := repo.path
	if kind != GitLab {
		project = project[len(project)-2:]
	} else if n := len(site.path); !repo.ssh && n <= len(project)-2 && slices.Equal(project[:n], site.path) {
		project = project[n:]
	}
	if given == "" {
		site = repo
		if repo.ssh {
			site.path = nil
		}
	}
	if n := len(site.path) - len(project); n >= 0 && slices.EqualFunc(site.path[n:], project, strings.EqualFold) {
		site.path = site.path[:n]
	}
	return site.address(kind, project)
}

func (p place) address(kind string, project []string) (address, error) {
	host := strings.ToLower(p.host)
	if p.scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	}
	if web, ok := webHosts[host]; ok {
		host = web
	}
	name := (&url.URL{Host: host}).Hostname()
	if p.scheme == "http" && !trust.IsLoopback(name) {
		return address{}, fmt.Errorf("http://%s: the forge's token is not sent without TLS; give an https:// address with --forge-url", host)
	}
	a := address{web: p.scheme + "://" + host, project: escapePath(strings.Join(project, "/"))}
	if kind == GitHub && (host == "github.com" || strings.HasSuffix(host, ".ghe.com")) {
		if strings.Count(host, ".") > 2 {
			host = strings.TrimPrefix(host, "api.")
		}
		a.web = "https://" + host
		a.root = "https://api." + host
		return a, nil
	}
	for _, segment := range p.path {
		a.web += "/" + url.PathEscape(segment)
	}
	a.root = a.web + apiPaths[kind]
	return a, nil
}

// parseRemote returns the web server that goes with a Git remote. The port of an SSH server says nothing about that.
func parseRemote(remote string) place {
	if !strings.Contains(remote, "://") {
		m := regexp.MustCompile(`^(?:[^/:]+@)?(\[[0-9A-Fa-f:.]+\]|[\w.-]+):([^@]+)$`).FindStringSubmatch(remote)
		if m == nil {
			return place{}
		}
		return place{scheme: "https", host: m[1], path: segments(m[2]), ssh: true}
	}
	u, err := url.Parse(remote)
	if err != nil || u.Hostname() == "" {
		return place{}
	}
	switch u.Scheme {
	case "https", "http":
		return place{scheme: u.Scheme, host: u.Host, path: segments(u.Path)}
	case "ssh", "git+ssh":
		return place{scheme: "https", host: strings.TrimSuffix(u.Host, ":"+u.Port()), path: segments(u.Path), ssh: true}
	}
	return place{}
}

func parseSite(given, apiPath string) (place, error) {
	u, err := url.Parse(given)
	switch {
	case err != nil, u.Scheme != "https" && u.Scheme != "http", u.Hostname() == "", u.RawQuery != "", u.Fragment != "":
		return place{}, errors.New("--forge-url is not an address such as https://git.example.org")
	case u.User != nil:
		return place{}, errors.New("--forge-url holds a user or a password; leave that out, and put the token in --forge-token-file")
	}
	return place{scheme: u.Scheme, host: u.Host, path: segments(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), apiPath))}, nil
}

func segments(path string) []string {
	path = strings.TrimSuffix(strings.TrimRight(path, "/"), ".git")
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// escapePath escapes all but the slashes and the characters that never need it, so that the result is also safe in a Markdown link.
func escapePath(path string) string {
	return strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
}

// Package config reads the host's settings. One table gives the flags, the OSGITOPS_* variables, the keys of the settings
// file, the help and the manual's page. It assumes that the host's files are its operator's own; no setting comes from Git.
package config

import (
	"time"

	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/source"
)

// Settings are what the operator chose. Secrets are only ever the paths of files.
type Settings struct {
	Config, Instance, Owner, State string
	// OwnerSource is the flag, the variable or the line of the settings file that gave Owner.
	OwnerSource string
	// Etcd lists the members of the cluster that holds the state in place of the file.
	Etcd                                  []string
	EtcdCAFile, EtcdCertFile, EtcdKeyFile string

	Cloud, CloudsFile string
	ExtraClouds       []string
	CloudAliases      []string
	MaxConcurrency    int
	Timeout           time.Duration

	Drift      string
	MaxDeletes int
	Rules      string
	AgeKeyFile string
	// SecretKeyFile holds what secrets are generated from, and FormerSecretKey is the ID of the key that it replaces.
	SecretKeyFile, FormerSecretKey string

	Repo, Branch, Path, Dir, StatusBranch                            string
	SSHKeyFile, KnownHostsFile, GitTokenFile, GitUsername, GitCAFile string
	AllowedSigners, Approvers                                        string

	Interval, GitInterval, StuckAfter time.Duration
	// FullInterval is zero if every pass lists every server.
	FullInterval              time.Duration
	Window                    Window
	DryRun, Previews          bool
	Listen, WebhookSecretFile string
	LogLevel, LogFormat       string

	Forge, ForgeURL, ForgeTokenFile string
	NotifyFile                      string
}

// None turns off the status branch, the listener or the forge.
const None = "none"

// Group is a set of settings that commands take together.
type Group int

// The groups.
const (
	Installation Group = 1 << iota
	Cloud
	Planning
	Git
	Daemon
	Notifications

	All = Installation | Cloud | Planning | Git | Daemon | Notifications
)

// place says where a relative path is looked for.
type place int

const (
	notPath place = iota
	// plainPath is relative to the settings file that gave it.
	plainPath
	// credential is looked for in $CREDENTIALS_DIRECTORY first.
	credential
)

// setting is one row of the table. The word of its usage that is in backquotes names its value.
type setting struct {
	name    string
	group   Group
	to      any                // the field of Settings, whose type says how the text is read
	check   func(string) error // for a string
	minimum int                // for a number
	place   place
	// initial is the default as a user would write it, and otherwise describes a default that is worked out.
	initial, otherwise string
	usage              string
}

func (s *Settings) table() []setting {
	return []setting{
		{name: "config", group: Installation, to: &s.Config, usage: "read settings from this YAML `FILE`"},
		{name: "instance", group: Installation, to: &s.Instance, check: checkInstance,
			usage: "use the settings in /etc/osgitops/`NAME`.yaml and the state in /var/lib/osgitops/NAME"},
		{name: "owner", group: Installation, to: &s.Owner, check: resource.CheckOwner,
			usage: "this installation's `NAME`, which marks what it makes; required"},
		{name: "state", group: Installation, to: &s.State, place: plainPath,
			otherwise: "OWNER.db in $STATE_DIRECTORY, else in ~/.local/state/osgitops",
			usage:     "the state `FILE`; the Git cache and the control socket lie beside it"},
		{name: "etcd", group: Installation, to: &s.Etcd,
			usage: "keep the state in the etcd at these `ENDPOINTS`, with commas between them, so that several daemons can elect a leader"},
		{name: "etcd-ca-file", group: Installation, to: &s.EtcdCAFile, place: credential, otherwise: "the system's",
			usage: "the `FILE` of certificates to trust for etcd"},
		{name: "etcd-cert-file", group: Installation, to: &s.EtcdCertFile, place: credential, usage: "the `FILE` with the client certificate for etcd"},
		{name: "etcd-key-file", group: Installation, to: &s.EtcdKeyFile, place: credential, usage: "the `FILE` with that certificate's private key"},

		{name: "cloud", group: Cloud, to: &s.Cloud, otherwise: "$OS_CLOUD, else the OS_* variables", usage: "the `ENTRY` of clouds.yaml"},
		{name: "extra-cloud", group: Cloud, to: &s.ExtraClouds, usage: "a further `ENTRY` that manifests may name; repeatable"},
		{name: "cloud-alias", group: Cloud, to: &s.CloudAliases, usage: "a `NAME` that manifests use for the default cloud, such as ORC's cloudName; repeatable"},
		{name: "clouds-file", group: Cloud, to: &s.CloudsFile, place: credential,
			otherwise: "found as the openstack command finds it", usage: "the clouds.yaml `FILE`"},
		{name: "max-concurrency", group: Cloud, to: &s.MaxConcurrency, minimum: 1, initial: "16", usage: "at most `N` calls at once to each service"},
		{name: "timeout", group: Cloud, to: &s.Timeout, initial: "2m", usage: "the `DURATION` that one call to the cloud may take"},

		{name: "drift", group: Planning, to: &s.Drift, check: oneOf("correct", "report", "ignore"), initial: "correct",
			usage: "the `MODE` for changes made by hand, where a manifest has no policy.drift: correct, report or ignore"},
		{name: "max-deletes", group: Planning, to: &s.MaxDeletes, minimum: 0, initial: "10",
			usage: "hold the deletions of a plan that deletes more than `N` resources, or all of them"},
		{name: "rules", group: Planning, to: &s.Rules, place: credential,
			usage: "the `FILE` of rules that deny, hold or warn of steps; no commit can lift them"},
		{name: "age-key-file", group: Planning, to: &s.AgeKeyFile, place: credential, otherwise: "$SOPS_AGE_KEY_FILE",
			usage: "the `FILE` of age keys that decrypt secrets"},
		{name: "secret-key-file", group: Planning, to: &s.SecretKeyFile, place: credential,
			usage: "the `FILE` that generated secrets are derived from; back it up"},
		{name: "former-secret-key", group: Planning, to: &s.FormerSecretKey,
			usage: "the `ID` of a secret key that is given up, so that all which rests on it changes"},

		{name: "repo", group: Git, to: &s.Repo, usage: "the repository: an SSH or HTTPS `URL`, or a local path"},
		{name: "branch", group: Git, to: &s.Branch, otherwise: "the remote's default", usage: "the `BRANCH` to watch"},
		{name: "path", group: Git, to: &s.Path, check: checkInside, initial: ".", usage: "the `FOLDER` of the manifests in the repository"},
		{name: "dir", group: Git, to: &s.Dir, place: plainPath, usage: "watch this plain `FOLDER` in place of a repository"},
		{name: "status-branch", group: Git, to: &s.StatusBranch, otherwise: source.StatusPrefix + "OWNER",
			usage: "the `BRANCH` that reports go to, or none"},
		{name: "ssh-key-file", group: Git, to: &s.SSHKeyFile, place: credential, otherwise: "the agent's keys and those in ~/.ssh",
			usage: "the private key `FILE` for an SSH remote"},
		{name: "known-hosts-file", group: Git, to: &s.KnownHostsFile, place: credential, otherwise: "the user's and the system's",
			usage: "the `FILE` with the SSH remote's host key"},
		{name: "git-token-file", group: Git, to: &s.GitTokenFile, place: credential, usage: "the `FILE` with the token or password for an HTTPS remote"},
		{name: "git-username", group: Git, to: &s.GitUsername, otherwise: "the URL's, else git", usage: "the user `NAME` for the remote"},
		{name: "git-ca-file", group: Git, to: &s.GitCAFile, place: credential, usage: "a `FILE` of further certificates to trust for an HTTPS remote"},
		{name: "allowed-signers", group: Git, to: &s.AllowedSigners, place: credential,
			usage: "apply only commits that are signed by an SSH or OpenPGP key in this `FILE`"},
		{name: "approvers", group: Git, to: &s.Approvers, place: credential, otherwise: "the allowed signers, else anyone who can push",
			usage: "count only approvals in commits that are signed by a key in this `FILE`"},

		{name: "interval", group: Daemon, to: &s.Interval, initial: "1m", usage: "the `DURATION` between looks at the cloud"},
		{name: "full-interval", group: Daemon, to: &s.FullInterval, otherwise: "every pass lists them",
			usage: "list all servers only once in this `DURATION`, and let idle passes between ask Nova what changed"},
		{name: "git-interval", group: Daemon, to: &s.GitInterval, initial: "15s", usage: "the `DURATION` between looks at the remote's refs"},
		{name: "window", group: Daemon, to: &s.Window, initial: always,
			usage: "the `TIMES` at which changes may be made, such as \"Mon-Fri 09:00-17:00 Europe/Berlin\""},
		{name: "dry-run", group: Daemon, to: &s.DryRun, initial: "false", usage: "plan and report, and write nothing to the cloud"},
		{name: "previews", group: Daemon, to: &s.Previews, initial: "true", usage: "publish what merging each other branch would do"},
		{name: "listen", group: Daemon, to: &s.Listen, check: checkListen, initial: "127.0.0.1:9797",
			usage: "the `ADDRESS` of the status page, /metrics, /healthz, /readyz and /webhook, or none"},
		{name: "webhook-secret-file", group: Daemon, to: &s.WebhookSecretFile, place: credential,
			usage: "the `FILE` with the secret that turns /webhook on"},
		{name: "forge", group: Daemon, to: &s.Forge, check: oneOf("github", "gitlab", "gitea", None),
			usage: "comment on pull requests and set commit statuses on this `KIND` of forge: github, gitlab, gitea (also for Forgejo) or none"},
		{name: "forge-url", group: Daemon, to: &s.ForgeURL, otherwise: "from --repo", usage: "the `URL` of the forge's front page"},
		{name: "forge-token-file", group: Daemon, to: &s.ForgeTokenFile, place: credential, usage: "the `FILE` with the token for the forge's API"},
		{name: "stuck-after", group: Daemon, to: &s.StuckAfter, initial: "30m",
			usage: "fail /healthz and systemd's watchdog when a pass shows no activity for this `DURATION`"},
		{name: "log-level", group: Daemon, to: &s.LogLevel, check: oneOf("debug", "info", "warn", "error"), initial: "info",
			usage: "the lowest `LEVEL` that is logged: debug, info, warn or error"},
		{name: "log-format", group: Daemon, to: &s.LogFormat, check: oneOf("text", "json"), initial: "text", usage: "the log's `FORMAT`: text or json"},

		{name: "notify-file", group: Notifications, to: &s.NotifyFile, check: checkNotURL, place: credential,
			usage: "the `FILE` of URLs, one to a line, that are told of each change of state: chat, mail or a webhook"},
	}
}

// Defaults returns the settings of a host that chose nothing.
func Defaults() *Settings {
	s := &Settings{}
	for _, row := range s.table() {
		if row.initial != "" {
			_ = row.set(row.initial) // a test holds that every default is valid
		}
	}
	return s
}

// Socket is the daemon's control socket.
func (s *Settings) Socket() string { return s.State + ".sock" }

// Cache is the folder of the Git cache.
func (s *Settings) Cache() string { return s.State + ".cache" }

// Reports is the name of the status branch, or "" if there is none.
func (s *Settings) Reports() string {
	switch {
	case s.Repo == "" || s.StatusBranch == None:
		return ""
	case s.StatusBranch == "":
		return source.StatusPrefix + s.Owner
	}
	return s.StatusBranch
}

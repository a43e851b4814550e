package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// EtcdUsesTLS reports whether connections to etcd are encrypted. An endpoint with no scheme follows the other settings.
func (s *Settings) EtcdUsesTLS() bool {
	secure := func(endpoint string) bool { return strings.HasPrefix(endpoint, "https://") }
	return s.EtcdCAFile != "" || s.EtcdCertFile != "" || s.EtcdKeyFile != "" || slices.ContainsFunc(s.Etcd, secure)
}

// CheckEtcd reports whether the settings for etcd fit together. They do if none is given.
func (s *Settings) CheckEtcd() error {
	switch {
	case len(s.Etcd) == 0 && s.EtcdUsesTLS():
		return errors.New("TLS files for etcd are set, and --etcd is not; name its members with --etcd, or leave the files out")
	case (s.EtcdCertFile == "") != (s.EtcdKeyFile == ""):
		return errors.New("--etcd-cert-file and --etcd-key-file belong together; give both or neither")
	}
	for _, endpoint := range s.Etcd {
		if strings.Contains(endpoint, "@") {
			return errors.New("--etcd: an endpoint must not hold a user or a password; log in with --etcd-cert-file and --etcd-key-file")
		}
		if !isEndpoint(endpoint) {
			return fmt.Errorf("--etcd: %q is not an endpoint such as https://etcd-1.example.org:2379", endpoint)
		}
		if strings.HasPrefix(endpoint, "http://") && s.EtcdUsesTLS() {
			return fmt.Errorf("--etcd: %s is not encrypted, and the other settings ask for TLS; use https:// for every member", endpoint)
		}
	}
	return nil
}

func isEndpoint(text string) bool {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Port() == "" {
		return false
	}
	bare := strings.TrimSuffix(text, "/")
	return bare == "http://"+address.Host || bare == "https://"+address.Host
}

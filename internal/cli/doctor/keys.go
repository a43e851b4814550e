package doctor

import (
	"bytes"
	"fmt"
	"os"

	"github.com/osgitops/osgitops/internal/manifest/sops"
	"github.com/osgitops/osgitops/internal/secretkey"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/textfile"
)

// keyFiles reads each file that a setting names. Whether the remote takes a key shows when it is asked.
func (e *checker) keyFiles() {
	ageKeys := func(path string) error {
		_, err := sops.ReadIdentities(path)
		return err
	}
	secretKey := func(path string) error { return secretkey.Read(secretkey.Options{File: path}).Err() }
	publicKeys := func(path string) error {
		_, err := source.ReadKeys(path)
		return err
	}
	for _, file := range []struct {
		setting, path string
		secret        bool
		read          func(path string) error
	}{
		{"clouds-file", e.CloudsFile, true, hasContent},
		{"age-key-file", e.AgeKeyFile, true, ageKeys},
		{"secret-key-file", e.SecretKeyFile, true, secretKey},
		{"ssh-key-file", e.SSHKeyFile, true, hasContent},
		{"known-hosts-file", e.KnownHostsFile, false, hasContent},
		{"git-token-file", e.GitTokenFile, true, hasContent},
		{"git-ca-file", e.GitCAFile, false, hasContent},
		{"allowed-signers", e.AllowedSigners, false, publicKeys},
		{"approvers", e.Approvers, false, publicKeys},
		{"webhook-secret-file", e.WebhookSecretFile, true, hasContent},
	} {
		if file.path == "" {
			continue
		}
		const othersRead = 0o004
		if err := file.read(file.path); err != nil {
			e.fail(file.setting, err, "correct the file or --"+file.setting+"; the user that runs osgitops must be able to read it")
		} else if info, err := os.Stat(file.path); err == nil && file.secret && info.Mode()&othersRead != 0 {
			e.warn(file.setting, file.path+" holds a secret, and its mode lets every user read it", "run chmod o-r on it")
		} else {
			e.pass(file.setting, "%s", file.path)
		}
	}
}

func hasContent(path string) error {
	content, err := textfile.ReadKeys(path)
	if err == nil && len(bytes.TrimSpace(content)) == 0 {
		return fmt.Errorf("%s is empty", path)
	}
	return err
}

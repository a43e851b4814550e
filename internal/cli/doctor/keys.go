package doctor

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/osgitops/osgitops/internal/manifest/sops"
	"github.com/osgitops/osgitops/internal/resource"
	"github.com/osgitops/osgitops/internal/secretkey"
	"github.com/osgitops/osgitops/internal/source"
	"github.com/osgitops/osgitops/internal/textfile"
)

// othersRead is the bit of a mode that lets every user read a file.
const othersRead = 0o004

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
		{"forge-token-file", e.ForgeTokenFile, true, hasContent},
	} {
		if file.path == "" {
			continue
		}
		if err := file.read(file.path); err != nil {
			e.fail(file.setting, err, "correct the file or --"+file.setting+"; the user that runs osgitops must be able to read it")
		} else if info, err := os.Stat(file.path); err == nil && file.secret && info.Mode()&othersRead != 0 {
			e.warn(file.setting, file.path+" holds a secret, and its mode lets every user read it", "run chmod o-r on it")
		} else {
			e.pass(file.setting, "%s", file.path)
		}
	}
}

// secretKeyUsers fails if resources would wait for the host's secret key. Their manifests are valid all the same.
func (e *checker) secretKeyUsers(resources []*resource.Resource) {
	var waiting []resource.Key
	var absent string
	for _, r := range resources {
		for _, f := range r.Formulas {
			if f.Key != nil && f.Key.Absent != "" && f.Unavailable != "" {
				waiting = append(waiting, r.Key)
				absent = f.Key.Absent
				break
			}
		}
	}
	if len(waiting) == 0 {
		return
	}
	who := waiting[0].String()
	if len(waiting) > 1 {
		who += fmt.Sprintf(" and %d more", len(waiting)-1)
	}
	advice := "put the file right; until then, what needs it waits"
	if e.SecretKeyFile == "" {
		advice = "set it to the key's file; restore that from a backup, or make the first one with: openssl rand -base64 32"
	}
	e.fail("secret key", fmt.Errorf("it is needed for %s, and %s", who, absent), advice)
}

// secretKeyIdentity fails if a recorded object was made with another secret key than the host's, which has not been given up.
func (e *checker) secretKeyIdentity(records resource.Records) {
	key := secretkey.Read(secretkey.Options{File: e.SecretKeyFile, Owner: e.Owner, Replaces: e.FormerSecretKey}).Use()
	if key.Absent != "" {
		return
	}
	var others []string
	for _, record := range records {
		if id := record.Marker.KeyID(); id != "" && id != key.ID && id != key.Replaces {
			others = append(others, id)
		}
	}
	if len(others) > 0 {
		id := slices.Min(others)
		e.fail("secret key", fmt.Errorf("objects were made with the key %s, and --secret-key-file has the key %s", id, key.ID),
			"put the right file back or, to give every generated secret a new value, set --former-secret-key "+id)
	}
}

func hasContent(path string) error {
	content, err := textfile.ReadKeys(path)
	if err == nil && len(bytes.TrimSpace(content)) == 0 {
		return fmt.Errorf("%s is empty", path)
	}
	return err
}

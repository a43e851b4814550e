package source

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"golang.org/x/crypto/ssh"

	"github.com/osgitops/osgitops/internal/textfile"
)

// Keys is a set of public keys that may sign commits.
type Keys struct {
	file string
	ssh  []sshSigner
	pgp  openpgp.EntityList
}

// sshSigner is one line of an allowed_signers or authorized_keys file.
type sshSigner struct {
	key           ssh.PublicKey
	name          string
	notForGit     bool
	after, before time.Time
}

var pgpBlock = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----`)

// ReadKeys reads a file of allowed_signers lines, authorized_keys lines and
// armored OpenPGP public keys, in any mix. Anything else in it is an error.
func ReadKeys(file string) (*Keys, error) {
	data, err := textfile.ReadKeys(file)
	if err != nil {
		return nil, fmt.Errorf("reading signing keys: %w", err)
	}
	keys := &Keys{file: file}
	text := string(data)
	for _, block := range pgpBlock.FindAllString(text, -1) {
		before, after, _ := strings.Cut(text, block)
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: not a usable OpenPGP public key: %w", file, strings.Count(before, "\n")+1, err)
		}
		if prefix := before[strings.LastIndex(before, "\n")+1:]; strings.TrimSpace(prefix) != "" {
			return nil, fmt.Errorf("%s:%d: an OpenPGP key must start its line; to withdraw one, remove it", file, strings.Count(before, "\n")+1)
		}
		keys.pgp = append(keys.pgp, entities...)
		text = before + strings.Repeat("\n", strings.Count(block, "\n")) + after
	}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		signer, err := parseSigner(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		keys.ssh = append(keys.ssh, signer)
	}
	if len(keys.ssh)+len(keys.pgp) == 0 {
		return nil, fmt.Errorf("%s holds no key", file)
	}
	return keys, nil
}

// firstField matches the principals of an allowed_signers line. They cannot be
// options, which would have a "=" outside quotes or be cert-authority.
var firstField = regexp.MustCompile(`^("[^"]*"|[^\s"=]+)\s+(.*)$`)

func parseSigner(line string) (sshSigner, error) {
	var signer sshSigner
	key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if m := firstField.FindStringSubmatch(line); m != nil && (err != nil || len(options) > 0) && !strings.EqualFold(m[1], "cert-authority") {
		signer.name = strings.Trim(m[1], `"`)
		key, comment, options, _, err = ssh.ParseAuthorizedKey([]byte(m[2]))
	}
	if err != nil {
		return signer, errors.New("not a public key; expected [PRINCIPALS] [OPTIONS] KEYTYPE KEY, or an armored OpenPGP public key")
	}
	signer.key = key
	if signer.name == "" {
		signer.name = comment
	}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "namespaces":
			signer.notForGit = !matchesPatterns(value, signatureNamespace)
		case "valid-after":
			signer.after, err = parseValidity(value)
		case "valid-before":
			signer.before, err = parseValidity(value)
		default:
			err = fmt.Errorf("the option %q is not supported; only namespaces, valid-after and valid-before are", name)
		}
		if err != nil {
			return signer, err
		}
	}
	return signer, nil
}

// matchesPatterns follows OpenSSH's pattern lists, where a match of "!pattern" overrides the rest.
func matchesPatterns(list, name string) (matched bool) {
	for pattern := range strings.SplitSeq(list, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if ok, _ := path.Match(pattern, name); ok {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func parseValidity(value string) (time.Time, error) {
	digits, utc := strings.CutSuffix(strings.ToUpper(value), "Z")
	zone := time.Local
	if utc {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if t, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write YYYYMMDD[HHMM[SS]][Z]", value)
}

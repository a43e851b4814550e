// Package sops decrypts documents in the format of the sops program, with age identities. The sops module itself would
// bring in three cloud SDKs. It assumes nodes as package yamltree parses them, before their merge keys are carried out.
package sops

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"
	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/textfile"
)

// Prefix begins every encrypted value.
const Prefix = "ENC[AES256_GCM,"

const keySize = 32

var envelope = regexp.MustCompile(`^ENC\[AES256_GCM,data:([^,]*),iv:([^,]+),tag:([^,]+),type:(\w+)\]$`)

// ReadIdentities reads a file that age-keygen wrote.
func ReadIdentities(name string) ([]age.Identity, error) {
	if name == "" {
		return nil, errors.New("no age key was given; pass --age-key-file or set SOPS_AGE_KEY_FILE")
	}
	data, err := textfile.Read(name)
	if err != nil {
		return nil, fmt.Errorf("the age key file cannot be read: %w", err)
	}
	var trimmed bytes.Buffer
	for line := range bytes.Lines(data) {
		fmt.Fprintf(&trimmed, "%s\n", bytes.TrimSpace(line))
	}
	identities, err := age.ParseIdentities(&trimmed)
	if err != nil {
		// The library's message may quote the key.
		return nil, fmt.Errorf("%s is not an age key file; it must hold only comments and lines that start with AGE-SECRET-KEY-", name)
	}
	return identities, nil
}

// Encrypted is a run of documents that were encrypted together.
type Encrypted struct {
	Documents []*yaml.Node
	metadata  *yaml.Node
}

// Find takes the sops entry and the encrypted comments out of the documents that have them, and groups those.
func Find(documents []*yaml.Node) (groups []*Encrypted) {
	byMAC := map[string]*Encrypted{}
	for _, root := range documents {
		mac := yamltree.Text(root, "sops", "mac")
		if mac == "" {
			continue
		}
		if byMAC[mac] == nil {
			byMAC[mac] = &Encrypted{metadata: yamltree.Get(root, "sops")}
			groups = append(groups, byMAC[mac])
		}
		byMAC[mac].Documents = append(byMAC[mac].Documents, root)
		yamltree.Set(root, "sops", nil)
		dropComments(root)
	}
	return groups
}

// dropComments removes the comments of lists, which sops stores as entries.
func dropComments(root *yaml.Node) {
	for n := range yamltree.All(root) {
		if n.Kind == yaml.SequenceNode {
			n.Content = slices.DeleteFunc(n.Content, func(item *yaml.Node) bool {
				return strings.HasPrefix(item.Value, Prefix) && strings.HasSuffix(item.Value, ",type:comment]")
			})
		}
	}
}

// Key returns the key of the values, if one of the identities opens it.
func (s *Encrypted) Key(identities []age.Identity) (cipher.Block, error) {
	holder := s.metadata
	if groups := yamltree.Items(yamltree.Get(holder, "key_groups")); len(groups) > 1 {
		return nil, errors.New("its key is split between several key groups, which is not supported; encrypt it for one")
	} else if len(groups) == 1 {
		holder = groups[0]
	}
	var recipients []string
	for _, entry := range yamltree.Items(yamltree.Get(holder, "age")) {
		recipients = append(recipients, yamltree.Text(entry, "recipient"))
		if plain, err := age.Decrypt(armor.NewReader(strings.NewReader(yamltree.Text(entry, "enc"))), identities...); err == nil {
			if key, err := io.ReadAll(io.LimitReader(plain, keySize+1)); err == nil && len(key) == keySize {
				return aes.NewCipher(key)
			}
		}
	}
	if len(recipients) == 0 {
		return nil, errors.New("it is not encrypted for any age key, and only age is supported; add one with sops updatekeys")
	}
	return nil, fmt.Errorf("the age key does not open it; it is encrypted for %.300q", strings.Join(recipients, ", "))
}

// Decrypt replaces the values in place, and returns the ciphertext that each had. After a fault they must not be used.
func (s *Encrypted) Decrypt(key cipher.Block) (map[*yaml.Node]string, *yamltree.Fault) {
	o := decrypter{key, sha512.New(), yamltree.Text(s.metadata, "mac_only_encrypted") == "true", map[*yaml.Node]string{}}
	if o.onlyEncrypted {
		seed := sha256.Sum256([]byte("sops"))
		o.mac.Write(seed[:])
	}
	for _, root := range s.Documents {
		if fault := o.walk(root, ""); fault != nil {
			return nil, fault
		}
	}
	modified, _ := time.Parse(time.RFC3339, yamltree.Text(s.metadata, "lastmodified"))
	mac := yamltree.Get(s.metadata, "mac")
	if want, _, ok := o.decrypt(mac.Value, modified.Format(time.RFC3339)); !ok || want != fmt.Sprintf("%X", o.mac.Sum(nil)) {
		return nil, yamltree.Faultf(mac, "the SOPS MAC does not match: the file was changed without sops; restore it, and edit it with sops")
	}
	return o.ciphertexts, nil
}

type decrypter struct {
	key           cipher.Block
	mac           hash.Hash
	onlyEncrypted bool
	ciphertexts   map[*yaml.Node]string
}

// walk visits the values in the order of the file. Each is bound to path, which is its keys, each followed by a colon.
func (o *decrypter) walk(n *yaml.Node, path string) *yamltree.Fault {
	for _, item := range yamltree.Items(n) {
		if fault := o.walk(item, path); fault != nil {
			return fault
		}
	}
	for key, value := range yamltree.Pairs(n) {
		if fault := o.walk(value, path+key.Value+":"); fault != nil {
			return fault
		}
	}
	switch {
	case n.Kind != yaml.ScalarNode || yamltree.IsNull(n):
	case strings.HasPrefix(n.Value, Prefix):
		plain, sort, ok := o.decrypt(n.Value, path)
		if !ok {
			return yamltree.Faultf(n, "a value cannot be decrypted: it was changed, moved or renamed without sops; restore the file, and edit it with sops")
		}
		o.mac.Write([]byte(plain))
		if sort == "bool" {
			plain = strings.ToLower(plain)
		}
		o.ciphertexts[n] = n.Value
		n.Value = plain
	case !o.onlyEncrypted:
		o.mac.Write([]byte(macText(n)))
	}
	return nil
}

// macText is a plain value as sops spells it for the MAC.
func macText(n *yaml.Node) string {
	var value any
	if n.Tag == "!!str" || n.Decode(&value) != nil {
		return n.Value
	}
	switch value := value.(type) {
	case bool:
		return map[bool]string{true: "True", false: "False"}[value]
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		return value.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

func (o *decrypter) decrypt(text, boundTo string) (plain, sort string, ok bool) {
	parts := envelope.FindStringSubmatch(text)
	if parts == nil {
		return "", "", false
	}
	data, errData := base64.StdEncoding.DecodeString(parts[1])
	iv, errIV := base64.StdEncoding.DecodeString(parts[2])
	tag, errTag := base64.StdEncoding.DecodeString(parts[3])
	gcm, err := cipher.NewGCMWithNonceSize(o.key, len(iv))
	if errors.Join(errData, errIV, errTag, err) != nil {
		return "", "", false
	}
	data, err = gcm.Open(nil, iv, append(data, tag...), []byte(boundTo))
	return string(data), parts[4], err == nil
}

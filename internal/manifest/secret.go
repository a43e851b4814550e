package manifest

import (
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/compose"
	"github.com/osgitops/osgitops/internal/manifest/sops"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

const secretKind = "Secret"

const encryptOnlyValues = "encrypt only the values, with sops --encrypted-regex '^(data|stringData)$'"

var errKeyless = errors.New("this command decrypts nothing")

// unseal decrypts the documents of a file, and reports whether they can be used. Values stay encrypted if there is no key.
func (r *reading) unseal(name string, documents []*yaml.Node) bool {
	if r.ciphertexts == nil {
		r.ciphertexts, r.locks = map[*yaml.Node]string{}, map[string]error{}
	}
	for _, sealed := range sops.Find(documents) {
		key, err := r.key(sealed)
		if err == nil {
			ciphertexts, fault := sealed.Open(key)
			if maps.Copy(r.ciphertexts, ciphertexts); fault != nil {
				r.unreadable(name, fault)
				return false
			}
			continue
		}
		r.locks[name] = err
		for _, root := range sealed.Documents {
			if at := yamltree.Get(root, "kind"); isEncrypted(at) || isEncrypted(yamltree.Get(root, "apiVersion")) || isEncrypted(yamltree.Get(root, "metadata", "name")) {
				r.unreadable(name, yamltree.Faultf(root, "SOPS hides what this file defines, and %v; %s", err, encryptOnlyValues))
				return false
			}
		}
	}
	return true
}

func (r *reading) key(sealed *sops.Sealed) (cipher.Block, error) {
	if r.Keyless {
		return nil, errKeyless
	}
	identities, err := r.identities()
	if err != nil {
		return nil, err
	}
	return sealed.Key(identities)
}

func isEncrypted(n *yaml.Node) bool { return n != nil && strings.HasPrefix(n.Value, sops.Prefix) }

// lock says why a value is still encrypted.
func (d *decoder) lock(n *yaml.Node) error {
	if err := d.locks[d.place(n).File]; err != nil {
		return err
	}
	return errors.New("its document has no sops entry; encrypt the whole file with sops, instead of copying values")
}

// content is the payload of a value, which may be or have been encrypted.
func (d *decoder) content(n *yaml.Node, text string) (p resource.Payload) {
	var sealed resource.Payload
	switch ciphertext, opened := d.ciphertexts[n]; {
	case isEncrypted(n):
		sealed.Fill(n.Value)
		if p.Source = sealed.Source; d.Keyless {
			if p.Digest = d.Known[p.Source]; p.Digest == "" {
				p.Digest = p.Source
			}
		}
	case opened:
		sealed.Fill(ciphertext)
		p.Fill(text)
		p.Source = sealed.Source
	default:
		p.Fill(text)
	}
	return p
}

// kubernetesSecret returns a v1 Secret in the shape of a native one.
func (d *decoder) kubernetesSecret() *yaml.Node {
	root, metadata, spec := yamltree.Mapping(d.root), yamltree.Mapping(d.root), yamltree.Mapping(d.root)
	for key, value := range yamltree.Pairs(d.root) {
		switch key.Value {
		case "type", "immutable":
		case "metadata":
			yamltree.Set(metadata, "name", yamltree.Get(value, "name"))
		case "data", "stringData":
			spec.Content = append(spec.Content, key, value)
		case "spec":
			d.fail(key, "a v1 Secret has no spec; use apiVersion %s, or put data and stringData beside metadata", APIVersion)
		default:
			root.Content = append(root.Content, key, value)
		}
	}
	yamltree.Set(root, "metadata", metadata)
	yamltree.Set(root, "spec", spec)
	return root
}

// fillSecret gives a Secret its Values. As in Kubernetes, stringData wins over data.
func (d *decoder) fillSecret(secret *compose.Secret) {
	secret.Values = map[string]resource.Payload{}
	for _, field := range []string{"data", "stringData"} {
		for key, n := range yamltree.Pairs(yamltree.Get(d.root, "spec", field)) {
			text := n.Value
			switch {
			case yamltree.IsNull(n):
				d.fail(n, "a key of %s has no value; put a value that starts with # or & in quotes", field)
			case isEncrypted(n) && !d.Keyless && secret.Locked == "":
				secret.Locked = d.lock(n).Error()
				d.note(resource.Problem{Position: d.place(n), Key: d.m.Key, Warning: true,
					Message: "it cannot be decrypted: " + secret.Locked})
			case field == "data" && !isEncrypted(n):
				raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
				if text = string(raw); err != nil {
					d.fail(n, "data[%.64q] is not base64; plain text belongs in stringData", key.Value)
				}
			}
			secret.Values[key.Value] = d.content(n, text)
		}
	}
}

package manifest

import (
	"cmp"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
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

// decrypt replaces the encrypted values in a file's documents, and reports whether they can be used.
// Values stay encrypted if there is no key.
func (r *inputResult) decrypt(name string, documents []*yaml.Node) bool {
	if r.ciphertexts == nil {
		r.ciphertexts = map[*yaml.Node]string{}
		r.keyErrors = map[string]error{}
	}
	for _, encrypted := range sops.Find(documents) {
		key, err := r.key(encrypted)
		if err == nil {
			ciphertexts, fault := encrypted.Decrypt(key)
			maps.Copy(r.ciphertexts, ciphertexts)
			if fault != nil {
				r.unreadable(name, fault)
				return false
			}
			continue
		}
		r.keyErrors[name] = err
		for _, root := range encrypted.Documents {
			if at := yamltree.Get(root, "kind"); isEncrypted(at) || isEncrypted(yamltree.Get(root, "apiVersion")) || isEncrypted(yamltree.Get(root, "metadata", "name")) {
				r.unreadable(name, yamltree.Faultf(root, "SOPS hides what this file defines, and %v; %s", err, encryptOnlyValues))
				return false
			}
		}
	}
	return true
}

func (r *inputResult) key(encrypted *sops.Encrypted) (cipher.Block, error) {
	if r.Keyless {
		return nil, errKeyless
	}
	identities, err := r.identities()
	if err != nil {
		return nil, err
	}
	return encrypted.Key(identities)
}

func isEncrypted(n *yaml.Node) bool { return n != nil && strings.HasPrefix(n.Value, sops.Prefix) }

// encryptedReason says why a value is still encrypted.
func (d *decoder) encryptedReason(n *yaml.Node) error {
	if err := d.keyErrors[d.place(n).File]; err != nil {
		return err
	}
	return errors.New("its document has no sops entry; encrypt the whole file with sops, instead of copying values")
}

// content is the payload of a value, which may be or have been encrypted.
func (d *decoder) content(n *yaml.Node, text string) (p resource.Payload) {
	var encrypted resource.Payload
	switch ciphertext, decrypted := d.ciphertexts[n]; {
	case isEncrypted(n):
		encrypted.Fill(n.Value)
		p.Source = encrypted.Source
		if d.Keyless {
			p.Digest = cmp.Or(d.Known[p.Source], p.Source)
		}
	case decrypted:
		encrypted.Fill(ciphertext)
		p.Fill(text)
		p.Source = encrypted.Source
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
			d.fail(key, "a v1 Secret has no spec; use apiVersion %s, or put data and stringData beside metadata", APIVersion2)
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
	secret.Encrypted = map[string]bool{}
	secret.Key = d.SecretKey
	d.checkSeed(secret)
	for _, field := range []string{"data", "stringData"} {
		for key, n := range yamltree.Pairs(yamltree.Get(d.root, "spec", field)) {
			text := n.Value
			switch {
			case yamltree.IsNull(n):
				d.fail(n, "a key of %s has no value; put a value that starts with # or & in quotes", field)
			case isEncrypted(n) && !d.Keyless && secret.Locked == "":
				secret.Locked = d.encryptedReason(n).Error()
				d.addProblem(resource.Problem{Position: d.place(n), Key: d.m.Key, Warning: true,
					Message: "it cannot be decrypted: " + secret.Locked})
			case field == "data" && !isEncrypted(n):
				raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
				text = string(raw)
				if err != nil {
					d.fail(n, "data[%.64q] is not base64; plain text belongs in stringData", key.Value)
				}
			}
			secret.Values[key.Value] = d.content(n, text)
			_, decrypted := d.ciphertexts[n]
			secret.Encrypted[key.Value] = decrypted || isEncrypted(n)
		}
	}
}

// checkSeed refuses a rename that would change generated values. A seed stands for a name, so it gets the prefix and the suffix of
// kustomize: here for a module's Secret, whose name may have the suffix in its middle, and with the references for any other.
func (d *decoder) checkSeed(secret *compose.Secret) {
	if len(secret.Generate) == 0 {
		return
	}
	former, advice := d.m.Policy.RenamedFrom, "set spec.seed to"
	unseeded := secret.Seed == ""
	var premise string
	if e := d.evaluation; e != nil && e.scope.stack != nil {
		renaming, stackWas := e.scope.renaming, e.scope.stack.policy.RenamedFrom
		former = renaming.bare(strings.Replace(former, stackWas, renaming.bare(stackWas), 1))
		advice = "take spec.seed from a parameter of the module, so that for this stack it is"
		if stackWas != "" {
			premise = fmt.Sprintf(", if the stack was called %q", renaming.bare(stackWas))
		}
		secret.Seed = renaming.affixed(e.formerOf(cmp.Or(secret.Seed, d.m.Key.Name)))
	}
	if former != "" && unseeded {
		d.fail(yamltree.Get(d.root, "metadata", "name"), "generated values rest on the Secret's name, so renaming it would change them all; "+
			"to keep them, %s the name that it had, %q%s", advice, former, premise)
	}
}

package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/sops"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// MaxPayload is the most user data that Nova takes: 65,535 bytes once it is in base64.
const MaxPayload = 65535 / 4 * 3

var (
	errLargeSecret  = errors.New("it is larger than the limit of 1 MiB")
	errSealedFile   = errors.New("it is encrypted by SOPS, which is decrypted only in manifests; put the content in a Secret")
	encryptedFile   = regexp.MustCompile(`(?m)^(?:sops:\r?$|\t"sops": \{|sops_mac=ENC\[)`)
	errLargePayload = fmt.Errorf("it is larger than the %d bytes that Nova takes; compress it with gzip, or fetch the rest at boot", MaxPayload)
)

func (d *decoder) fillPayload(n *yaml.Node, p *resource.Payload) {
	switch {
	case isEncrypted(n) && !d.Keyless:
		d.fail(n, "%s cannot be decrypted: %v", d.here(), d.encryptedReason(n))
	case len(p.Text) > MaxPayload && !isEncrypted(n):
		d.fail(n, "%s: %v", d.here(), errLargePayload)
	case n.Kind == yaml.ScalarNode:
		*p = d.content(n, n.Value)
	case min(len(p.File), 1)+min(len(p.Template), 1)+min(len(p.Secret), 1) != 1 || p.Secret == "" && p.Key != "":
		d.fail(n, "%s must be one of a text, {file: path}, {template: path} and {secret: name, key: value}", d.here())
	case p.Template != "":
		d.fillTemplate(n, p)
	case p.File != "":
		at := yamltree.Get(n, "file")
		content, err := d.payloadFile(path.Dir(d.place(at).File), p.File)
		if err != nil {
			d.fail(at, "%s: cannot read %.200q: %v", d.here(), p.File, err)
		}
		p.Text = content.Text
		p.Digest = content.Digest
		p.Source = content.Source
	}
}

// payloadFile reads a file once, however many manifests name it.
func (r *inputResult) payloadFile(dir, name string) (p resource.Payload, err error) {
	name, err = resolve(r.fsys, dir, name)
	if err != nil {
		return p, err
	}
	r.userData = append(r.userData, name)
	if known, ok := r.payloads.Load(name); ok {
		return known.(resource.Payload), nil
	}
	data, err := r.readContent(name, MaxPayload, errLargePayload)
	if err != nil {
		return p, err
	}
	p.Fill(string(data))
	r.payloads.Store(name, p)
	return p, nil
}

// readContent reads a file that is used as it is.
func (r *inputResult) readContent(name string, limit int64, tooLarge error) ([]byte, error) {
	data, err := r.readFile(name, limit, tooLarge)
	if bytes.Contains(data, []byte(sops.Prefix)) && encryptedFile.Match(data) {
		return nil, errSealedFile
	}
	return data, err
}

package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/tree"
	"github.com/osgitops/osgitops/internal/resource"
)

const secretKind = "Secret"

// MaxPayload is the most user data that Nova takes: 65,535 bytes once it is in base64.
const MaxPayload = 65535 / 4 * 3

var errLargePayload = fmt.Errorf("it is larger than the %d bytes that Nova takes; compress it with gzip, or fetch the rest at boot", MaxPayload)

func (d *decoder) fillPayload(n *yaml.Node, p *resource.Payload) {
	switch {
	case n.Kind == yaml.ScalarNode && len(p.Text) > MaxPayload:
		d.fail(n, "%s: %v", d.here(), errLargePayload)
	case n.Kind == yaml.ScalarNode:
		p.Fill(string(p.Text))
	case (p.File == "") == (p.Secret == "") || p.File != "" && p.Key != "":
		d.fail(n, "%s must be one of a text, {file: path} and {secret: name, key: value}", d.here())
	case p.File != "":
		at := tree.Get(n, "file")
		content, err := d.payloadFile(path.Dir(d.place(at).File), p.File)
		if err != nil {
			d.fail(at, "%s: cannot read %.200q: %v", d.here(), p.File, err)
		}
		p.Text, p.Digest, p.Source = content.Text, content.Digest, content.Source
	}
}

// payloadFile reads a file once, however many manifests name it.
func (r *reading) payloadFile(dir, name string) (p resource.Payload, err error) {
	if name, err = resolve(r.fsys, dir, name); err != nil {
		return p, err
	}
	r.userData = append(r.userData, name)
	if known, ok := r.payloads.Load(name); ok {
		return known.(resource.Payload), nil
	}
	data, err := r.readFile(name, MaxPayload)
	if errors.Is(err, errTooLarge) {
		return p, errLargePayload
	} else if err != nil {
		return p, err
	}
	p.Fill(string(data))
	r.payloads.Store(name, p)
	return p, nil
}

// kubernetesSecret returns a v1 Secret in the shape of a native one.
func (d *decoder) kubernetesSecret() *yaml.Node {
	root, metadata, spec := tree.Mapping(d.root), tree.Mapping(d.root), tree.Mapping(d.root)
	for key, value := range tree.Pairs(d.root) {
		switch key.Value {
		case "type", "immutable":
		case "metadata":
			tree.Set(metadata, "name", tree.Get(value, "name"))
			tree.Set(metadata, "labels", tree.Get(value, "labels"))
		case "data", "stringData":
			spec.Content = append(spec.Content, key, value)
		case "spec":
			d.fail(key, "a v1 Secret has no spec; use apiVersion %s, or put data and stringData beside metadata", APIVersion)
		default:
			root.Content = append(root.Content, key, value)
		}
	}
	tree.Set(root, "metadata", metadata)
	tree.Set(root, "spec", spec)
	return root
}

// fillSecret gives a Secret its Values. As in Kubernetes, stringData wins over data.
func (d *decoder) fillSecret(spec any) {
	if d.kind.Name != secretKind {
		return
	}
	values := map[string]resource.Payload{}
	for _, field := range []string{"data", "stringData"} {
		for key, n := range tree.Pairs(tree.Get(d.root, "spec", field)) {
			content := n.Value
			if tree.IsNull(n) {
				d.fail(n, "a key of %s has no value; put a value that starts with # or & in quotes", field)
			} else if field == "data" {
				raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(content), ""))
				if content = string(raw); err != nil {
					d.fail(n, "data[%.64q] is not base64; plain text belongs in stringData", key.Value)
				}
			}
			var p resource.Payload
			p.Fill(content)
			values[key.Value] = p
		}
	}
	reflect.ValueOf(spec).Elem().FieldByName("Values").Set(reflect.ValueOf(values))
}

package manifest

import (
	"math"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/expression"
	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// data returns a node as plain data, with its expressions evaluated.
func (x *expander) data(in instance, n *yaml.Node, r run) (any, error) {
	if !r.Budget.Spend(1) {
		return nil, in.errorf(n, "%s", resource.BudgetExhausted)
	}
	switch {
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			list[i], err = x.data(in, item, r)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	case n.Kind == yaml.MappingNode:
		return x.mappingData(in, n, r)
	case in.wasEncrypted(n):
		return nil, in.errorf(n, "the value is encrypted, and only a Secret keeps one hidden; move it there, and use it as Secret.NAME.KEY")
	}
	if t := x.textOf(in.pattern, n); t != nil {
		return x.value(t, in.scope, r)
	}
	return scalarData(n), nil
}

func (x *expander) mappingData(in instance, n *yaml.Node, r run) (any, error) {
	entries := make(map[string]any, len(n.Content)/2)
	for key, value := range yamltree.Pairs(n) {
		name, err := x.keyText(in, key, r)
		if err != nil {
			return nil, err
		}
		if _, twice := entries[name]; twice {
			return nil, in.errorf(key, repeatedKey, name)
		}
		entries[name], err = x.data(in, value, r)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

const repeatedKey = "the key %.64q is there twice, once its expression is evaluated; remove one"

func (x *expander) keyText(in instance, key *yaml.Node, r run) (string, error) {
	t := x.textOf(in.pattern, key)
	if t == nil {
		return key.Value, nil
	}
	value, err := x.value(t, in.scope, r)
	if err != nil {
		return "", err
	}
	name, err := expression.Text(value)
	if err != nil {
		return "", in.errorf(key, "%v", err)
	}
	return name, nil
}

// scalarData takes a value for a number only if that keeps its spelling, so 22.10 and 0755 are texts.
func scalarData(n *yaml.Node) any {
	switch n.Tag {
	case "!!null":
		return nil
	case "!!bool":
		truth, _ := parseBool(n.Value)
		return truth
	case "!!int":
		if number, err := strconv.ParseInt(n.Value, 10, 64); err == nil && strconv.FormatInt(number, 10) == n.Value {
			return number
		}
	case "!!float":
		number, err := strconv.ParseFloat(n.Value, 64)
		if err == nil && !math.IsInf(number, 0) && strconv.FormatFloat(number, 'f', -1, 64) == n.Value {
			return number
		}
	}
	return n.Value
}

// nodeOf returns plain data as nodes at the place of another node.
func nodeOf(value any, at *yaml.Node, made func(*yaml.Node)) (n *yaml.Node) {
	switch value := value.(type) {
	case nil:
		n = yamltree.Scalar(at, "")
		n.Tag = "!!null"
	case []any:
		n = yamltree.List(at)
		for _, item := range value {
			n.Content = append(n.Content, nodeOf(item, at, made))
		}
	case map[string]any:
		n = yamltree.Mapping(at)
		for _, key := range expression.Data(value).Names() {
			n.Content = append(n.Content, nodeOf(key, at, made), nodeOf(value[key], at, made))
		}
	default:
		text, _ := expression.Text(value)
		n = yamltree.Scalar(at, text)
	}
	made(n)
	return n
}

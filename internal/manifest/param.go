package manifest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
	"github.com/osgitops/osgitops/internal/resource"
)

// param is a module's parameter.
type param struct {
	schema *jsonschema.Schema
	// size is the schema's, in steps.
	size int
	// fallback is the default, which may have expressions. It is nil if the parameter is required.
	fallback *yaml.Node
}

// What one step of a schema costs to compile, and one step of a value to validate.
const (
	stepsToCompile  = 200
	stepsToValidate = 16
)

func (x *expander) compileParam(in instance, n *yaml.Node) (*param, error) {
	if n.Kind != yaml.MappingNode {
		return nil, errors.New("it needs a JSON Schema, such as {type: string} or {type: integer, default: 2}")
	}
	p := &param{fallback: valueOf(n, "default")}
	schema := yamltree.Mapping(n)
	for key, value := range yamltree.Pairs(n) {
		if key.Value != "default" {
			schema.Content = append(schema.Content, key, value)
		}
	}
	for inner := range yamltree.All(schema) {
		// A reference could reach a file, or make a short schema take for ever.
		if hasKey(inner, "$ref") || hasKey(inner, "$dynamicRef") || hasKey(inner, "$recursiveRef") || hasKey(inner, "$schema") {
			return nil, errors.New("its schema cannot use $ref or $schema; write it out")
		}
	}
	data, err := x.fromGit(in, schema, "a schema")
	if err != nil {
		return nil, err
	}
	p.size = sizeOf(data)
	if !x.budget.Spend(stepsToCompile * p.size) {
		return nil, errors.New(resource.BudgetExhausted)
	}
	const url = "urn:osgitops:param"
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(url, data); err != nil {
		return nil, err
	}
	p.schema, err = compiler.Compile(url)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, fmt.Errorf("its schema is not valid: %s", firstFault(invalid.Err))
	}
	return p, err
}

// check returns why a value does not fit the parameter.
func (p *param) check(value any, budget *resource.Budget) error {
	if !budget.Spend((stepsToValidate + p.size/4) * sizeOf(value)) {
		return errors.New(resource.BudgetExhausted)
	}
	if err := p.schema.Validate(value); err != nil {
		return errors.New(firstFault(err))
	}
	return nil
}

// firstFault puts the first of the library's tree of faults on one line.
func firstFault(err error) string {
	fault, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	for len(fault.Causes) > 0 {
		fault = fault.Causes[0]
	}
	text := fmt.Sprintf("%.300s", fault.ErrorKind.LocalizedString(message.NewPrinter(language.English)))
	if len(fault.InstanceLocation) > 0 {
		return fmt.Sprintf("at %.200q, %s", strings.Join(fault.InstanceLocation, "."), text)
	}
	return text
}

// sizeOf returns the steps that it takes to read plain data.
func sizeOf(value any) int {
	size := 1
	switch value := value.(type) {
	case string:
		size += len(value) / resource.BytesPerStep
	case []any:
		for _, item := range value {
			size += sizeOf(item)
		}
	case map[string]any:
		for key, item := range value {
			size += sizeOf(key) + sizeOf(item)
		}
	}
	return size
}

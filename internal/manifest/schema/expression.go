package schema

import "strings"

// In osgitops/v2 a text with an expression can stand for any value. Editors complete a value from the type, the enum and the
// examples that a field has itself, and do not look into "if". So a text is added to the type, with a pattern that binds only texts.

const (
	// someExpression is a text whose result can be a single value, and oneExpression one whose result can be anything.
	someExpression = `\$\{\{`
	oneExpression  = `^\s*\$\{\{[\s\S]*\}\}\s*$`
)

// scalar is a number or a boolean.
func (v version) scalar(name string) object { return v.typed(someExpression, name) }

// collection is a list or a mapping.
func (v version) collection(types ...string) object { return v.typed(oneExpression, types...) }

func (v version) typed(pattern string, types ...string) object {
	switch {
	case v.evaluates:
		// Editors show patternErrorMessage in place of the pattern; other readers ignore it.
		complaint := `Incorrect type. Expected "` + strings.Join(types, " | ") + `", or an expression: ${{ … }}.`
		return object{"type": append(types, "string"), "pattern": pattern, "patternErrorMessage": complaint}
	case len(types) == 1:
		return object{"type": types[0]}
	}
	return object{"type": types}
}

func (v version) choice(values []string) object {
	schema := v.unlessExpression(object{"enum": values})
	if v.evaluates {
		schema["examples"] = values
	}
	return schema
}

// unlessExpression applies rules only to a value that is written out.
func (v version) unlessExpression(rules object) object {
	if !v.evaluates || len(rules) == 0 {
		return rules
	}
	return object{"if": object{"type": "string", "pattern": someExpression}, "else": rules}
}

// allowComputedKeys lets a struct have keys that are expressions. One of those may be any key that the struct requires.
func (v version) allowComputedKeys(schema object) {
	if !v.evaluates {
		return
	}
	schema["patternProperties"] = object{someExpression: object{}}
	if required := schema["required"]; required != nil {
		schema["if"] = object{"propertyNames": object{"not": object{"pattern": someExpression}}}
		schema["then"] = object{"required": required}
		delete(schema, "required")
	}
}

// writtenOut is a name that has no expression.
func writtenOut() object {
	// With "not", editors would say only that it matches a schema that is not allowed.
	refused := object{"pattern": "^$", "patternErrorMessage": "This name must be written out, with no expression."}
	return object{"if": object{"pattern": someExpression}, "then": refused}
}

package resource

import "reflect"

// These three rules are methods and not fields of Def, because they belong to any struct inside a spec, wherever it is used.
// Assert each one beside the method, so that a wrong signature does not compile:
//
//	var _ resource.Validator = (*Subnet)(nil)

// Normalizer puts a desired or an observed struct into canonical form.
type Normalizer interface{ Normalize() }

// Validator checks what tags cannot say. It runs after Normalize, and may assume that each field is valid by itself.
type Validator interface{ Validate(errs *FieldErrors) }

// Excuser is a struct in which a field with the tag emptied can be empty after all, because another field does its work.
// A rule that names a remoteGroup is no wider for an empty remoteIPPrefix.
type Excuser interface {
	ExcusesEmpty(field string) bool
}

// checkMethods panics if a struct has one of these methods with another signature, because it would never be called.
func checkMethods(t reflect.Type) {
	for _, rule := range []reflect.Type{reflect.TypeFor[Normalizer](), reflect.TypeFor[Validator](), reflect.TypeFor[Excuser]()} {
		_, named := reflect.PointerTo(t).MethodByName(rule.Method(0).Name)
		if named && !reflect.PointerTo(t).Implements(rule) {
			panic(t.String() + " has a method of " + rule.String() + " with the wrong signature")
		}
	}
}

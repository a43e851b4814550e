package resource

import (
	"maps"
	"slices"
)

// Accept returns a record's Accepted once the cloud has taken a write of all but the skipped fields of a resolved spec.
func (k *Kind) Accept(before map[string]string, spec any, skipped []string) map[string]string {
	accepted := map[string]string{}
	maps.Copy(accepted, before)
	for _, f := range k.Fields() {
		if f.Restricted && f.FieldDigest(spec) != "" && !slices.Contains(skipped, f.Name) {
			accepted[f.Name] = f.FieldDigest(spec)
		}
	}
	if len(accepted) == 0 {
		return nil
	}
	return accepted
}

// AcceptedFields names the fields of a resolved spec whose values are in a record's Accepted.
func (k *Kind) AcceptedFields(accepted map[string]string, spec any) (names []string) {
	for _, f := range k.Fields() {
		if digest, found := accepted[f.Name]; found && digest == f.FieldDigest(spec) {
			names = append(names, f.Name)
		}
	}
	return names
}

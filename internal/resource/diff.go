package resource

import (
	"reflect"
	"slices"
)

// Comparison is what a diff needs to know besides the two specs.
type Comparison struct {
	// Skip names the fields to leave as they are.
	Skip []string
	// Shared names the fields to treat as additive.
	Shared []string
	// Revocable names the fields to treat as revocable.
	Revocable []string
	// Entries are those that the manifest set before, from Applied.
	Entries map[string][]string
	// Stated holds the fields that the manifest set before, from Applied.
	Stated map[string]string
	// Exact takes want as it stands: nothing in it counts as left out.
	Exact bool
}

// Diff compares a resolved spec with an observed one. It returns the fields that differ, and the observed spec with those
// changed. What the manifest leaves out, inside list entries too, keeps the cloud's value. Write-only fields are not compared.
func (k *Kind) Diff(want, have any, c Comparison) (merged any, changed []*Field) {
	if !c.Exact {
		want = k.Implies(want, have, c.Skip)
	}
	wantV, haveV := reflect.ValueOf(want), reflect.ValueOf(have)
	out := reflect.New(k.Spec)
	out.Elem().Set(haveV.Elem())
	for _, f := range k.Fields() {
		w, h := f.Of(wantV), f.Of(haveV)
		switch {
		case !f.Compared() || f.WriteOnly:
			if !IsEmpty(w) {
				f.Of(out).Set(w)
			}
			continue
		case slices.Contains(c.Skip, f.Name):
			continue
		case c.Exact:
		case f.Additive || slices.Contains(c.Shared, f.Name):
			w = added(w, h, c.Entries[f.Name])
		case (f.Revocable || slices.Contains(c.Revocable, f.Name)) && !stated(w) && c.Stated[f.Name] != "":
			w = f.revoked()
		case !f.Always && !stated(w):
			continue
		default:
			w = filled(w, h, f.Set)
		}
		if canonical(w, f, asIDs) != canonical(h, f, asIDs) {
			f.Of(out).Set(w)
			changed = append(changed, f)
		}
	}
	return out.Interface(), changed
}

// stated reports whether a field has a value. It tells `[]` from a list that was left out.
func stated(v reflect.Value) bool { return !IsEmpty(v) || v.Kind() == reflect.Slice && !v.IsNil() }

// revoked returns the value that a revocable field goes back to.
func (f *Field) revoked() reflect.Value {
	v := reflect.New(f.Type).Elem()
	if texts, isList := v.Addr().Interface().(*[]string); isList {
		*texts = slices.Clone(f.Usual)
	} else if len(f.Usual) > 0 {
		setScalar(v, f.Usual[0])
	}
	return v
}

// covers reports whether have is want with no more than the left-out fields of its structs filled in.
func covers(want, have reflect.Value) bool {
	want, have = reflect.Indirect(want), reflect.Indirect(have)
	if !want.IsValid() || !have.IsValid() || want.Kind() != reflect.Struct || isLeaf(want.Type()) {
		return canonical(want, nil, asIDs) == canonical(have, nil, asIDs)
	}
	for _, f := range FieldsOf(want.Type()) {
		w, h := f.Of(want), f.Of(have)
		if f.Compared() && (f.Always || !IsEmpty(w)) && canonical(filled(w, h, f.Set), f, asIDs) != canonical(h, f, asIDs) {
			return false
		}
	}
	return true
}

// pair finds, for each entry of want, the index of an entry of have that covers it, or -1. The entries that say most
// choose first, so that one with an address does not lose it to one that would take any.
func pair(want, have reflect.Value) []int {
	order, pairs, sizes := make([]int, want.Len()), make([]int, want.Len()), make([]int, want.Len())
	for i := range order {
		order[i], pairs[i], sizes[i] = i, -1, len(spell(want.Index(i), nil, asHashes))
	}
	slices.SortStableFunc(order, func(a, b int) int { return sizes[b] - sizes[a] })
	taken := make([]bool, have.Len())
	for _, i := range order {
		for j := range taken {
			if !taken[j] && covers(want.Index(i), have.Index(j)) {
				pairs[i], taken[j] = j, true
				break
			}
		}
	}
	return pairs
}

// filled is want with what the cloud assigned in place of what it leaves out.
func filled(want, have reflect.Value, set bool) reflect.Value {
	t := Elem(want.Type())
	switch {
	case t.Kind() != reflect.Struct || isLeaf(t) || IsEmpty(want) || IsEmpty(have):
		return want
	case want.Kind() != reflect.Slice:
		if covers(want, have) {
			return have
		}
		return want
	}
	out := reflect.MakeSlice(want.Type(), 0, want.Len())
	for i, j := range pair(want, have) {
		if j >= 0 && (set || i == j) {
			out = reflect.Append(out, have.Index(j))
		} else {
			out = reflect.Append(out, want.Index(i))
		}
	}
	return out
}

func entryDigest(v reflect.Value) string { return Digest(specDigest, spell(v, nil, asIDs)) }

// added is have with want's entries, and without those that the manifest set before and has dropped.
func added(want, have reflect.Value, before []string) reflect.Value {
	if want.Kind() == reflect.Map {
		out := reflect.MakeMap(want.Type())
		for key, value := range have.Seq2() {
			if !slices.Contains(before, entryDigest(key)) {
				out.SetMapIndex(key, value)
			}
		}
		for key, value := range want.Seq2() {
			out.SetMapIndex(key, value)
		}
		return out
	}
	out, pairs := reflect.AppendSlice(reflect.Zero(want.Type()), filled(want, have, true)), pair(want, have)
	for j := range have.Len() {
		if !slices.Contains(pairs, j) && !slices.Contains(before, entryDigest(have.Index(j))) {
			out = reflect.Append(out, have.Index(j))
		}
	}
	return out
}

// Applied returns what a record remembers of a resolved spec, once the object has it.
func (k *Kind) Applied(want, have any, ignore, shared []string) *Applied {
	applied := &Applied{}
	for _, f := range k.Fields() {
		digest := f.FieldDigest(want)
		if digest == "" || !f.Compared() || slices.Contains(ignore, f.Name) {
			continue
		}
		if applied.Fields == nil {
			applied.Fields = map[string]string{}
		}
		applied.Fields[f.Name] = digest
		if !f.Additive && !slices.Contains(shared, f.Name) {
			continue
		}
		var entries []string
		w := filled(f.Of(reflect.ValueOf(want)), f.Of(reflect.ValueOf(have)), true)
		for key, value := range w.Seq2() {
			if w.Kind() == reflect.Map {
				value = key
			}
			entries = append(entries, entryDigest(value))
		}
		slices.Sort(entries)
		if applied.Entries == nil {
			applied.Entries = map[string][]string{}
		}
		applied.Entries[f.Name] = entries
	}
	return applied
}

// Keep takes over what an earlier write applied of the fields that this one has left as they were. That may be nil.
func (a *Applied) Keep(earlier *Applied, fields []string) {
	if earlier == nil || len(fields) == 0 {
		return
	}
	a.Inputs = earlier.Inputs
	a.Fields = withEntries(a.Fields, earlier.Fields, fields)
	a.Entries = withEntries(a.Entries, earlier.Entries, fields)
}

// withEntries returns a map with some entries of another.
func withEntries[V any](to, from map[string]V, keys []string) map[string]V {
	for _, key := range keys {
		if value, found := from[key]; found {
			if to == nil {
				to = map[string]V{}
			}
			to[key] = value
		}
	}
	return to
}

// Visible reports whether an observed spec shows a write-only field after all, with another value than the resolved one.
func (f *Field) Visible(want, have any) (differs bool) {
	w, h := f.Of(reflect.ValueOf(want)), f.Of(reflect.ValueOf(have))
	return !IsEmpty(w) && !IsEmpty(h) && !covers(w, h)
}

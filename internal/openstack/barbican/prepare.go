package barbican

import (
	"slices"

	"github.com/osgitops/osgitops/internal/resource"
)

// keepNamed lets a manifest name with {existing: …} a certificate that was stored for it earlier, as an exported one does.
// The certificate stays that manifest's, with the content that it has, until nothing names it.
func keepNamed(e *resource.Estate) {
	kept := map[resource.Key]bool{}
	for _, r := range e.Resources {
		if len(r.Path) == 0 || r.Path[0].Kind != "LoadBalancer" || !slices.ContainsFunc(resource.AllRefs(r.Spec), isLookup) {
			continue
		}
		whole := e.Get(r.Origin())
		for _, at := range resource.AllRefs(e.Edit(r.Key).Spec) {
			if !isLookup(at) {
				continue
			}
			certificate := storedFor(e, whole, at.Ref.Existing)
			if certificate == nil {
				continue
			}
			*at.Ref = certificate.Ref()
			if e.Get(certificate.Key) == nil && !kept[certificate.Key] {
				kept[certificate.Key] = true
				e.Resources = append(e.Resources, certificate)
			}
		}
	}
}

func isLookup(at resource.RefAt) bool { return at.Field.Ref == "Certificate" && at.Ref.Existing != nil }

// storedFor returns a resource for the certificate of a manifest's own that passes a filter, or nil.
func storedFor(e *resource.Estate, whole *resource.Resource, filter *resource.Filter) *resource.Resource {
	// A listing that failed has no objects, and the lookup itself then says so.
	objects, _ := e.View(whole.Key.Cloud).All("Certificate")
	kind := CertificateKind().Kind
	for _, o := range objects {
		if o.Marker == nil || o.Marker.Owner != e.Owner || !filter.Matches(kind, o) {
			continue
		}
		key, path := o.Marker.In(whole.Key.Cloud)
		if origin := resource.Origin(key, path); origin == whole.Key || origin == whole.Former {
			return PartOf(whole, key.Name[len(origin.Name):], &Certificate{})
		}
	}
	return nil
}

// PartOf returns the resource of a certificate that belongs to another. Replacing one loses nothing, so whatever guards the whole
// against being replaced does not hold up a renewal.
func PartOf(whole *resource.Resource, suffix string, spec *Certificate) *resource.Resource {
	part := whole.Part("Certificate", suffix, spec)
	part.Policy.Protect, part.Policy.Replace = new(false), resource.ReplaceAllow
	part.Policy.Adopt, part.Policy.IgnoreFields = "", nil
	if slices.Contains(whole.Policy.IgnoreFields, "listeners") { // no listener would take up a new one
		part.Policy.IgnoreFields = []string{"chain", "privateKey"}
	}
	return part
}

// orderReplacements keeps an object from being replaced while a certificate of its own cannot be stored, since the new one would
// lack a listener. One that does not exist yet need not wait.
func orderReplacements(e *resource.Estate) {
	for _, r := range e.Resources {
		if r.Key.Kind != "Certificate" || len(r.Path) == 0 {
			continue
		}
		whole := r.Path[len(r.Path)-1]
		if o, _ := e.View(whole.Cloud).Target(whole.Kind, &resource.Ref{Key: whole}); o != nil {
			edited := e.Edit(whole)
			edited.After = append(slices.Clip(edited.After), r.Key)
		}
	}
}

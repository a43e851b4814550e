package orc

import (
	"go.yaml.in/yaml/v3"

	"github.com/osgitops/osgitops/internal/manifest/yamltree"
)

// identityKind describes Keystone's kinds.
func identityKind(name string) (k kind, ok bool) {
	inDomain := refers("domain", "Domain")
	switch name {
	case "Domain":
		k.resource = fields{}.with("name description enabled")
		k.filter = fields{"name": same, "enabled": equals("enabled", "")}
		k.finish = finishEnabled
	case "Project":
		k.resource = fields{"domainRef": to("domain")}.with(described + "enabled")
		k.filter = fields{"domainRef": inDomain}.with("name " + byTags)
		k.finish = finishEnabled
	case "User":
		k.resource = fields{
			"domainRef": to("domain"), "defaultProjectRef": to("defaultProject"), "passwordRef": secretKey("password", "password"),
		}.with("name description enabled")
		k.filter = fields{"name": same, "domainRef": inDomain}
		k.finish = finishEnabled
	case "Group", "Role":
		k.resource = fields{"domainRef": to("domain")}.with("name description")
		k.filter = fields{"name": same, "domainRef": inDomain}
	case "RoleAssignment":
		k.resource = fields{"roleRef": to("role"), "userRef": to("user"), "groupRef": to("group"), "projectRef": to("project"), "domainRef": to("domain")}
		k.filter = fields{
			"roleRef": refers("role", "Role"), "userRef": refers("user", "User"), "groupRef": refers("group", "Group"),
			"projectRef": refers("project", "Project"), "domainRef": inDomain,
		}
	case "Service":
		k.resource = fields{}.with("name description type enabled")
		k.filter = fields{"name": same, "type": equals("type", "")}
		k.finish = finishEnabled
	case "Endpoint":
		k.resource = fields{"serviceRef": to("service")}.with("description interface url enabled")
		k.filter = fields{
			"serviceRef": refers("service", "Service"), "interface": equals("interface", ""), "url": equals("url", ""),
			"enabled": equals("enabled", ""), // ORC's schema lacks it, and its manifests have it
		}
		k.finish = finishEnabled
	case "ApplicationCredential":
		k.resource = fields{
			"userRef": to("user"), "secretRef": secretKey("secretFrom", "value"), "roleRefs": to("roleRefs"),
			"accessRules": list("accessRules", fields{}.with("serviceRef method path")),
		}.with("name description unrestricted expiresAt")
		k.filter = fields{"userRef": refers("user", "User")}.with("name description")
		k.finish = finishCredential
	default:
		return k, false
	}
	return k, true
}

// secretKey translates the name of a Secret into a payload that reads one key of it.
func secretKey(name, keyInSecret string) rule {
	return func(_ *translator, key, n, out *yaml.Node) {
		put(out, key, name+"/secret", n)
		put(out, key, name+"/key", yamltree.Scalar(n, keyInSecret))
	}
}

func finishEnabled(_ *translator, in, spec *yaml.Node) { keepNull(in, "enabled", spec, "enabled") }

// finishCredential gives a credential that names no role all of its user's, as ORC does.
func finishCredential(t *translator, in, spec *yaml.Node) {
	for _, name := range []string{"userRef", "secretRef"} {
		if yamltree.Get(in, name) == nil {
			t.fail(in, "an application credential needs %s", name)
		}
	}
	keepNull(in, "accessRules", spec, "accessRules")
	keepNull(in, "expiresAt", spec, "expiresAt")
	for key, roles := range yamltree.Pairs(in) {
		if key.Value == "roleRefs" && (yamltree.IsNull(roles) || roles.Kind == yaml.SequenceNode && len(roles.Content) == 0) {
			t.fail(key, "roleRefs is empty, which would give the credential all roles of its user; name a role, or leave the field out")
		}
	}
	if yamltree.Get(in, "roleRefs") == nil {
		yamltree.Set(spec, "allRoles", yamltree.Scalar(in, "true"))
	}
}

package keystone

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// ApplicationCredential is the spec of a Keystone application credential. Keystone can change nothing of one.
type ApplicationCredential struct {
	Name        *string `json:"name" spec:"immutable" min:"1" max:"240" doc:"The name in OpenStack, to which a dash and eight random characters are added unless it has secretFrom. Default: metadata.name."`
	Description string  `json:"description" spec:"always,immutable" format:"description" max:"1024" doc:"Free text. It shares 1024 characters with the ownership marker."`
	// Keystone adds the roles that these imply, and respells them, so they are compared by the marker.
	Roles        []string          `json:"roles" spec:"immutable,writeonly,set,fromgit" emptied:"name a role, such as reader" doc:"The names of its roles in the project. The user who runs osgitops must have them all. Give this, roleRefs or allRoles."`
	RoleRefs     []resource.Ref    `json:"roleRefs" ref:"Role,loose" spec:"immutable,writeonly,set" doc:"The same, as references. Only an admin can look a role up."`
	AllRoles     bool              `json:"allRoles" spec:"immutable,writeonly" doc:"Whether it gets every role that the user has in the project when it is made."`
	AccessRules  []AccessRule      `json:"accessRules" api:"access_rules" spec:"always,immutable,set" emptied:"give a rule, or leave the field out to allow every call" doc:"The only calls that it may make. Default: all that its roles allow."`
	ExpiresAt    string            `json:"expiresAt" spec:"always,immutable,fromgit" emptied:"give a time, or leave the field out for one that never expires" doc:"When it stops working, as 2030-01-31 or 2030-01-31T12:00:00Z. Default: never."`
	Unrestricted bool              `json:"unrestricted" api:"unrestricted" spec:"always,immutable" doc:"Whether it may make and delete other credentials and trusts."`
	Seed         string            `json:"seed" spec:"local,opaque,fromgit" doc:"Any text. Changing it gives a new credential with a new secret."`
	User         *resource.Ref     `json:"user" ref:"User,loose" spec:"local" doc:"Its user, as a check: Keystone lets only the user who runs osgitops make one."`
	SecretFrom   *resource.Payload `json:"secretFrom" spec:"immutable,writeonly,keyed" doc:"Its secret, as {secret: name, key: value}. It needs --secret-key-file. Default: one that is derived from that key."`

	Secret *resource.Payload `json:"secret" spec:"internal,immutable,writeonly"`
	// exact says that an observed one has no suffix in its name.
	exact bool
}

// AccessRule allows one method on some paths of a service.
type AccessRule struct {
	Service    string        `json:"service" api:"service" spec:"fromgit" max:"64" doc:"The service's type in the catalog, such as object-store. Give this or serviceRef."`
	ServiceRef *resource.Ref `json:"serviceRef" ref:"Service,loose" spec:"local" doc:"A Service, whose type is taken."`
	Method     string        `json:"method" api:"method" spec:"required" enum:"GET,HEAD,POST,PUT,PATCH,DELETE" doc:"The HTTP method."`
	Path       string        `json:"path" api:"path" spec:"required,fromgit" max:"128" doc:"The path, in which * stands for one segment and ** for any number, as in /v1/*/backups/**."`
}

// ApplicationCredentialKind defines ApplicationCredential.
func ApplicationCredentialKind() rest.Kind {
	return rest.Define(client.Identity, resource.Def[*ApplicationCredential]{
		Doc: "A login for a guest, with some of the roles of the user who runs osgitops. Its secret is derived from the host's key. " +
			"Any change makes a new one, and the old one is deleted once no machine has it.",
		OnDemand: true, PerUser: true, Contained: true, FixedMarker: true, KeptForReaders: true,
		Duration: time.Second,
		Attributes: []resource.Attribute{
			{
				Name: resource.GeneratedSecret, Doc: "Its secret, which can go only into user data.", Example: "secret",
				Fields: []string{resource.GeneratedSecret}, Read: confirmSecret,
			},
			{
				Name: "authURL", Doc: "Keystone's address, as osgitops logs in to it.", Example: "https://keystone.example.org/v3",
				Read: func(of resource.Subject) (any, error) { return resource.Stated(of.View.Project().AuthURL), nil },
			},
		},
		Links:     (*ApplicationCredential).links,
		Derive:    (*ApplicationCredential).derive,
		Preflight: (*ApplicationCredential).preflight,
		Summary:   (*ApplicationCredential).summary,
		Export:    (*ApplicationCredential).export,
	}, rest.Driver{List: listCredentials, Get: getCredential, Create: createCredential, Delete: deleteCredential})
}

// ErrRestricted says why some logins cannot have an ApplicationCredential.
var ErrRestricted = errors.New("osgitops is logged in with a restricted application credential, which can neither make nor delete others; " +
	"give it one that was made with --unrestricted, or a password")

var (
	_ resource.Normalizer   = (*ApplicationCredential)(nil)
	_ resource.Validator    = (*ApplicationCredential)(nil)
	_ resource.SecretHolder = (*ApplicationCredential)(nil)
)

// expiry reads a time as a manifest or Keystone writes it. One with no zone is in UTC.
func expiry(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// Normalize implements resource.Normalizer.
func (c *ApplicationCredential) Normalize() {
	if at, ok := expiry(c.ExpiresAt); ok {
		c.ExpiresAt = at.UTC().Format(time.RFC3339)
	}
}

// Validate implements resource.Validator.
func (c *ApplicationCredential) Validate(errs *resource.FieldErrors) {
	if _, ok := expiry(c.ExpiresAt); c.ExpiresAt != "" && !ok {
		errs.Add("expiresAt", "expiresAt %q is not a time; write it as 2030-01-31 or 2030-01-31T12:00:00Z", c.ExpiresAt)
	}
	switch given := min(len(c.Roles), 1) + min(len(c.RoleRefs), 1); {
	case given == 0 && !c.AllRoles:
		errs.Add("", "roles is required and cannot be empty; name a role, such as reader, or set allRoles")
	case given > 1 || given == 1 && c.AllRoles:
		errs.Add("", "give only one of roles, roleRefs and allRoles")
	}
	validateFromSecret(errs, "secretFrom", c.SecretFrom)
	if c.SecretFrom != nil && c.Seed != "" {
		errs.Add("seed", "seed is for a derived secret; change the value that secretFrom names, and take seed out")
	}
	for i, rule := range c.AccessRules {
		if (rule.Service == "") == (rule.ServiceRef == nil) {
			errs.Add(resource.EntryPath("accessRules", i), "a rule is for one service; give either service or serviceRef")
		}
		if rule.Path != "" && !strings.HasPrefix(rule.Path, "/") {
			errs.Add(resource.EntryPath("accessRules", i), "the path %q must start with a slash", rule.Path)
		}
	}
}

// SecretSeed implements resource.SecretHolder. It has all that the credential allows, so that one with other rights or a later
// expiry never has the secret of the one before. The text is a stored format.
func (c *ApplicationCredential) SecretSeed() []string {
	if c.SecretFrom != nil {
		return nil
	}
	var rules []string
	for _, rule := range c.AccessRules {
		rules = append(rules, rule.Service+resource.Written(rule.ServiceRef)+" "+rule.Method+" "+rule.Path)
	}
	asSet := func(texts []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(texts))), "\n")
	}
	return []string{c.Seed, asSet(c.roleNames()), asSet(rules), c.ExpiresAt, strconv.FormatBool(c.Unrestricted)}
}

// roleNames returns its roles as Git has them, which is none for allRoles.
func (c *ApplicationCredential) roleNames() []string {
	names := slices.Clone(c.Roles)
	for _, role := range c.RoleRefs {
		names = append(names, role.String())
	}
	return names
}

func (c *ApplicationCredential) summary() string {
	if c.AllRoles {
		return "all of the user's roles"
	}
	return strings.Join(c.roleNames(), ", ")
}

// links claims a name that has no suffix, so that the old credential goes before the new one is made.
func (c *ApplicationCredential) links(*resource.Index) []resource.Link {
	if c.SecretFrom == nil && !c.exact {
		return nil
	}
	return holdsName(c.Name)
}

func (c *ApplicationCredential) derive() error {
	for i, rule := range c.AccessRules {
		if service := resource.SpecOf[Service](rule.ServiceRef); service != nil {
			c.AccessRules[i].Service = service.Type
		}
	}
	return nil
}

func (c *ApplicationCredential) preflight(_ resource.Change[*ApplicationCredential], view resource.View) error {
	switch {
	case view.Project().Restricted:
		return ErrRestricted
	case c.User != nil && c.User.ID != view.Project().UserID:
		return fmt.Errorf("nobody can make a credential for another user, and %s is not %s; "+
			"give the manifest a cloud with that user's login, or take user out", c.User, ownUser)
	}
	return nil
}

// SetSecret implements resource.SecretHolder.
func (c *ApplicationCredential) SetSecret(secret *resource.Payload) { c.Secret = secret }

// confirmSecret returns the object's ID if the object was made with the secret that the manifest now derives.
func confirmSecret(of resource.Subject) (any, error) {
	if of.Object.State == resource.Busy {
		return nil, nil // it is yet to be made
	}
	if of.Object.Marker == nil {
		return nil, fmt.Errorf("osgitops did not make the application credential %s, so it does not know the secret; "+
			"to have it replaced, give it a seed and take secret out of its policy.ignoreFields", of.Object.ID)
	}
	kind := resource.Kind{Spec: reflect.TypeFor[ApplicationCredential]()}
	name := kind.Field(resource.GeneratedSecret).NameHash()
	if of.Object.Marker.WriteOnlyHashes[name] != kind.HashWriteOnly(of.Want, nil, nil)[name] {
		return nil, resource.Errorf(resource.Waiting, "the application credential %s has another secret until it is replaced", of.Object.ID)
	}
	return of.Object.ID, nil
}

// export leaves the secret alone, since no manifest can say what it was derived from, if anything.
func (c *ApplicationCredential) export(d resource.Drafts, o *resource.Object) error {
	if !d.Portable() {
		policy := &d.Draft(o).Policy
		policy.IgnoreFields = append(policy.IgnoreFields, resource.GeneratedSecret)
	}
	return nil
}

// suffixLength is that of what is added to a name. A user's credentials must have different names, and the old one is still
// there when the new one is made.
const suffixLength = len("-abcdefgh")

// credentials are those of the user who is logged in, in all projects.
func credentials(s *rest.Session) rest.Collection[ApplicationCredential] {
	return rest.Collection[ApplicationCredential]{
		Service: rest.Service{Type: client.Identity, Marker: rest.InDescription(), Foreign: isForeign},
		Path:    "users/" + url.PathEscape(s.UserID) + "/application_credentials", One: "application_credential",
		Write: writeCredential,
		Read: func(a rest.Attributes, c *ApplicationCredential, o *resource.Object) {
			readCredential(a, c, o)
			if s.Restricted {
				o.Occupied = ErrRestricted.Error()
			}
		},
	}
}

// isForeign counts the credential that osgitops is logged in with as another's, so that it is never adopted or deleted.
func isForeign(s *rest.Session, a rest.Attributes) bool {
	return a.Text("project_id") != s.ProjectID || a.Text("id") == s.CredentialID
}

func readCredential(a rest.Attributes, c *ApplicationCredential, o *resource.Object) {
	o.Outputs = resource.Values{"user": a.Text("user_id")} // for filters
	kind := resource.Kind{Spec: reflect.TypeFor[ApplicationCredential]()}
	c.exact = o.Marker == nil || o.Marker.WriteOnlyHashes[kind.Field("secretFrom").NameHash()] != ""
	if !c.exact && len(o.Name) > suffixLength {
		o.Name = o.Name[:len(o.Name)-suffixLength]
		c.Name = new(o.Name)
	}
	for _, role := range rest.Get[[]rest.Attributes](a, "roles") {
		c.Roles = append(c.Roles, role.Text("name"))
	}
	c.ExpiresAt = a.Text("expires_at")
	if at, expires := expiry(c.ExpiresAt); expires {
		o.Outputs["expiresAt"] = at.UTC().Format(time.RFC3339)
		if at.Before(time.Now()) {
			o.State, o.Status = resource.Stalled, "expired"
		}
	}
}

func writeCredential(_ resource.Write, c *ApplicationCredential, body map[string]any) {
	if c.SecretFrom == nil {
		body["name"] = *c.Name + "-" + strings.ToLower(rand.Text()[:suffixLength-1])
	}
	body["secret"] = string(cmp.Or(c.SecretFrom, c.Secret).Text)
	var roles []map[string]string
	for _, role := range c.RoleRefs {
		roles = append(roles, map[string]string{"id": role.ID})
	}
	for _, name := range c.Roles {
		roles = append(roles, map[string]string{"name": name})
	}
	if !c.AllRoles {
		body["roles"] = roles
	}
	if c.ExpiresAt != "" {
		body["expires_at"] = c.ExpiresAt
	}
	if len(c.AccessRules) == 0 {
		delete(body, "access_rules")
	}
}

func listCredentials(ctx context.Context, s *rest.Session) ([]*resource.Object, error) {
	return credentials(s).List(ctx, s)
}

func getCredential(ctx context.Context, s *rest.Session, id string) (*resource.Object, error) {
	return credentials(s).Get(ctx, s, id)
}

func createCredential(ctx context.Context, s *rest.Session, w resource.Write) (*resource.Object, error) {
	return credentials(s).Create(ctx, s, w)
}

func deleteCredential(ctx context.Context, s *rest.Session, o *resource.Object) error {
	return credentials(s).Delete(ctx, s, o)
}

package keystone

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// User is the spec of a Keystone user.
type User struct {
	Name           *string           `json:"name" min:"1" max:"255" doc:"The name to log in with, which is unique in its domain. Default: metadata.name."`
	Description    string            `json:"description" spec:"always" format:"description" doc:"Free text. It shares 255 characters with the ownership marker."`
	Domain         *resource.Ref     `json:"domain" api:"domain_id" ref:"Domain" spec:"immutable" doc:"Its domain. Default: that of the project which osgitops is logged in to."`
	DefaultProject *resource.Ref     `json:"defaultProject" api:"default_project_id" ref:"Project,loose" spec:"revocable" doc:"The project of a login that names none. It gives no role there."`
	Email          string            `json:"email" api:"email" spec:"revocable" max:"255" doc:"An email address."`
	Enabled        *bool             `json:"enabled" api:"enabled" spec:"revocable" usual:"true" emptied:"write false, or true to let the user log in" doc:"Whether the user can log in. Keystone's default is true."`
	Password       *resource.Payload `json:"password" spec:"writeonly,keyed" doc:"A value of a Secret, as {secret: name, key: password}. It is set when that value changes, and at no other time. It needs --secret-key-file."`
}

// UserKind defines User.
func UserKind() rest.Kind {
	const effect = "deletes the user's application credentials and roles, and leaves their key pairs with no owner"
	return directory[User]{users()}.define(resource.Def[*User]{
		Doc:       "A user in Keystone's own database. Only admins can make one. Those of an LDAP domain can be looked up.",
		Loss:      resource.Loss{Reason: "replacing a user " + effect, Effect: effect, Data: true},
		Duration:  time.Second,
		Links:     func(u *User, _ *resource.Index) []resource.Link { return holdsNameIn(u.Name, u.Domain) },
		Namesake:  (*User).namesake,
		Preflight: (*User).preflight,
		Summary:   func(u *User) string { return u.Email },
		Export:    (*User).export,
	}, rest.Driver{Create: createInDomain(users()), Update: patch(users()), Delete: deleteUnlessOwn(users().At)})
}

var _ resource.Validator = (*User)(nil)

// Validate implements resource.Validator.
func (u *User) Validate(errs *resource.FieldErrors) {
	rest.ValidateTrimmedName(errs, u.Name)
	validateFromSecret(errs, "password", u.Password)
}

// validateFromSecret refuses a secret that is written in the manifest or in a file, where it could not be encrypted.
func validateFromSecret(errs *resource.FieldErrors, field string, p *resource.Payload) {
	if p != nil && p.Secret == "" {
		errs.Add(field, "%s must come from a Secret, which can be encrypted or generated; write {secret: NAME, key: KEY}", field)
	}
}

func (u *User) domainID() string { return idOf(u.Domain) }

func (u *User) namesake(view resource.View) func(*resource.Object) bool {
	return isNamesake(*u.Name, u.Domain, view.Project().DomainID, view)
}

func (u *User) preflight(change resource.Change[*User], view resource.View) error {
	isOwn := func(login resource.Project) bool { return login.UserID == change.Object.ID }
	if change.Object == nil || !slices.ContainsFunc(view.Logins(), isOwn) {
		return needsAdmin(view, "User")
	}
	const advice = "undo the change, or give osgitops another user's credentials"
	switch {
	case change.New:
		return fmt.Errorf("it is %s, which it never replaces; %s", ownUser, advice)
	case rest.IsOff(u.Enabled):
		return fmt.Errorf("it is %s, which it never disables; %s", ownUser, advice)
	case slices.Contains(change.Fields, "password"):
		return fmt.Errorf("it is %s, whose password it never changes; %s", ownUser, advice)
	case slices.Contains(change.Fields, "name"):
		return fmt.Errorf("it is %s, which it never renames; %s", ownUser, advice)
	}
	return needsAdmin(view, "User")
}

func (u *User) export(d resource.Drafts, o *resource.Object) error {
	omitOwnDomain(&u.Domain, d)
	if d.Portable() {
		d.Note(o, "its password cannot be read; give it one from a Secret")
	}
	return nil
}

func users() rest.Collection[User] {
	return rest.Collection[User]{
		Service: service(), Path: "users", One: "user", Watch: watchEnabled(), Unsupported: []string{"federated", "options"},
		ReadMore: func(_ context.Context, s *rest.Session, _ rest.Attributes, o *resource.Object) error {
			if isOwnUser(s, o.ID) {
				o.Occupied = "it is " + ownUser + ", which it never deletes; put its manifest back, or give osgitops another user's credentials"
			}
			return nil
		},
		Write: func(w resource.Write, u *User, body map[string]any) {
			if u.Password != nil && (w.Object == nil || w.Changes("password")) {
				body["password"] = string(u.Password.Text)
			}
		},
	}
}

package core

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// NeedsReader has the policies that are the default in 2025.1: a read needs the role reader, and a write only member.
// Nova and Glance refuse a read without it, Neutron leaves out the project's own objects, and Cinder does not mind.
const NeedsReader Habit = "reads need the role reader"

// Access is what a user's tokens lack, as those of an application credential may. The zero value lacks nothing.
type Access struct {
	LacksReader bool
	// Rules, if there are any, are the only calls that are allowed.
	Rules []AccessRule
}

// AccessRule allows one method on some paths of a service, which it names by its type in the catalog.
// In Path, * stands for one segment and ** for any text.
type AccessRule struct{ Service, Method, Path string }

func (r AccessRule) allows(s *Service, q *Call) bool {
	pattern := strings.NewReplacer(`\*\*`, ".*", `\*`, "[^/]+").Replace(regexp.QuoteMeta(r.Path))
	return r.Service == s.CatalogType && r.Method == q.Method && regexp.MustCompile("^"+pattern+"$").MatchString(q.Path)
}

// DeniesReads reports whether the caller lacks a role that reading needs.
func (c *Cloud) DeniesReads(q *Call) bool { return c.Has(NeedsReader) && q.Caller.Access.LacksReader }

// checkAccess refuses a call that the caller's token is not good for.
func (s *Service) checkAccess(q *Call) {
	rules := q.Caller.Access.Rules
	if len(rules) > 0 && !slices.ContainsFunc(rules, func(r AccessRule) bool { return r.allows(s, q) }) {
		Unauthorized()
	}
	collection, _, _ := strings.Cut(strings.TrimPrefix(q.Path, s.Prefix+"/"), "/")
	if s.ReadRules[collection] != "" && q.Method == http.MethodGet && s.DeniesReads(q) {
		Reject(403, "Policy doesn't allow %s to be performed.", s.ReadRules[collection])
	}
}

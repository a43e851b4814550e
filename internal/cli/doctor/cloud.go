package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/config/host"
	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/keystone"
	"github.com/osgitops/osgitops/internal/resource"
)

// clouds reports whether every cloud took its credentials.
func (e *checker) clouds(ctx context.Context, o host.Options) (loggedIn bool) {
	var err error
	e.host, err = host.Connect(e.rulesFile(), o)
	if err != nil {
		e.fail("credentials", err, "name an entry of clouds.yaml with --cloud and the file with --clouds-file, or source an openrc file")
		return false
	}
	loggedIn = true
	for _, name := range slices.Sorted(maps.Keys(e.host.Clients)) {
		subject := func(what string) string { return strings.TrimPrefix(name+": "+what, ": ") }
		project, err := e.host.Clouds[name].Login(ctx)
		if err != nil {
			e.fail(subject("credentials"), err, loginAdvice(err))
			loggedIn = false
			continue
		}
		detail := fmt.Sprintf("cloud %q is project %q (%s)", e.host.Clients[name].Name(), project.Name, project.ID)
		if project.Site != "" {
			detail += " in " + project.Site
		}
		if project.Admin {
			e.warn(subject("credentials"), detail+", with the role admin", "unless the manifests need that role, use a member's application credential")
		} else {
			e.pass(subject("credentials"), "%s", detail)
		}
		e.services(ctx, name, subject)
		e.quota(ctx, name, subject("quota"))
	}
	return loggedIn
}

// guestCredentials fails if a manifest asks for an application credential in a cloud whose login cannot make one.
func (e *checker) guestCredentials(ctx context.Context, resources []*resource.Resource) {
	for _, r := range resources {
		if _, isCredential := r.Spec.(*keystone.ApplicationCredential); !isCredential || r.Existing != nil {
			continue
		}
		if project, err := e.host.Clouds[r.Key.Cloud].Login(ctx); err == nil && project.Restricted {
			e.fail("credentials", fmt.Errorf("they are a restricted application credential, which cannot make or delete %s", r.Key),
				"log in with one that was made with --unrestricted, or with a password")
			return
		}
	}
}

func loginAdvice(err error) string {
	if client.Status(err) == http.StatusUnauthorized {
		return "check the user, the password or secret, the domains and the project; an application credential may have expired"
	}
	return "check auth_url, region_name and cacert, and that this host can reach Keystone, through its proxy if it has one"
}

// services lists what a pass would, since a service tells its version to anyone.
func (e *checker) services(ctx context.Context, name string, subject func(string) string) {
	var kinds []string
	for _, k := range e.host.Kinds {
		if k.Ownership != resource.Virtual && !k.OnDemand && !k.Internal {
			kinds = append(kinds, k.Name)
		}
	}
	listings := e.host.Clouds[name].List(ctx, kinds)
	anyAnswers := slices.ContainsFunc(kinds, func(kind string) bool { return listings[kind].Err == nil })
	for _, service := range client.Services() {
		own := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return e.host.Kinds.Kind(kind).Service != string(service) })
		if len(own) == 0 {
			continue
		}
		var failure error
		var lacking, causes []string
		var withheld bool
		for _, kind := range own {
			listing := listings[kind]
			// A pass does without a listing that is refused for no known reason too, but nobody chose that, nor to be refused by all.
			chosen := anyAnswers && client.IsRestricted(listing.Err)
			if !listing.Unsupported || listing.Withheld && !chosen {
				failure = cmp.Or(failure, listing.Err)
				continue
			}
			e.unavailable[resource.Scope{Cloud: name, Kind: kind}] = true
			lacking = append(lacking, kind)
			// One refusal stands for all, as each has a request ID of its own.
			repeated := withheld && listing.Withheld || slices.Contains(causes, listing.Err.Error())
			if !repeated {
				causes = append(causes, listing.Err.Error())
			}
			withheld = withheld || listing.Withheld
		}
		version, err := e.host.Clients[name].Version(ctx, service)
		switch title := subject(service.Title()); {
		case failure != nil:
			e.fail(title, failure, serviceAdvice(failure))
		case len(lacking) > 0:
			e.warn(title, strings.Join(causes, "; "), "until that changes, write no manifest that needs the kind "+strings.Join(lacking, " or "))
		case err != nil:
			e.warn(title, "it answers, but its version is not known: "+err.Error(), "ask the cloud's operator to let the service's root address through")
		default:
			e.pass(title, "version %s", cmp.Or(version, "not told"))
		}
	}
}

// unavailableKinds names the kinds among some scopes that a cloud lacks or withholds, or is empty.
func (e *checker) unavailableKinds(scopes map[resource.Scope]bool) string {
	kinds := map[string]bool{}
	for scope := range e.unavailable {
		if scopes[scope] {
			kinds[scope.Kind] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(kinds)), ", ")
}

func serviceAdvice(err error) string {
	if client.IsDenied(err) || errors.Is(err, client.ErrHidden) {
		return "give the user the roles member and reader in the project; an application credential needs both too, and access rules that allow the service"
	}
	return "check that this host can reach the service, or choose other endpoints with interface in clouds.yaml; else tell the cloud's operator"
}

func (e *checker) quota(ctx context.Context, name, subject string) {
	quotas, err := e.host.Clouds[name].Quotas(ctx)
	if err == nil && len(quotas) == 0 {
		err = errors.New("no service tells its limits")
	}
	var limited, full []string
	for _, what := range slices.Sorted(maps.Keys(quotas)) {
		q := quotas[what]
		if q.Unread {
			err = cmp.Or(err, fmt.Errorf("the quota for %s could not be read", what))
		} else if q.Limit >= 0 {
			line := fmt.Sprintf("%s %d of %d", what, q.Used, q.Limit)
			limited = append(limited, line)
			if q.Used >= q.Limit {
				full = append(full, line)
			}
		}
	}
	switch {
	case err != nil:
		e.warn(subject, err.Error(), "a plan cannot foresee a lack of quota; look at `openstack quota show` before a large change")
	case len(full) > 0:
		e.warn(subject, "used up: "+strings.Join(full, ", "), "free some, or ask the cloud's operator for more; until then, what needs more waits")
	default:
		e.pass(subject, "%s", cmp.Or(strings.Join(limited, ", "), "no limits"))
	}
}

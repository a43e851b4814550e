package forge_test

import (
	"net/http"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/forge"
)

// gitHubRoutes are also Gitea's, but for the few differences in them.
func (f *fake) gitHubRoutes() map[string]route {
	list, add, edit := f.commentRoutes("user", 65536)
	routes := map[string]route{"GET /user": func(*http.Request, object) (int, any) {
		if f.app {
			return refusal(http.StatusForbidden, "Resource not accessible by integration")
		}
		return http.StatusOK, object{"id": ourUser, "login": "robot"}
	}}
	for pattern, answer := range map[string]route{
		"GET ": func(*http.Request, object) (int, any) {
			return http.StatusOK, object{"permissions": object{"pull": !f.app, "push": !f.app && !f.readOnly}}
		},
		"GET /pulls": func(*http.Request, object) (int, any) {
			return http.StatusOK, f.eachPull(func(p *fakePull, repo int) object {
				return object{
					"number": p.Number,
					"head":   object{"ref": p.Branch, "sha": p.Commit, "repo": object{"id": repo}},
					"base":   object{"ref": p.Base, "repo": object{"id": ourRepo}},
				}
			})
		},
		"GET /issues/{pull}/comments":  list,
		"POST /issues/{pull}/comments": add,
		"PATCH /issues/comments/{id}":  edit,
		"GET /commits/{commit}/status": f.combinedStatus,
		"POST /statuses/{commit}":      f.addStatus,
	} {
		routes[strings.Replace(pattern, " ", " /repos/{owner}/{name}", 1)] = func(r *http.Request, in object) (int, any) {
			switch asked := r.PathValue("owner") + "/" + r.PathValue("name"); {
			case asked == f.project:
				return answer(r, in)
			case asked+"-2" == f.project:
				return http.StatusMovedPermanently, strings.Replace(r.URL.RequestURI(), asked, f.project, 1)
			}
			return refusal(http.StatusNotFound, "Not Found")
		}
	}
	return routes
}

func (f *fake) combinedStatus(r *http.Request, _ object) (int, any) {
	state := "state"
	if f.kind == forge.Gitea {
		state = "status"
	}
	latest, seen := []object{}, map[string]bool{}
	for _, s := range slices.Backward(f.statuses) {
		if s.commit == r.PathValue("commit") && !seen[s.context] {
			seen[s.context] = true
			latest = append(latest, object{"context": s.context, state: s.state, "description": s.description, "target_url": s.link})
		}
	}
	return http.StatusOK, object{"state": "pending", "statuses": latest}
}

func (f *fake) addStatus(r *http.Request, in object) (int, any) {
	description, _ := in["description"].(string)
	switch {
	case f.readOnly:
		return refusal(http.StatusForbidden, "Resource not accessible by personal access token")
	case !slices.Contains([]any{"error", "failure", "pending", "success"}, in["state"]),
		length(description) > 140, strings.ContainsFunc(description, func(r rune) bool { return r > 0xffff }):
		return refusal(http.StatusUnprocessableEntity, "Validation Failed")
	}
	f.statuses = append(f.statuses, &fakeStatus{
		commit: r.PathValue("commit"), context: in["context"].(string), state: in["state"].(string), description: description, link: in["target_url"],
	})
	return http.StatusCreated, object{}
}

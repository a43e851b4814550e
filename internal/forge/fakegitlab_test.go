package forge_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func (f *fake) gitLabRoutes() map[string]route {
	list, add, edit := f.commentRoutes("author", 1_000_000)
	routes := map[string]route{
		"GET /user": func(*http.Request, object) (int, any) {
			return http.StatusOK, object{"id": ourUser, "username": "robot"}
		},
		"GET /personal_access_tokens/self": func(*http.Request, object) (int, any) {
			return http.StatusOK, object{"scopes": []string{f.scope}}
		},
	}
	for pattern, answer := range map[string]route{
		"GET ": func(*http.Request, object) (int, any) {
			level := map[bool]int{false: 30, true: 20}[f.readOnly]
			return http.StatusOK, object{"id": ourRepo, "permissions": object{"project_access": nil, "group_access": object{"access_level": level}}}
		},
		"GET /merge_requests": func(r *http.Request, _ object) (int, any) {
			if r.FormValue("state") != "opened" {
				return http.StatusBadRequest, object{"error": "state does not have a valid value"}
			}
			return http.StatusOK, f.eachPull(func(p *fakePull, repo int) object {
				return object{
					"id": 1000 + p.Number, "iid": p.Number, "sha": p.Commit,
					"source_branch": p.Branch, "target_branch": p.Base, "source_project_id": repo, "target_project_id": ourRepo,
				}
			})
		},
		"GET /merge_requests/{pull}": func(r *http.Request, _ object) (int, any) {
			return http.StatusOK, object{"head_pipeline": f.pulls[number(r, "pull")-1].pipeline}
		},
		// The commit of a merged result has the ID of its second parent, after "merged-".
		"GET /repository/commits/{commit}": func(r *http.Request, _ object) (int, any) {
			return http.StatusOK, object{"parent_ids": []string{"base", strings.TrimPrefix(r.PathValue("commit"), "merged-")}}
		},
		"GET /merge_requests/{pull}/notes":          list,
		"POST /merge_requests/{pull}/notes":         add,
		"PUT /merge_requests/{pull}/notes/{id}":     edit,
		"GET /repository/commits/{commit}/statuses": f.jobs,
		"POST /statuses/{commit}":                   f.setJob,
	} {
		routes[strings.Replace(pattern, " ", " /projects/{project}", 1)] = func(r *http.Request, in object) (int, any) {
			switch asked := r.PathValue("project"); {
			case asked == f.project, asked == fmt.Sprint(ourRepo):
				return answer(r, in)
			case asked+"-2" != f.project:
				return refusal(http.StatusNotFound, "404 Project Not Found")
			case r.Method != http.MethodGet:
				return refusal(http.StatusMethodNotAllowed, "Non GET methods are not allowed for moved projects")
			default:
				return http.StatusMovedPermanently, strings.Replace(r.URL.Path, asked, fmt.Sprint(ourRepo), 1)
			}
		}
	}
	return routes
}

func (s *fakeStatus) isIn(r *http.Request) bool {
	return s.commit == r.PathValue("commit") && s.ref == r.FormValue("ref") && slices.Contains([]string{"", s.pipeline}, r.FormValue("pipeline_id"))
}

func (f *fake) jobs(r *http.Request, _ object) (int, any) {
	all := []object{}
	for i, s := range f.statuses {
		if s.isIn(r) && s.context == r.FormValue("name") {
			all = append(all, object{"id": i + 1, "name": s.context, "status": s.state, "description": s.description, "target_url": s.link})
		}
	}
	return http.StatusOK, all
}

// setJob changes the unfinished job of a name, if its state may follow, or else adds one.
func (f *fake) setJob(r *http.Request, in object) (int, any) {
	switch {
	case f.readOnly:
		return refusal(http.StatusForbidden, "403 Forbidden")
	case !slices.Contains([]any{"pending", "running", "success", "failed", "canceled"}, in["state"]):
		return http.StatusBadRequest, object{"error": "state does not have a valid value"}
	case length(in["description"]) > 255, length(in["target_url"]) > 255, in["target_url"] == "":
		return http.StatusBadRequest, object{"message": object{"target_url": []string{"is not valid"}}}
	}
	state := in["state"].(string)
	i := slices.IndexFunc(f.statuses, func(s *fakeStatus) bool {
		return s.isIn(r) && s.context == in["name"] && (s.state == "pending" || s.state == "running")
	})
	if i < 0 {
		i = len(f.statuses)
		f.statuses = append(f.statuses, &fakeStatus{
			commit: r.PathValue("commit"), ref: r.FormValue("ref"), pipeline: r.FormValue("pipeline_id"), context: in["name"].(string),
		})
	}
	s := f.statuses[i]
	if s.state == state || s.state == "running" && state == "pending" {
		return refusal(http.StatusBadRequest, "Cannot transition status via :enqueue from :"+s.state)
	}
	s.state = state
	if length(in["description"]) > 0 {
		s.description = in["description"]
	}
	if length(in["target_url"]) > 0 {
		s.link = in["target_url"]
	}
	return http.StatusCreated, object{"description": s.description, "target_url": s.link}
}

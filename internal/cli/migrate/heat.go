package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/openstack/client"
)

// maxNesting is far beyond Heat's usual limit of 5, and ends a walk through stacks that name each other.
const maxNesting = 32

// stack is an entry of Heat's listing, which has neither parameters nor outputs.
type stack struct {
	ID      string `json:"id"`
	Name    string `json:"stack_name"`
	Status  string `json:"stack_status"`
	Parent  string `json:"parent"`
	Project string `json:"project"` // only an admin, who sees every project's, is told
}

func (s stack) path() string { return "stacks/" + url.PathEscape(s.Name) + "/" + url.PathEscape(s.ID) }

type stackResource struct {
	Name       string   `json:"resource_name"`
	Type       string   `json:"resource_type"`
	ID         string   `json:"physical_resource_id"`
	Status     string   `json:"resource_status"`
	RequiredBy []string `json:"required_by"`
	Links      []struct{ Rel, Href string }
}

// nested returns the stack that the resource stands for, if it does.
func (r stackResource) nested() (s stack, found bool) {
	for _, link := range r.Links {
		if address, err := url.Parse(link.Href); err == nil && link.Rel == "nested" {
			return stack{Name: path.Base(path.Dir(address.Path)), ID: path.Base(address.Path)}, true
		}
	}
	return stack{}, false
}

// stackReader walks a stack and those that are nested in it.
type stackReader struct {
	api  *client.Client
	root stack
	// aliases is the environment's resource registry.
	aliases attributes
	entries []*entry
	// stacks has parents before their children. risks say why an update of the stack could delete something.
	stacks []stack
	risks  []string
}

// ReadStack reads the Heat stack that has a name or an ID, with all that are nested in it.
func ReadStack(ctx context.Context, api *client.Client, nameOrID string) (*Inventory, error) {
	root, err := findStack(ctx, api, nameOrID)
	if err != nil {
		return nil, err
	}
	r := &stackReader{api: api, root: root}
	var environment struct {
		Registry attributes `json:"resource_registry"`
	}
	if err := r.get(ctx, root.path()+"/environment", &environment); err != nil {
		return nil, err
	}
	r.aliases = environment.Registry
	if !isComplete(root.Status) {
		r.risks = append(r.risks, fmt.Sprintf("the stack is %s, and an update would go on with what was begun", root.Status))
	}
	if err := r.read(ctx, root, nil); err != nil {
		return nil, err
	}
	if len(r.entries) == 0 {
		return nil, fmt.Errorf("the stack %q has no resources of its own, so there is nothing to export", root.Name)
	}
	endpoint, err := api.URL(ctx, client.Orchestration, "stacks")
	if err != nil {
		return nil, err
	}
	releaseSteps := func(_ []*entry, to destination) (string, map[string][]byte) {
		return stackSteps(strings.TrimSuffix(endpoint, "/stacks"), r.stacks, r.risks, to)
	}
	return &Inventory{noun: "the stack", entries: r.entries, releaseSteps: releaseSteps}, nil
}

// findStack uses the listing, since Heat answers a request for one stack with a redirect, and then with its outputs.
func findStack(ctx context.Context, api *client.Client, nameOrID string) (stack, error) {
	session, err := api.Login(ctx)
	if err != nil {
		return stack{}, err
	}
	var others []string
	for _, filter := range []string{"id", "name"} {
		query := url.Values{filter: {nameOrID}, "show_nested": {"true"}, "show_hidden": {"true"}}
		var listing struct{ Stacks []stack }
		if err := api.Do(ctx, client.Request{Service: client.Orchestration, Path: "stacks", Query: query}, &listing); err != nil {
			return stack{}, fmt.Errorf("cannot look for the stack %q: %w", nameOrID, err)
		}
		for _, s := range listing.Stacks {
			switch {
			case s.ID != nameOrID && s.Name != nameOrID:
			case s.Project != "" && s.Project != session.ProjectID:
				others = append(others, s.Project)
			case s.Parent != "":
				return stack{}, fmt.Errorf("the stack %q is nested in the stack %s, which would make its objects again; export that", nameOrID, s.Parent)
			case strings.HasSuffix(s.Status, inProgress):
				return stack{}, fmt.Errorf("the stack %q is %s; export it when Heat has finished", nameOrID, s.Status)
			default:
				return s, nil
			}
		}
	}
	if len(others) > 0 {
		return stack{}, fmt.Errorf("the stack %q is of the project %s, and the credentials are for %q; choose others with --cloud",
			nameOrID, strings.Join(others, " or "), session.ProjectName)
	}
	return stack{}, fmt.Errorf("project %q has no stack %q; `openstack stack list` shows those that it has, and --cloud chooses another project",
		session.ProjectName, nameOrID)
}

const inProgress = "_IN_PROGRESS"

// isComplete reports whether a stack or a resource is as its template says, so that an update with that template changes nothing.
func isComplete(status string) bool {
	action, complete := strings.CutSuffix(status, "_COMPLETE")
	return complete && !slices.Contains([]string{"INIT", "DELETE", "SUSPEND"}, action)
}

// get reads one of Heat's documents. A reply that is not what was expected is not quoted, as a template can hold secrets.
func (r *stackReader) get(ctx context.Context, path string, out any) error {
	err := r.api.Exchange(ctx, client.Request{Service: client.Orchestration, Path: path}, func(reply client.Reply) error {
		if json.Unmarshal(reply.Body, out) != nil {
			return errors.New("it is not the JSON that Heat sends")
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot read the stack %q: %w", r.root.Name, err)
	}
	return nil
}

// read adds a stack's resources. Their addresses start with the names of the resources that the stack is nested under.
func (r *stackReader) read(ctx context.Context, s stack, under []string) error {
	if len(under) > maxNesting {
		return fmt.Errorf("the stack %q has more than %d levels", r.root.Name, maxNesting)
	}
	r.stacks = append(r.stacks, s)
	var listing struct{ Resources *[]stackResource }
	if err := r.get(ctx, s.path()+"/resources", &listing); err != nil {
		return err
	}
	if listing.Resources == nil {
		return fmt.Errorf("cannot read the stack %q: Heat's reply has no list of resources", r.root.Name)
	}
	// In a template of CloudFormation's, the key is "Resources", which is decoded alike.
	var template struct{ Resources map[string]attributes }
	if err := r.get(ctx, s.path()+"/template", &template); err != nil {
		return err
	}
	resources := *listing.Resources
	slices.SortStableFunc(resources, func(a, b stackResource) int { return strings.Compare(a.Name, b.Name) })
	for i := range resources {
		resources[i].Type = r.resolve(resources[i].Type)
	}
	for _, resource := range resources {
		words := append(slices.Clone(under), resource.Name)
		address, definition := strings.Join(words, "/"), template.Resources[resource.Name]
		if strings.HasSuffix(resource.Status, inProgress) {
			return fmt.Errorf("%q of the stack %q is %s; export it when Heat has finished", address, r.root.Name, resource.Status)
		}
		if risk := riskOfUpdating(resource, definition); risk != "" {
			r.risks = append(r.risks, fmt.Sprintf("%q %s", address, risk))
		}
		child, isNested := resource.nested()
		switch {
		case definition.has("external_id"): // the stack only uses it
		case isNested:
			if err := r.read(ctx, child, words); err != nil {
				return err
			}
		default:
			e := &entry{address: address, words: words, madePorts: resource.Name + "-port-"}
			e.target, e.obstacle = locateInStack(resource, resources)
			r.entries = append(r.entries, e)
		}
	}
	return nil
}

// resolve returns the type that the environment has given another name, or else the type itself.
func (r *stackReader) resolve(typeName string) string {
	for range len(r.aliases) {
		if target := r.aliases.text(typeName); target != "" {
			typeName = target
		}
	}
	return strings.Replace(typeName, "OS::Quantum::", "OS::Neutron::", 1)
}

// riskOfUpdating says what an update of the stack would do to a resource although its definition stays, or is empty.
func riskOfUpdating(r stackResource, definition attributes) string {
	var properties attributes
	for _, key := range []string{"properties", "Properties"} {
		_ = json.Unmarshal(definition[key], &properties)
	}
	switch {
	case !isComplete(r.Status):
		return "is " + r.Status + ", so an update may make it again; mend it, or take it out of the template"
	case properties.text("replacement_policy") == "REPLACE_ALWAYS":
		return "is replaced by every update; set its replacement_policy to AUTO"
	case strings.HasSuffix(r.Type, "::AutoScalingGroup") && (properties.has("desired_capacity") || properties.has("DesiredCapacity")):
		return "goes back to its desired capacity in every update, which can delete servers; take that property out of the template"
	}
	return ""
}

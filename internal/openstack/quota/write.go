package quota

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/osgitops/osgitops/internal/openstack/client"
	"github.com/osgitops/osgitops/internal/openstack/rest"
	"github.com/osgitops/osgitops/internal/resource"
)

// write sends the limits that differ, which for a new project are all that are stated. One that is refused holds back no other.
func (s service) write(ctx context.Context, session *rest.Session, w resource.Write) (*resource.Object, error) {
	want := setOf(w.Spec)
	changes := maps.Clone(changesOf(w))
	var refused refusals
	if s.checksSome && !want.AllowBelowUse && w.Object != nil {
		used, err := s.readUse(ctx, session, want.Project.ID)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			if value := changes[name]; value >= 0 && value < used[name] {
				refused = append(refused, s.belowUseError(name, value, fmt.Errorf("%s counts %d", s.api.Title(), used[name])))
				delete(changes, name)
			}
		}
	}
	if len(changes) == 0 {
		return nil, refused.err()
	}
	o, err := s.send(ctx, session, want, changes)
	if client.Status(err) != http.StatusBadRequest {
		return o, cmp.Or(err, refused.err())
	}
	// The service does not always say which limit it means.
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if len(changes) > 1 {
			o, err = s.send(ctx, session, want, map[string]int{name: changes[name]})
		}
		if client.Status(err) == http.StatusBadRequest {
			refused = append(refused, s.explain(name, changes[name], err))
		} else if err != nil {
			return nil, err
		}
	}
	return o, refused.err()
}

// refusals holds one error for each limit that was not set.
type refusals []error

// err joins them on one line. It waits if any of them does.
func (r refusals) err() error {
	if len(r) == 0 {
		return nil
	}
	class := resource.Terminal
	var messages []string
	var low []belowUse
	for _, refusal := range r {
		if limit, isLow := errors.AsType[belowUse](refusal); isLow {
			low = append(low, limit)
			continue
		}
		messages = append(messages, refusal.Error())
		if resource.ClassOf(refusal) == resource.Waiting {
			class = resource.Waiting
		}
	}
	if len(low) > 0 {
		class = resource.Waiting
		messages = slices.Insert(messages, 0, describeBelowUse(low))
	}
	return resource.Errorf(class, "%s", strings.Join(messages, "; "))
}

// readUse returns how much of each limit a project has taken or reserved.
func (s service) readUse(ctx context.Context, session *rest.Session, project string) (map[string]int, error) {
	r := s.request(http.MethodGet, project)
	r.Query = url.Values{"usage": {"true"}}
	reply, err := session.One(ctx, r, s.key)
	used := values{}
	for name := range reply {
		entry := rest.Get[rest.Attributes](reply, name)
		used[name] = rest.Get[int](entry, "in_use") + rest.Get[int](entry, "reserved")
	}
	return s.named(used), err
}

// send changes some limits in one call, and checks that the reply shows them.
func (s service) send(ctx context.Context, session *rest.Session, want *Set, changes map[string]int) (*resource.Object, error) {
	body := map[string]any{}
	for name, value := range changes {
		body[s.apiName(name)] = value
	}
	if s.belowUse != nil {
		// Having no limit is never below the use, although Zed's Neutron compares -1 like any other number.
		liftsAll := slices.Max(slices.Collect(maps.Values(changes))) < 0
		options, err := s.belowUse(ctx, session, want.AllowBelowUse || liftsAll)
		if err != nil {
			return nil, err
		}
		maps.Copy(body, options)
	}
	r := s.request(cmp.Or(s.method, http.MethodPut), want.Project.ID)
	r.Body = body
	if s.key != "" {
		r.Body = map[string]any{s.key: body}
	}
	limits, err := s.call(ctx, session, r)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if shown, isShown := limits[s.apiName(name)]; isShown && shown != changes[name] {
			return nil, s.ignored(name, changes[name], shown)
		}
	}
	return s.object(want.Project.ID, limits, nil), nil
}

// ignored is the error for a limit that the service has accepted and not stored.
func (s service) ignored(name string, value, shown int) error {
	advice := "its quota driver may be turned off"
	if s.api == client.Compute {
		advice = "it does that if it takes its limits from Keystone, and those go in quota.unified"
	}
	return fmt.Errorf("%s: %s accepted %d, and still has %d; %s", s.where(name), s.api.Title(), value, shown, advice)
}

// explain says which limit a refusal is about, and what to do. One that may pass by itself is tried again in each pass.
func (s service) explain(name string, value int, refusal error) error {
	says := func(phrase string) bool { return strings.Contains(refusal.Error(), phrase) }
	volumeType, _ := splitType(name)
	switch {
	case says("already used"), says("existing resources"), says("must be greater than"):
		if s.belowUse == nil {
			return belowUse{s.where(name), value, ", and " + s.api.Title() + " cannot be forced; free some, or raise the limit", refusal}
		}
		return s.belowUseError(name, value, refusal)
	case volumeType != "" && says("Bad key"):
		return resource.Errorf(resource.Waiting, "%s: Cinder has no volume type %q", s.where(name), volumeType)
	}
	return fmt.Errorf("%s: %w", s.where(name), refusal)
}

func (s service) belowUseError(name string, value int, cause error) error {
	return belowUse{s.where(name), value, "; free some, raise the limit, or set quota.allowBelowUse", cause}
}

// belowUse is the refusal of a limit that is less than the project uses.
type belowUse struct {
	where  string
	value  int
	advice string
	cause  error
}

func (b belowUse) Error() string { return describeBelowUse([]belowUse{b}) }

// describeBelowUse names each limit, and gives the advice and the service's words only for the first.
func describeBelowUse(limits []belowUse) string {
	first := limits[0]
	var others []string
	for _, limit := range limits[1:] {
		others = append(others, fmt.Sprintf("%s: %d", limit.where, limit.value))
	}
	also := ""
	if len(others) > 0 {
		also = " (also " + strings.Join(others, ", ") + ")"
	}
	return fmt.Sprintf("%s: %d is less than the project uses%s%s: %v", first.where, first.value, also, first.advice, first.cause)
}

// Reset takes a project's own limits out of every service, whoever set them. Deleting a project removes only those that Keystone
// keeps, so this must come right before. It can be called again.
func Reset(ctx context.Context, session *rest.Session, project string) error {
	var group errgroup.Group
	for _, s := range services() {
		group.Go(func() error {
			has, err := session.Has(ctx, s.api)
			if has {
				err = session.Do(ctx, s.request(http.MethodDelete, project), nil)
			}
			if err != nil && !client.IsNotFound(err) {
				return fmt.Errorf("its %s could not be removed: %w", title(s), err)
			}
			return nil
		})
	}
	return group.Wait()
}

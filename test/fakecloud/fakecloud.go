// Package fakecloud is a resource.Cloud in memory, for testing the executor and the reconciler with made-up kinds. It knows
// nothing of OpenStack. Use it under testing/synctest, where its delays cost no time and its timeline is exact.
package fakecloud

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Cloud names each object after the key in its marker. The first object named web has the ID "web#1", the second "web#2".
// Set the exported fields before a run.
type Cloud struct {
	Project resource.Project
	Limits  map[string]resource.Quota
	// Zones are the choices in every list. With none, the lists are hidden.
	Zones map[string]bool
	// Latency is how long each write takes.
	Latency time.Duration
	// BusyFor is how long a new object of a name is Busy, and UnlistedFor how long after New listings leave it out.
	BusyFor, UnlistedFor map[string]time.Duration
	// Before, if set, is told of each call before it takes effect.
	Before func(call string)

	mu      sync.Mutex
	started time.Time
	objects map[string]*resource.Object
	created map[string]int
	faults  map[string][]Fault
	log     []entry
}

// Fault is what one call does in place of succeeding. With no Err and no TakesEffect, a write is accepted and ignored.
type Fault struct {
	Err         error
	TakesEffect bool
}

type entry struct {
	at   time.Duration
	call string
}

// New returns an empty cloud, whose writes take one second.
func New() *Cloud {
	return &Cloud{
		Project: resource.Project{ID: "p1", Name: "first"}, Latency: time.Second, started: time.Now(),
		BusyFor: map[string]time.Duration{}, UnlistedFor: map[string]time.Duration{},
		objects: map[string]*resource.Object{}, created: map[string]int{}, faults: map[string][]Fault{},
	}
}

// Fail makes the next calls of this form go wrong, one for each fault. The forms are "login", "quotas", "list Kind",
// "get web#1", "poll Kind", "create web", "create web db" for a batch, "update web" and "delete web".
func (c *Cloud) Fail(call string, faults ...Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults[call] = faults
}

// Add makes an object with no call, as another program would.
func (c *Cloud) Add(kind string, spec any, marker *resource.Marker) *resource.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := marker.Key.Name
	c.created[name]++
	id := fmt.Sprintf("%s#%d", name, c.created[name])
	c.objects[id] = &resource.Object{Kind: kind, ID: id, Name: name, Spec: observed(spec), Marker: marker, Created: time.Now()}
	return c.read(id)
}

// Edit changes an object with no call. Replace its Spec or its Marker, since earlier reads share those.
func (c *Cloud) Edit(id string, edit func(*resource.Object)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(c.objects[id])
}

// Remove deletes an object with no call.
func (c *Cloud) Remove(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.objects, id)
}

// IDs returns those of all objects, sorted.
func (c *Cloud) IDs() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.objects))
}

// Calls returns the calls that begin with one of the verbs, by time and then by text.
func (c *Cloud) Calls(verbs ...string) (calls []string) {
	for _, e := range c.entries(verbs...) {
		calls = append(calls, e.call)
	}
	return calls
}

// Writes returns the creates, updates and deletes.
func (c *Cloud) Writes() []string { return c.Calls("create", "update", "delete") }

// Timeline is Writes with the time at which each began, as in "2s create web".
func (c *Cloud) Timeline() (lines []string) {
	for _, e := range c.entries("create", "update", "delete") {
		lines = append(lines, e.at.Truncate(time.Second).String()+" "+e.call)
	}
	return lines
}

// ClearLog forgets the calls so far.
func (c *Cloud) ClearLog() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = nil
}

func (c *Cloud) entries(verbs ...string) []entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := slices.DeleteFunc(slices.Clone(c.log), func(e entry) bool { return !slices.Contains(verbs, strings.Fields(e.call)[0]) })
	slices.SortFunc(log, func(a, b entry) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.call, b.call)) })
	return log
}

// call logs a call, waits for its latency, and returns its outcome.
func (c *Cloud) call(ctx context.Context, latency time.Duration, words ...string) Fault {
	call := strings.Join(words, " ")
	if c.Before != nil {
		c.Before(call)
	}
	c.mu.Lock()
	c.log = append(c.log, entry{time.Since(c.started), call})
	outcome := Fault{TakesEffect: true}
	if faults := c.faults[call]; len(faults) > 0 {
		outcome = faults[0]
		c.faults[call] = faults[1:]
	}
	c.mu.Unlock()
	select {
	case <-ctx.Done():
	case <-time.After(latency):
	}
	if ctx.Err() != nil {
		return Fault{Err: ctx.Err()}
	}
	return outcome
}

// read returns a copy of an object, or nil. The caller holds mu.
func (c *Cloud) read(id string) *resource.Object {
	if c.objects[id] == nil {
		return nil
	}
	o := *c.objects[id]
	if time.Since(o.Created) < c.BusyFor[o.Name] {
		o.State = resource.Busy
		o.Status = "BUILD"
	}
	return &o
}

// observed returns a spec as a driver would read it back, with only IDs in its references.
func observed(spec any) any {
	spec = resource.Clone(spec)
	for _, at := range resource.AllRefs(spec) {
		*at.Ref = resource.Ref{ID: at.Ref.ID}
	}
	return spec
}

// Login implements resource.Cloud.
func (c *Cloud) Login(ctx context.Context) (resource.Project, error) {
	if err := c.call(ctx, 0, "login").Err; err != nil {
		return resource.Project{}, err
	}
	return c.Project, nil
}

// Quotas implements resource.Cloud.
func (c *Cloud) Quotas(ctx context.Context, _ ...string) (map[string]resource.Quota, error) {
	if err := c.call(ctx, 0, "quotas").Err; err != nil {
		return nil, err
	}
	quotas := map[string]resource.Quota{}
	maps.Copy(quotas, c.Limits)
	return quotas, nil
}

// Choices implements resource.Cloud.
func (c *Cloud) Choices(ctx context.Context, list string) resource.Choices {
	return resource.Choices{Open: c.Zones, Hidden: c.Zones == nil, Err: c.call(ctx, 0, "choices", list).Err}
}

// ReadCarryover implements resource.Cloud. No object has one.
func (*Cloud) ReadCarryover(context.Context, resource.Write) (map[string]string, error) {
	return nil, nil
}

// GrantCarryover implements resource.Cloud.
func (*Cloud) GrantCarryover(context.Context, *resource.Object, map[string]string) error { return nil }

// List implements resource.Cloud.
func (c *Cloud) List(ctx context.Context, kinds []string) map[string]resource.Listing {
	listings := map[string]resource.Listing{}
	for _, kind := range kinds {
		listing := resource.Listing{Err: c.call(ctx, 0, "list", kind).Err}
		c.mu.Lock()
		for _, id := range slices.Sorted(maps.Keys(c.objects)) {
			if o := c.read(id); listing.Err == nil && o.Kind == kind && time.Since(c.started) >= c.UnlistedFor[o.Name] {
				listing.Objects = append(listing.Objects, o)
			}
		}
		c.mu.Unlock()
		listings[kind] = listing
	}
	return listings
}

// Get implements resource.Cloud.
func (c *Cloud) Get(ctx context.Context, _, id string) (*resource.Object, error) {
	if err := c.call(ctx, 0, "get", id).Err; err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read(id), nil
}

// Poll implements resource.Cloud.
func (c *Cloud) Poll(ctx context.Context, kind string, ids []string) (map[string]*resource.Object, error) {
	if err := c.call(ctx, 0, "poll", kind).Err; err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	found := map[string]*resource.Object{}
	for _, id := range ids {
		if o := c.read(id); o != nil {
			found[id] = o
		}
	}
	return found, nil
}

// Create implements resource.Cloud.
func (c *Cloud) Create(ctx context.Context, kind string, writes []resource.Write) (objects []*resource.Object, err error) {
	words := []string{"create"}
	for _, w := range writes {
		words = append(words, w.Marker.Key.Name)
	}
	outcome := c.call(ctx, c.Latency, words...)
	if outcome.TakesEffect {
		for _, w := range writes {
			objects = append(objects, c.Add(kind, w.Spec, w.Marker))
		}
	}
	if outcome.Err != nil {
		return nil, outcome.Err
	}
	return objects, nil
}

// Update implements resource.Cloud. It returns no object, so the caller reads it again.
func (c *Cloud) Update(ctx context.Context, _ string, w resource.Write) (*resource.Object, error) {
	outcome := c.call(ctx, c.Latency, "update", w.Object.Name)
	if outcome.TakesEffect {
		c.Edit(w.Object.ID, func(o *resource.Object) {
			o.Spec = observed(w.Spec)
			o.Marker = w.Marker
		})
	}
	return nil, outcome.Err
}

// Delete implements resource.Cloud.
func (c *Cloud) Delete(ctx context.Context, o *resource.Object) error {
	outcome := c.call(ctx, c.Latency, "delete", o.Name)
	if outcome.TakesEffect {
		c.Remove(o.ID)
	}
	return outcome.Err
}

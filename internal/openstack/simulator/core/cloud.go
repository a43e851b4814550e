// Package core is what the simulated services have in common: projects, storage, routing, paging and delayed changes.
// It names no service's collections. A service adds itself with Cloud.Register.
package core

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"
)

type object = map[string]any

// Options say how a cloud differs from the default, which is complete and instant.
type Options struct {
	Latency    time.Duration // added to every request
	BootTime   time.Duration // to build a server or a load balancer
	ChangeTime time.Duration // for every other asynchronous change
	PageSize   int           // the most items in one page; 1000 by default
	Hosts      int           // for servers with hard anti-affinity to spread over; one by default

	// Without names services (by name or by catalog type) and Neutron extensions (by alias) that the cloud lacks.
	Without []string
	// Habits are the ways in which the cloud behaves as some real ones do.
	Habits []Habit

	NovaMicroversion  string // the highest; 2.93 by default
	AutoConfirmResize bool
	NoRequestLog      bool
	OrderedIDs        bool // IDs sort in the order of creation, so that ties between objects fall the same way in every run
	FourByteText      bool // the databases store every character, as few clouds' do
}

// Habit is a switch for something that some real clouds do and others do not. Each service lists its own in habits.go.
type Habit string

// Cloud is the state that all services share. Whoever uses it must hold its lock; a handler always does.
type Cloud struct {
	Options      Options
	URL          string              // each service is below it, under its name
	Services     map[string]*Service // those that the cloud does not lack
	Projects     map[string]*Project // by name
	ProjectsByID map[string]*Project
	Admin        *Project
	Tokens       map[string]*Token
	Serial       int // the last number that was given out
	// OnProject is told of each project that Project makes.
	OnProject func(*Project)

	mu     sync.Mutex
	tables Store
	queue  []change
}

// New makes a cloud with no services.
func New(options Options) *Cloud {
	options.PageSize = cmp.Or(options.PageSize, 1000)
	options.Hosts = cmp.Or(options.Hosts, 1)
	options.NovaMicroversion = cmp.Or(options.NovaMicroversion, "2.93")
	c := &Cloud{
		Options:      options,
		Services:     map[string]*Service{},
		Projects:     map[string]*Project{},
		ProjectsByID: map[string]*Project{},
		Tokens:       map[string]*Token{},
		tables:       Store{},
	}
	c.Admin = c.Project("admin")
	return c
}

// Tables are the collections of all services, by name.
func (c *Cloud) Tables() Store { return maps.Clone(c.tables) }

// Lacks reports whether Options.Without names a service or an extension.
func (c *Cloud) Lacks(feature string) bool { return slices.Contains(c.Options.Without, feature) }

// Has reports whether a habit is switched on.
func (c *Cloud) Has(habit Habit) bool { return slices.Contains(c.Options.Habits, habit) }

// change is the second half of an asynchronous operation.
type change struct {
	due   time.Time
	apply func()
}

// After queues a change to r, which is dropped if r is gone by then.
func (c *Cloud) After(delay time.Duration, r *Record, apply func()) {
	due := time.Now().Add(delay)
	at := sort.Search(len(c.queue), func(i int) bool { return c.queue[i].due.After(due) })
	c.queue = slices.Insert(c.queue, at, change{due, func() {
		if !r.gone {
			apply()
		}
	}})
}

// Lock takes the cloud's lock, applies the changes that are due, and returns the function that unlocks.
func (c *Cloud) Lock() (unlock func()) {
	c.mu.Lock()
	for len(c.queue) > 0 && !c.queue[0].due.After(time.Now()) {
		next := c.queue[0]
		c.queue = c.queue[1:]
		Catch(next.apply)
	}
	return c.mu.Unlock
}

package report

import (
	"time"

	"github.com/osgitops/osgitops/internal/resource"
)

// Expiries returns when each resource or part stops being valid, of those that have such a time. The keys have no cloud.
// Where two objects share a key, as during a replacement, the earlier time counts.
func (s *Status) Expiries() map[resource.Key]time.Time {
	times := map[resource.Key]time.Time{}
	add := func(kind, name string, facts map[string]any) {
		text, _ := facts[resource.ExpiresAt].(string)
		at, err := time.Parse(time.RFC3339, text)
		key := resource.Key{Kind: kind, Name: name}
		if other, known := times[key]; err == nil && (!known || at.Before(other)) {
			times[key] = at
		}
	}
	for _, r := range s.Resources {
		add(r.Kind, r.Name, r.Facts)
		for _, part := range r.Parts {
			add(part.Kind, part.Name, part.Facts)
		}
	}
	return times
}

package notify

import (
	"cmp"
	"maps"
	"time"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
)

// toldLeftDrift has the drift that osgitops leaves to a person, by the digest of its resource and fields.
// The time is when it ended, and is zero while it lasts.
type toldLeftDrift map[string]time.Time

// after tells of such drift when it appears. Drift that comes and goes is news again only once it has stayed away for driftQuietPeriod.
func (t toldLeftDrift) after(p Pass) (toldLeftDrift, []Event) {
	s := p.Status
	next := toldLeftDrift{}
	maps.Copy(next, t)
	present := map[string]bool{}
	var news []report.Resource
	for _, r := range s.Drifting() {
		id := driftDigest(r)
		present[id] = true
		if r.State != planner.Drifted {
			continue
		}
		ended, known := next[id]
		if !known && len(next) >= maxRemembered {
			continue // it would be news in every pass
		}
		if !known || !ended.IsZero() && p.Time.Sub(ended) >= driftQuietPeriod {
			news = append(news, r)
		}
		next[id] = time.Time{}
	}
	for id, ended := range next {
		switch {
		case ended.IsZero() && !present[id] && isConclusive(s) && len(s.Errors) == 0:
			next[id] = p.Time
		case !ended.IsZero() && len(present) > 0 && p.Time.Sub(ended) >= driftQuietPeriod:
			delete(next, id)
		}
	}
	if len(news) == 0 {
		return next, nil
	}
	return next, []Event{driftedEvent(p, news)}
}

func driftDigest(r report.Resource) string {
	texts := []string{r.Cloud, r.Key()}
	for _, change := range r.Drift {
		texts = append(texts, change.Field)
	}
	return digest(texts...)
}

func driftedEvent(p Pass, resources []report.Resource) Event {
	var lines []string
	for _, r := range resources {
		lines = append(lines, r.Key()+": "+cmp.Or(r.Message, "it differs from Git"))
	}
	e := p.event(Drifted, "drift in "+named(resources)+" is left as it is")
	e.describeErrors([]string{revisionLine(p.Status, e.Revision)}, lines, []string{"osgitops status shows the fields. Undo the change, or put it in Git."})
	return e
}

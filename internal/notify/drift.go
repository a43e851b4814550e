package notify

import (
	"maps"
	"time"

	"github.com/osgitops/osgitops/internal/report"
)

// driftQuietPeriod is how long drift must stay away to be news again.
const driftQuietPeriod = 6 * time.Hour

// toldDrift has the recent corrections, by the digest of their steps.
type toldDrift map[string]correction

type correction struct {
	At time.Time `json:"at"`
	// Again says that people have been told that it comes back.
	Again bool `json:"again,omitempty"`
}

// after tells of a correction, and once more if it is needed again, since that points to another program.
func (t toldDrift) after(p Pass) (toldDrift, []Event) {
	var corrected []report.Step
	for _, step := range p.Done {
		if step.Drift && !step.Repair {
			corrected = append(corrected, step)
		}
	}
	if len(corrected) == 0 {
		return t, nil
	}
	next := toldDrift{}
	maps.Copy(next, t)
	maps.DeleteFunc(next, func(_ string, c correction) bool { return p.Time.Sub(c.At) >= driftQuietPeriod })
	// What there is no room to remember would be news in every pass.
	wasFull := len(next) >= maxRemembered
	var news []report.Step
	var tail []string
	for _, step := range corrected {
		id := stepDigest(step)
		before, known := next[id]
		if known || len(next) < maxRemembered {
			next[id] = correction{At: p.Time, Again: known}
		}
		if known && !before.Again {
			tail = []string{"This has been corrected before, so another program may be causing it. " +
				"It is still corrected, but not told of again until it has stayed away for 6 hours."}
		}
		if !before.Again && (known || !wasFull) {
			news = append(news, step)
		}
	}
	if len(news) == 0 {
		return next, nil
	}
	e := p.event(DriftCorrected, "corrected drift in "+named(news))
	e.describeDone(nil, news, tail)
	return next, []Event{e}
}

package notify

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/resource"
)

// failure is an error of a pass, or a resource that has failed.
type failure struct {
	// fingerprint is the same for each try that fails alike.
	fingerprint string
	// Either err or resource is set.
	err      string
	resource *report.Resource
}

// key is the resource's Kind/name, if the failure has one.
func (f failure) key() string {
	if f.resource == nil {
		return ""
	}
	return f.resource.Key()
}

// failuresOf returns a status's failures. With waits, those include each resource that waits for something outside the manifests.
func failuresOf(s *report.Status, waits bool) (failures []failure) {
	// Whoever pushes a commit should hear that it is rejected, even for the same reason as the one before.
	rejected := ""
	if s.Revision.Rejected {
		rejected = s.Revision.Attempted
	}
	for _, err := range s.Errors {
		failures = append(failures, failure{fingerprint: digest(rejected, stableWords(err)), err: err})
	}
	for _, r := range s.Troubled() {
		if isFailing(r) || waits && r.Reason != planner.ReasonUnknown {
			failures = append(failures, failure{fingerprint: digest(r.Cloud, r.Key(), causeOf(r)), resource: &r})
		}
	}
	return failures
}

// isFailing reports whether a resource has failed, or waits for something that will not come by itself.
func isFailing(r report.Resource) bool {
	lasting := []string{planner.ReasonQuota, planner.ReasonNotFound, planner.ReasonInUse, planner.ReasonNotReady, planner.ReasonRefused}
	return r.Stuck && (r.State == planner.Failed || slices.Contains(lasting, r.Reason) || needsPerson(r.NotRepaired))
}

func needsPerson(why planner.NotRepaired) bool {
	return why == planner.NotRepairedGivenUp || why == planner.NotRepairedTooMany
}

// causeOf is what makes one failure of a resource differ from another. The stages on the way to a repair do not.
func causeOf(r report.Resource) string {
	switch {
	case needsPerson(r.NotRepaired):
		return string(r.NotRepaired)
	case r.NotRepaired != "":
		return "unhealthy"
	}
	return stableWords(r.Message)
}

// listedKinds begins the error of a listing. One outage fails other listings from pass to pass.
var listedKinds = regexp.MustCompile(`^cannot list [\w, ]+: `)

// countingWords come and go with the numbers of tries, durations and dates.
const countingWords = " after again in at ago and try tries attempt attempts time times second seconds minute minutes hour hours am pm " +
	"mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec "

// stableWords returns the words of a message that stay the same from one try to the next. IDs, addresses, times, counts and paths do not.
func stableWords(message string) string {
	var words []string
	for word := range strings.FieldsSeq(strings.ToLower(listedKinds.ReplaceAllString(message, ""))) {
		word = strings.TrimFunc(word, func(r rune) bool { return r != '/' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		varies := strings.ContainsFunc(word, unicode.IsDigit) || strings.HasPrefix(word, "/") || strings.HasPrefix(word, "req-")
		if word != "" && !varies && !strings.Contains(countingWords, " "+word+" ") {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func failedEvent(p Pass, failures []failure, flaps bool) Event {
	s := p.Status
	var errs []string
	var resources []report.Resource
	for _, f := range failures {
		if f.resource != nil {
			resources = append(resources, *f.resource)
		} else {
			errs = append(errs, f.err)
		}
	}
	var errorLines, resourceLines []string
	for _, fold := range report.FoldErrors(errs) {
		errorLines = append(errorLines, strings.TrimSuffix(fold.Text+"; "+fold.Where, "; "))
	}
	for _, fold := range report.FoldResources(resources) {
		who := fold.Key()
		if len(fold.Others) > 0 {
			who += " and " + resource.Count(len(fold.Others), "other")
		}
		resourceLines = append(resourceLines, who+": "+cmp.Or(fold.Message, string(fold.State)))
	}
	lines := slices.Concat(errorLines, resourceLines)
	if failures[0].resource != nil {
		lines = slices.Concat(resourceLines, errorLines)
	}

	title := "failed" + at(s.Revision.Attempted)
	switch {
	case s.Revision.Rejected:
		title = "rejected " + short(s.Revision.Attempted)
	case len(errs) == 0:
		title += ": " + named(resources)
	}
	e := p.event(Failed, title)
	e.Revision = s.Revision.Attempted
	e.Rejected = s.Revision.Rejected
	tail := []string{s.ReadOnlyReason()}
	if s.Revision.Applied != "" && s.Revision.Applied == s.Revision.Attempted && !s.Revision.Rejected {
		tail = append(tail, short(s.Revision.Applied)+" had been applied in full before this.")
	}
	if flaps {
		tail = append(tail, "This comes and goes, so a recovery is told only once it has lasted for 30 minutes.")
	}
	e.describeErrors([]string{revisionLine(s, e.Revision), s.RevisionNote()}, lines, tail)
	return e
}

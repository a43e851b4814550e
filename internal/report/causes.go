package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
)

// minFolded is how many errors or resources must share a cause to be shown as one.
const minFolded = 3

// maxPlaces is how many places a folded error or a fold of resources names in one line.
const maxPlaces = 20

// folds groups the items that share a cause, in the order in which the causes first appear. Any other item is a group of one.
func folds[T any](items []T, causeOf func(T) string) (all [][]T) {
	causes := mapped(items, causeOf)
	counts := map[string]int{}
	for _, cause := range causes {
		counts[cause]++
	}
	places := map[string]int{}
	for i, item := range items {
		place, begun := places[causes[i]]
		if !begun || counts[causes[i]] < minFolded {
			place = len(all)
			places[causes[i]] = place
			all = append(all, nil)
		}
		all[place] = append(all[place], item)
	}
	return all
}

// ErrorFold is one error, or several with one cause. None of its texts is escaped.
type ErrorFold struct {
	// Text is the error, or the cause of all of them.
	Text string
	// Where counts the errors and says what they concern, and Errors has them in full. Both are empty if there is only one.
	Where  string
	Errors []string
}

// An error is known only as a text, since a status is also read from JSON. These are the forms in which one cause gives many.
var (
	// listingError has the kinds, the cloud, the service, and what went wrong.
	listingError = regexp.MustCompile(`(?s)^cannot list ([\w, ]+): (cloud \S+: )?(?:([A-Z]\w+) ((?:did not answer|gave no|failed \(|refused it).*)|(.*))$`)
	// problemError has the position and the manifest, and the message.
	problemError = regexp.MustCompile(`(?s)^([^:]+:\d+(?::\d+)?(?:: [A-Z]\w*/[^\s:]+)?): (.*)$`)
	// callOfError matches the method and the path of the call that failed.
	callOfError = regexp.MustCompile(`( to)? (GET|HEAD) (\S*[^\s:])?`)
	// endpointOfError matches the address that a connection failed to reach.
	endpointOfError = regexp.MustCompile(`(?:\d+(?:\.\d+){3}|\[[0-9a-f:]+\]):\d+`)
)

// splitError is an error in pieces, of which only the cause must be the same for it to be folded with others.
type splitError struct {
	text, cause, service string
	listing              bool
	places, endpoints    []string
}

// endpointMark stands for the endpoints in a cause.
const endpointMark = "\x00"

func split(text string) splitError {
	e := splitError{text: text, cause: text}
	if m := listingError.FindStringSubmatch(stripVolatile(text)); m != nil {
		e.listing = true
		e.places = strings.Split(m[1], ", ")
		e.service = m[3]
		e.endpoints = endpointOfError.FindAllString(m[4], -1)
		e.cause = m[2] + serviceMark + endpointOfError.ReplaceAllString(callOfError.ReplaceAllString(m[4], ""), endpointMark) + m[5]
	} else if m := problemError.FindStringSubmatch(text); m != nil {
		e.places = []string{strings.Replace(m[1], ": ", " ", 1)}
		e.cause = m[2]
	}
	return e
}

// serviceMark stands for the services in a cause.
const serviceMark = "\x01"

// FoldErrors shows the errors that have one cause as one, such as those of each listing when the cloud cannot be reached.
func FoldErrors(errs []string) []ErrorFold {
	return mapped(folds(mapped(errs, split), func(e splitError) string { return e.cause }), func(same []splitError) ErrorFold {
		first := same[0]
		if len(same) == 1 {
			return ErrorFold{Text: first.text}
		}
		var places, services, endpoints []string
		for _, e := range same {
			places = append(places, e.places...)
			services = append(services, e.service)
			endpoints = append(endpoints, e.endpoints...)
		}
		fold := ErrorFold{Text: first.cause, Errors: mapped(same, func(e splitError) string { return e.text })}
		if !first.listing {
			fold.Where = fmt.Sprintf("%d errors, at %s", len(same), someOf(places))
			return fold
		}
		fold.Where = fmt.Sprintf("%d errors: cannot list %s", len(same), someOf(sortedSet(places)))
		who := strings.TrimLeft(enumerate(sortedSet(services))+" ", " ")
		fold.Text = strings.NewReplacer(serviceMark, who, endpointMark, strings.Join(sortedSet(endpoints), ", ")).Replace(first.cause)
		return fold
	})
}

func sortedSet(texts []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(texts), compareNames))
}

// enumerate joins words as a sentence does.
func enumerate(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// someOf lists the first maxPlaces texts, and counts the others.
func someOf(texts []string) string {
	head := HeadOf(texts, maxPlaces)
	if head.More > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(head.Items, ", "), head.More)
	}
	return strings.Join(texts, ", ")
}

// ResourceFold is one resource, or the first of several that are in one state for one cause.
type ResourceFold struct {
	Resource
	Others []Resource
}

// FoldResources shows the resources that are in one state for one cause as one.
func FoldResources(resources []Resource) []ResourceFold {
	return mapped(folds(resources, Resource.cause), func(same []Resource) ResourceFold { return ResourceFold{same[0], same[1:]} })
}

// OtherKeys names the others. It is not escaped.
func (f ResourceFold) OtherKeys() string { return someOf(mapped(f.Others, Resource.Key)) }

var uuid = regexp.MustCompile(`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`)

// cause is the state and the message, without what names the resource itself, its parts or a request.
func (r Resource) cause() string {
	if r.State == planner.Ready && r.Message == "" {
		return string(r.State)
	}
	message := uuid.ReplaceAllStringFunc(stripVolatile(r.Message), func(id string) string {
		if id == r.ID || slices.ContainsFunc(r.Parts, func(p Part) bool { return p.ID == id }) {
			return ""
		}
		return id
	})
	// Only a message's label is the resource's own. Further on, web-1 may be what both web-1 and web-10 wait for.
	if label, rest, found := strings.Cut(message, ": "); found && slices.ContainsFunc(r.Parts, func(p Part) bool { return p.Label() == label }) {
		message = strings.Replace(label, r.Name, "", 1) + ": " + rest
	}
	return string(r.State) + " " + message
}

package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/resource"
)

// maxAddresses is how many released addresses a sentence names. It counts the others.
const maxAddresses = 5

// Loss is a server, a volume, a floating IP or a load balancer that a step destroys for good.
type Loss struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	ID      string `json:"id"`
	GiB     int    `json:"gib,omitempty"`
	Address string `json:"address,omitempty"`
	// Disposable marks a machine's root volume, which is made from its image.
	Disposable bool `json:"disposable,omitempty"`
	// Erased marks a server that is rebuilt: it stays, and loses its local disks.
	Erased bool `json:"erased,omitempty"`
	// Held says that it is lost only once the approval code is given.
	Held bool `json:"held,omitempty"`
}

// Key is the object, as Kind/name.
func (l Loss) Key() string { return l.Kind + "/" + cmp.Or(l.Name, l.ID) }

// lossesOf returns what one of the planner's steps loses. A protected step is never carried out, so it loses nothing.
func lossesOf(step *planner.Step) []Loss {
	if step.Protected {
		return nil
	}
	return mapped(step.Losses, func(l planner.Loss) Loss {
		return Loss{Kind: l.Kind, Name: l.Name, ID: l.ID, GiB: l.GiB, Address: l.Address, Erased: l.Erased, Held: step.Held != ""}
	})
}

// markDisposable tells the root volumes among a unit's losses from its data volumes.
func (u *unit) markDisposable(losses []Loss) {
	for i, loss := range losses {
		losses[i].Disposable = loss.Kind == volumeKind && slices.ContainsFunc(u.members, func(s *planner.ResourceStatus) bool {
			return s.Object != nil && s.Object.ID == loss.ID && s.Object.Marker != nil && s.Object.Marker.Disposable
		})
	}
}

// Total adds up losses. A nil Total says that nothing is lost.
type Total struct {
	// Summary is the total in words, as in "deletes 2 volumes, 120 GiB; releases 198.18.0.34". It is not escaped.
	Summary string `json:"summary"`
	// Counts holds the number of objects of each kind.
	Counts    map[string]int `json:"counts"`
	GiB       int            `json:"gib"`
	Addresses []string       `json:"addresses"`
	// Erased is the number of servers that are rebuilt. Counts leaves them out.
	Erased int `json:"erased,omitempty"`
}

// totalOf counts each object once, even if two steps name it, as two servers that share a volume do.
func totalOf(losses []Loss) *Total {
	if len(losses) == 0 {
		return nil
	}
	total := &Total{Counts: map[string]int{}, Addresses: []string{}}
	seen := map[Loss]bool{}
	for _, loss := range losses {
		if seen[loss] {
			continue
		}
		seen[loss] = true
		if loss.Erased {
			total.Erased++
			continue
		}
		total.Counts[loss.Kind]++
		total.GiB += loss.GiB
		if loss.Address != "" && loss.Kind == floatingIPKind {
			total.Addresses = append(total.Addresses, loss.Address)
		}
	}
	total.Summary = total.words("deletes", "releases", "destroys", "erases")
	return total
}

// words says the total with the verbs for volumes, for addresses, for all else that goes, and for what is rebuilt.
func (t *Total) words(deletes, releases, destroys, erases string) string {
	var phrases []string
	if t.Counts[volumeKind] > 0 {
		phrases = append(phrases, deletes+" "+resource.Count(t.Counts[volumeKind], "volume")+", "+strconv.Itoa(t.GiB)+" GiB")
	}
	if t.Counts[floatingIPKind] > 0 {
		phrases = append(phrases, releases+" "+t.addressList())
	}
	var others []string
	if t.Counts[serverKind] > 0 {
		others = append(others, resource.Count(t.Counts[serverKind], "server"))
	}
	for _, kind := range slices.Sorted(maps.Keys(t.Counts)) {
		if kind != volumeKind && kind != floatingIPKind && kind != serverKind {
			others = append(others, resource.Count(t.Counts[kind], resource.Lower(kind)))
		}
	}
	if len(others) > 0 {
		phrases = append(phrases, destroys+" "+enumerate(others))
	}
	if t.Erased > 0 {
		phrases = append(phrases, erases+" the local disks of "+resource.Count(t.Erased, "server"))
	}
	return strings.Join(phrases, "; ")
}

func (t *Total) addressList() string {
	named := t.Addresses[:min(len(t.Addresses), maxAddresses)]
	unnamed := t.Counts[floatingIPKind] - len(named)
	switch {
	case len(named) == 0:
		return resource.Count(unnamed, "floating IP")
	case unnamed > 0:
		return strings.Join(named, ", ") + " and " + resource.Count(unnamed, "more floating IP")
	}
	return strings.Join(named, ", ")
}

// brief is the summary for a line of few characters. It counts the addresses if there are several.
func (t *Total) brief() string {
	short := *t
	if len(short.Addresses) > 1 {
		short.Addresses = nil
	}
	return short.words("deletes", "releases", "destroys", "erases")
}

// sentence puts a subject before the total. It is empty if nothing is lost.
func (t *Total) sentence(subject string) string {
	if t == nil {
		return ""
	}
	return subject + " " + t.Summary + "."
}

// Losses is what some steps lose: Pending with no word from anyone, and Held once the approval code is given.
type Losses struct {
	Pending *Total `json:"pending,omitempty"`
	Held    *Total `json:"held,omitempty"`
}

// lossesIn sorts loss by loss, and not step by step: a machine's server may be resized now while the deletion of its volume is held.
func lossesIn(steps ...Step) Losses {
	all := slices.Concat(mapped(steps, func(s Step) []Loss { return s.Losses })...)
	_, byHeld := grouped(all, func(loss Loss) bool { return loss.Held })
	return Losses{Pending: totalOf(byHeld[false]), Held: totalOf(byHeld[true])}
}

func (l Losses) heldSentence() string { return l.Held.sentence("Approving what is held") }

// Losses returns what the steps that are not done will lose. It follows from the steps, which a status may take over from an earlier one.
func (s *Status) Losses() Losses { return lossesIn(slices.Concat(s.Pending, s.Held)...) }

// PendingLoss says in a sentence what will be lost with no approval. It is empty if nothing will, and is not escaped.
func (s *Status) PendingLoss() string {
	return s.Losses().Pending.sentence("With no further approval, what is not done yet")
}

// HeldLoss says in a sentence all that the approval code would lose. It is empty if that is nothing, and is not escaped.
func (s *Status) HeldLoss() string { return s.Losses().heldSentence() }

// lostIn says what steps that are done have lost, as in "deleted 1 volume, 5 GiB". It is empty if they lost nothing.
func lostIn(done []Step) string {
	total := lossesIn(done...).Pending
	if total == nil {
		return ""
	}
	return total.words("deleted", "released", "destroyed", "erased")
}

// LossLabel begins each line of a plan's text that says what a step loses.
const LossLabel = "loss"

// losses writes what a step loses, beneath its heading.
func (t *text) losses(s Step) {
	losses := lossesIn(s)
	if losses.Pending != nil {
		label := LossLabel
		if s.Held != "" {
			label += " with no approval"
		}
		t.line(Indent + t.paint(red, label+": "+Line(losses.Pending.Summary)))
	}
	if losses.Held != nil {
		t.line(Indent + t.paint(red, LossLabel+" once approved: "+Line(losses.Held.Summary)))
	}
}

// indirectLosses writes the losses that have no step, such as a volume that someone attached with delete_on_termination.
func (t *text) indirectLosses(s Step) {
	for _, loss := range s.Losses {
		hasStep := loss.ID == s.ID || slices.ContainsFunc(s.Parts, func(part Step) bool { return part.ID == loss.ID })
		if hasStep {
			continue
		}
		note := strings.TrimPrefix(loss.extent()+", which OpenStack deletes along with it", ", ")
		t.line(Indent + t.paint(red, "-") + " " + Line(loss.Key()) + "   " + t.paint(dim, Line(note)))
	}
}

// extent is the size or the address that is lost, if the object has one.
func (l Loss) extent() string {
	if l.GiB > 0 {
		return strconv.Itoa(l.GiB) + " GiB"
	}
	return l.Address
}

// withExtent adds the size or the address that a part loses to its note, unless the note has it. The summary of a replaced
// volume, for one, is that of the new volume.
func withExtent(note string, part Step) string {
	for _, loss := range part.Losses {
		if loss.ID == part.ID && !strings.Contains(note, loss.extent()) {
			return strings.TrimPrefix(note+"; loses "+loss.extent(), "; ")
		}
	}
	return note
}

// sentences writes those of the sentences about losses that are not empty.
func (t *text) sentences(sentences ...string) {
	for _, sentence := range sentences {
		if sentence != "" {
			t.line(t.paint(red, Line(sentence)))
		}
	}
}

package daemon

import (
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/source"
)

const (
	// maxSkipped bounds the commits below a new tip that get a status.
	maxSkipped = 50
	// maxOpen bounds the commits that wait for an outcome, and maxLedger those that also wait for the forge.
	maxOpen, maxLedger = 200, 500
)

// verdictUpdate is what one outcome says of the watched branch's commits.
type verdictUpdate struct {
	revision report.Revision
	// tip is the verdict on the newest commit, and inForce that on an earlier one which is enforced in its place.
	tip, inForce report.Verdict
	// interim says that the pass has not ended, so its verdicts give way to those of one that has.
	interim bool
}

func verdictUpdateOf(o outcome) verdictUpdate {
	r := o.status.Revision
	seen := verdictUpdate{revision: r, tip: o.status.Verdict(), inForce: o.status.VerdictInForce(), interim: o.interim}
	switch {
	case !o.interim || r.Rejected:
	case r.Pending:
		seen.tip = report.Seen()
	case seen.tip.Result == report.ResultFailure: // the pass may yet get over it
		seen.tip = report.UnderWay()
	}
	return seen
}

// ledger lists the commits of the watched branch whose last status has not been sent. Its JSON is a stored format.
type ledger struct {
	Repository string `json:"repository"`
	// Tip is the newest commit that was entered.
	Tip string `json:"tip,omitempty"`
	// Commits has each after its parents.
	Commits []ledgerEntry `json:"commits,omitempty"`
	// SearchFrom is the commit with which the ledger began, until the forge has been asked how far an earlier ledger had come.
	SearchFrom string `json:"searchFrom,omitempty"`
	// LimitedUntil is the end of the last rate limit.
	LimitedUntil time.Time `json:"limitedUntil,omitzero"`
}

// ledgerEntry is one commit, with what its status should say.
type ledgerEntry struct {
	ID      string         `json:"id"`
	Verdict report.Verdict `json:"verdict"`
	// Replaces is the most settled result that the verdict may take the place of, or "" for none.
	Replaces report.Result `json:"replaces,omitempty"`
	// Follows says that passes have gone on to a later commit, whose outcome is this one's too.
	Follows bool `json:"follows,omitempty"`
	// Final says that the verdict changes no more, and Told that the forge has had one of this ledger's.
	Final bool `json:"final,omitempty"`
	Told  bool `json:"told,omitempty"`
	// Again says that the branch was pushed back to the commit, so an earlier success no longer holds.
	Again bool `json:"again,omitempty"`
}

// mayReplace reports whether the verdict may take the place of what the forge has.
func (e ledgerEntry) mayReplace(result report.Result) bool {
	rising := []report.Result{"", report.ResultPending, report.ResultFailure, report.ResultSuccess}
	return e.Again || slices.Index(rising, result) <= slices.Index(rising, e.Replaces)
}

// commitHistory is the watched branch's.
type commitHistory interface {
	Span(tip, base string) (source.Span, error)
	descends(id, ancestor string) bool
}

// take enters an outcome.
func (l *ledger) take(seen verdictUpdate, history commitHistory) {
	r := seen.revision
	if r.Attempted != l.Tip {
		l.advance(r, history)
	}
	for i := range l.Commits {
		switch e := &l.Commits[i]; {
		case e.Final:
		case e.ID == r.Applied:
			e.judge(report.Applied(), false)
			e.Final = true
		case e.ID == r.Attempted:
			e.judge(seen.tip, seen.interim && !r.Rejected)
		case e.ID == r.Enforced && (!seen.interim || e.Follows):
			e.judge(seen.inForce, seen.interim)
		case e.ID == r.Enforced:
		case !e.Follows && e.Verdict.Result == report.ResultFailure:
			e.Final = true
		default:
			e.Follows = true
		}
	}
	l.updateFollowers()
	l.trim()
}

// judge gives a commit a verdict of its own. An interim one does not hide how the last pass ended, other than a wait that is over.
func (e *ledgerEntry) judge(verdict report.Verdict, interim bool) {
	judged := !e.Follows && e.Verdict != report.Verdict{}
	replaces := report.ResultFailure
	switch {
	case !interim:
	case judged && (verdict == report.Seen() || e.Verdict.Result == report.ResultFailure):
		return
	case verdict == report.Seen():
		replaces = ""
	default:
		replaces = report.ResultPending
	}
	e.Verdict, e.Replaces, e.Follows = verdict, replaces, false
}

// advance enters the commits that a new tip brings.
func (l *ledger) advance(r report.Revision, history commitHistory) {
	was := l.Tip
	l.Tip = r.Attempted
	if was == "" {
		l.SearchFrom = l.Tip
		l.Commits = []ledgerEntry{{ID: l.Tip}}
		return
	}
	span, err := history.Span(l.Tip, was)
	if err != nil { // a later force-push has taken the commit from the cache, or the cache is lost
		span = source.Span{Descends: true}
	}
	if !span.Descends {
		l.SearchFrom = ""
		for i, e := range l.Commits {
			if !e.Final && !history.descends(l.Tip, e.ID) {
				l.Commits[i].abandon("Not applied in full: it is no longer on the watched branch.")
			}
		}
	}
	l.Commits = append(l.Commits, l.followers(span.Commits)...)
	i := l.index(l.Tip)
	if i >= 0 && !l.Commits[i].Final {
		return
	}
	if i >= 0 {
		l.Commits = slices.Delete(l.Commits, i, i+1)
	}
	l.Commits = append(l.Commits, ledgerEntry{ID: l.Tip, Again: !span.Descends && r.Applied != l.Tip})
}

// followers returns entries, oldest first, for the commits of a span that come below its tip and have none.
func (l *ledger) followers(newestFirst []string) (entries []ledgerEntry) {
	for i, id := range slices.Backward(newestFirst[:min(len(newestFirst), maxSkipped+1)]) {
		if i > 0 && l.index(id) < 0 {
			entries = append(entries, ledgerEntry{ID: id, Follows: true})
		}
	}
	return entries
}

func (l *ledger) index(id string) int {
	return slices.IndexFunc(l.Commits, func(e ledgerEntry) bool { return e.ID == id })
}

// abandon ends the wait of a commit that will have no outcome. A failure of its own says more, and stays.
func (e *ledgerEntry) abandon(reason string) {
	e.Final = true
	if e.Follows || e.Verdict.Result != report.ResultFailure {
		e.Verdict, e.Replaces = report.NewVerdict(report.ResultFailure, reason), report.ResultPending
	}
}

// updateFollowers gives each commit that follows another the verdict which that one implies.
func (l *ledger) updateFollowers() {
	var applied string
	var lead report.Result
	for i := range slices.Backward(l.Commits) {
		switch e := &l.Commits[i]; {
		case e.Final && !e.Follows && e.Verdict.Result == report.ResultSuccess:
			applied = e.ID
		case e.Final:
		case !e.Follows:
			lead = e.Verdict.Result
		case applied != "":
			e.Verdict = report.NewVerdict(report.ResultSuccess, "Superseded by "+report.Short(applied)+", which was applied in full.")
			e.Final = true
			e.Replaces = report.ResultPending
			if e.Told { // otherwise a failure on the forge is the commit's own, from before this ledger
				e.Replaces = report.ResultFailure
			}
		case lead == report.ResultFailure:
			e.Verdict, e.Replaces = report.NewVerdict(lead, "Superseded by a later commit, which has failed."), report.ResultPending
		default:
			e.Verdict = report.NewVerdict(report.ResultPending, "Superseded by a later commit, which is not applied yet.")
			e.Replaces = report.ResultPending
		}
	}
}

// trim keeps the ledger within its bounds. It forgets no commit that the forge may show as pending.
func (l *ledger) trim() {
	open := 0
	for i, e := range slices.Backward(l.Commits) {
		if e.Final {
			continue
		}
		open++
		if open > maxOpen && e.Follows {
			l.Commits[i].abandon("Not applied in full while it was among the newest commits. The newest has the outcome.")
		}
	}
	excess := len(l.Commits) - maxLedger
	l.Commits = slices.DeleteFunc(l.Commits, func(e ledgerEntry) bool {
		forget := excess > 0 && e.Final && !e.Told
		if forget {
			excess--
		}
		return forget
	})
}

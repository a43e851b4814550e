package daemon

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/osgitops/osgitops/internal/forge"
	"github.com/osgitops/osgitops/internal/report"
)

const (
	// forgeValue is the name of the state's value that holds the ledger.
	forgeValue = "forge"
	// maxVerdictUpdates bounds the outcomes that wait while a call to the forge hangs.
	maxVerdictUpdates = 1000
	// longestLimit is the longest that a rate limit lasts. A stored one that ends later comes from a clock that was wrong.
	longestLimit = time.Hour
	// hanging is how long a call must have gone unanswered for the forge to be left alone, for restAfterHang. So a stop need not wait for it.
	hanging, restAfterHang = 2 * time.Second, 15 * time.Second
)

// forgeSink keeps a forge's comments and commit statuses up to date. It compares what they should be with what the forge has, so
// it may be cut off at any instant.
type forgeSink struct {
	s      *session
	client forge.Client
	worker *sinkWorker

	mu      sync.Mutex
	updates []verdictUpdate
	// reviews are by branch. The map is nil until previews have been made, and is replaced, never changed.
	reviews map[string]review
	// pullsDue says that the pull requests should be listed, and news that anything has happened since the last flush began.
	pullsDue, news bool

	// Only flush uses these. ledger is nil until it has been read from the state.
	ledger *ledger
	cache  forgeCache
	// refused is what the forge refused in the last flush. That is tried again only once there is news, such as the next pass.
	refused error
	// hung is the error of the last call that hung, with the end of the rest that follows.
	hung forgeLimit
}

// forgeCache is what the forge is known to have.
type forgeCache struct {
	// applies and plans are the statuses of the two contexts, by commit.
	applies, plans map[string]forge.Status
	comments       map[int]*postedComment
	// reread is the pull request whose comment and status were last read again in its turn.
	reread int
}

func newForgeCache() forgeCache {
	return forgeCache{applies: map[string]forge.Status{}, plans: map[string]forge.Status{}, comments: map[int]*postedComment{}}
}

// addForge gives the session its forge, if the settings name one. A dry run checks them, and then leaves the forge to the real daemon.
func (s *session) addForge() error {
	client, err := s.OpenForge(s.options.Version, s.mandate.Confirm)
	client = cmp.Or(s.options.forge, client)
	if err != nil || client == nil || s.DryRun || s.repository == nil {
		return err
	}
	s.forge = &forgeSink{s: s, client: client, cache: newForgeCache()}
	s.forge.worker = newSinkWorker("forge", "the forge", s.forge)
	s.sinks = append(s.sinks, s.forge.worker)
	return nil
}

// mayWrite reports whether the forge is this daemon's to write, and not another's with the same owner.
func (f *forgeSink) mayWrite() bool {
	return !f.s.standsBy() && (f.s.mayTakeOver() || !f.s.isOther(f.s.lastWriterFile()))
}

func (f *forgeSink) add(o outcome) {
	if o.private || o.status.Revision.Attempted == "" || !f.mayWrite() {
		return
	}
	seen := verdictUpdateOf(o)
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := len(f.updates); n == 0 || f.updates[n-1] != seen {
		f.updates = append(f.updates[max(n-maxVerdictUpdates, 0):], seen)
	}
	f.pullsDue = f.pullsDue || !o.interim
	f.news = true
}

// opened takes the status with which a pass begins, so that a commit is pending from then on. f may be nil.
func (f *forgeSink) opened(status *report.Status) {
	if f != nil {
		f.add(outcome{status: status, interim: true})
		f.worker.due.send()
	}
}

func (f *forgeSink) setPreviews(previews []branchPreview) bool {
	reviews := make(map[string]review, len(previews))
	for _, p := range previews {
		reviews[p.branch] = p.review
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reviews != nil && maps.Equal(f.reviews, reviews) {
		return false
	}
	f.reviews = reviews
	f.pullsDue, f.news = true, true
	return true
}

// lookAtPulls has the pull requests listed now, and not only after the next pass. f may be nil.
func (f *forgeSink) lookAtPulls() {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pullsDue, f.news = true, true
	f.worker.due.send()
}

func (f *forgeSink) flush(ctx context.Context) error {
	f.mu.Lock()
	updates, reviews, pullsDue, news := f.updates, f.reviews, f.pullsDue, f.news
	f.updates, f.pullsDue, f.news = nil, false, false
	f.mu.Unlock()
	if !f.mayWrite() {
		f.ledger, f.cache, f.refused = nil, newForgeCache(), nil // the other daemon changes all of that
		return nil
	}
	if !news {
		return f.refused
	}

	// The outcomes are stored before any call, so that they outlive a restart while the forge is down.
	f.loadLedger()
	for _, seen := range updates {
		f.ledger.take(seen, f.s.repository)
	}
	f.saveLedger()
	defer f.saveLedger()

	again, err := f.send(ctx, pullsDue, reviews)
	if again {
		f.mu.Lock()
		f.pullsDue = f.pullsDue || pullsDue
		f.news = true
		f.mu.Unlock()
	}
	f.refused = err
	return err
}

// send makes the calls of one flush, unless the forge is to be left alone. again says that the next flush need not wait for news.
func (f *forgeSink) send(ctx context.Context, pullsDue bool, reviews map[string]review) (again bool, err error) {
	if wait := time.Until(f.ledger.LimitedUntil); wait > 0 && wait <= longestLimit {
		return true, forgeLimit{error: errors.New("its rate limit is reached"), until: f.ledger.LimitedUntil}
	}
	if time.Now().Before(f.hung.until) {
		return true, f.hung
	}
	round := forgeRound{answered: time.Now()}
	f.sendApplies(ctx, &round)
	if pullsDue && !round.stopped {
		f.sendPlans(ctx, &round, reviews)
	}
	switch {
	case !round.retryAt.IsZero():
		f.ledger.LimitedUntil = round.retryAt
		return true, forgeLimit{error: round.err, until: round.retryAt}
	case round.stopped && time.Since(round.answered) >= min(hanging, f.s.options.slowRead):
		f.hung = forgeLimit{error: round.err, until: time.Now().Add(restAfterHang)}
		return true, f.hung
	}
	return round.again, round.err
}

func (f *forgeSink) loadLedger() {
	if f.ledger != nil {
		return
	}
	f.ledger = &ledger{}
	if !f.s.store.Value(forgeValue, f.ledger) || f.ledger.Repository != f.client.String() {
		f.ledger = &ledger{Repository: f.client.String()}
	}
}

func (f *forgeSink) saveLedger() {
	if err := f.s.store.SetValue(forgeValue, f.ledger); err != nil {
		f.s.log.Warn(err.Error())
	}
}

// statusOf makes a commit status as the forge would give it back. check is "plan" or "apply".
func (f *forgeSink) statusOf(check string, verdict report.Verdict, link string) forge.Status {
	return forge.Status{Context: f.context(check), State: forge.State(verdict.Result), Description: verdict.Reason, Link: link}.Fit()
}

func (f *forgeSink) context(check string) string { return "osgitops/" + f.s.Owner + "/" + check }

// link returns the page of a file on the status branch, or "" if there is no such branch.
func (f *forgeSink) link(path string) string {
	if f.s.Reports() == "" {
		return ""
	}
	return f.client.FileURL(f.s.Reports(), path)
}

// readStatus asks the forge for a status, unless known has it.
func (f *forgeSink) readStatus(ctx context.Context, known map[string]forge.Status, on forge.Commit, check string) (forge.Status, error) {
	if status, ok := known[on.ID]; ok {
		return status, nil
	}
	status, err := f.client.Status(ctx, on, f.context(check))
	if err == nil {
		known[on.ID] = status
	}
	return status, err
}

// writeStatus sets a status. After an error, the forge is asked what it has.
func (f *forgeSink) writeStatus(ctx context.Context, known map[string]forge.Status, on forge.Commit, status forge.Status) error {
	delete(known, on.ID)
	err := f.client.SetStatus(ctx, on, status)
	if err == nil {
		known[on.ID] = status
	}
	return err
}

package daemon

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/osgitops/osgitops/internal/forge"
)

// forgeRound gathers what goes wrong in one flush.
type forgeRound struct {
	// err is the last error, which is the one that stopped the flush if any did.
	err error
	// answered is when the flush last got on.
	answered time.Time
	// stopped says that no further call is made in this flush, and again that the next one need not wait for news.
	stopped, again bool
	retryAt        time.Time
}

// goesOnAfter takes the outcome of a call, and reports whether other calls are worth making.
func (r *forgeRound) goesOnAfter(err error) bool {
	if err == nil {
		r.answered = time.Now()
		return !r.stopped
	}
	r.err = err
	failure, _ := errors.AsType[*forge.Error](err)
	switch {
	case failure == nil, failure.Code == http.StatusUnauthorized:
		r.stopped, r.again = true, true
	case failure.Class == forge.RateLimited:
		r.stopped, r.again, r.retryAt = true, true, failure.RetryAt
	case failure.Class == forge.Temporary:
		// The forge itself may fail over one pull request, and serve the others. No answer, or a proxy's, holds for all.
		r.stopped = !slices.Contains([]int{http.StatusInternalServerError, http.StatusConflict}, failure.Code)
		r.again = true
	}
	return !r.stopped
}

// forgeLimit is a postponed error: a rate limit, or a call that hung.
type forgeLimit struct {
	error
	until time.Time
}

func (l forgeLimit) RetryAt() time.Time { return l.until }

func (l forgeLimit) Error() string {
	return l.error.Error() + "; it is not called before " + l.until.UTC().Format("15:04:05 MST")
}

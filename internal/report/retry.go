package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/osgitops/osgitops/internal/executor"
	"github.com/osgitops/osgitops/internal/openstack/client"
)

// RetryOf describes the call that a Retrying event is about. If no call of OpenStack's failed, as when an image's
// download breaks off, the operation's own service and verb stand in.
func RetryOf(e executor.Event) client.Retry {
	retry := client.RetryOf(e.Err, e.Try, e.Delay)
	if retry.Service == "" {
		retry.Service = client.Service(e.Op.Kind.Service)
		retry.Method = string(e.Op.Verb)
	}
	return retry
}

// RetryNote is a retry in a few words, as in "Neutron answered 503 to GET ports (try 1); trying again in 250ms". It is not escaped.
func RetryNote(r client.Retry) string {
	what := fmt.Sprintf("%s answered %d to %s %s", r.Service.Title(), r.Status, r.Method, cmp.Or(r.Path, "/"))
	switch {
	case r.Status == 0 && r.Path == "":
		what = fmt.Sprintf("%s did not finish the %s", r.Service.Title(), r.Method)
	case r.Status == 0:
		what = fmt.Sprintf("%s did not answer %s %s", r.Service.Title(), r.Method, r.Path)
	}
	if r.Delay == 0 {
		return fmt.Sprintf("%s (try %d); trying again", what, r.Try)
	}
	return fmt.Sprintf("%s (try %d); trying again in %s", what, r.Try, r.Delay.Round(time.Millisecond))
}

// delayNote says why an operation takes longer, for an event that is Retrying or Searching.
func delayNote(e executor.Event) string {
	if e.Phase == executor.Searching {
		return fmt.Sprintf("its create may have taken effect; looking for it for about %s before it is sent again", e.Delay.Round(time.Second))
	}
	return RetryNote(RetryOf(e))
}

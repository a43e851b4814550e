package page_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/planner"
	"github.com/osgitops/osgitops/internal/report"
	"github.com/osgitops/osgitops/internal/report/page"
	"github.com/osgitops/osgitops/internal/resource"
)

const hostile = `"'></title></svg></script><img src=x onerror="window.broken=1"><script>window.broken=1</script>`

// hostileStatus has the text wherever Git or the cloud can put any.
func hostileStatus() *report.Status {
	key, changes := resource.Key{Kind: "Server", Name: hostile}, []planner.Change{{Field: "name", From: hostile, To: hostile + "!"}}
	return report.Summarize(report.Input{
		Owner: hostile, Revision: report.Revision{Attempted: hostile, Subject: hostile}, Errors: []error{errors.New(hostile)},
		Done:     []report.Step{{Kind: key.Kind, Name: key.Name, Drift: true, Changes: []report.Change{{Field: hostile, From: hostile}}}},
		Warnings: []string{hostile}, Waiting: hostile, Manifests: []*resource.Manifest{{Key: key, Labels: map[string]string{hostile: hostile}}},
		Plan: &planner.Plan{
			Outputs:  []planner.Output{{Name: hostile, Description: hostile, Value: hostile}, {Name: "later", Waits: hostile}},
			Approval: hostile, Held: []*planner.Step{{Action: planner.Replace, Key: key, Held: hostile, Changes: changes}},
			Statuses: []*planner.ResourceStatus{{Key: key, State: planner.Failed, Message: hostile, Drift: changes, Object: &resource.Object{
				ID: hostile, Outputs: map[string]any{hostile: hostile}, Addresses: []resource.Address{{IP: hostile}},
			}}},
		},
	})
}

// servers is the status of n servers, of which each needs those that needs names.
func servers(n int, needs func(i int) []int) *report.Status {
	key := func(i int) resource.Key { return resource.Key{Kind: "Server", Name: fmt.Sprintf("web-%04d", i)} }
	plan := &planner.Plan{}
	for i := range n {
		s := &planner.ResourceStatus{Key: key(i), State: planner.Ready, Summary: "m1.small, debian-12", Object: &resource.Object{
			ID: fmt.Sprint("id-", i), Outputs: map[string]any{"zone": "nova"}, Addresses: []resource.Address{{IP: fmt.Sprintf("10.0.%d.%d", i/250, i%250+1)}},
		}}
		for _, need := range needs(i) {
			s.Needs = append(s.Needs, key(need))
		}
		plan.Statuses = append(plan.Statuses, s)
	}
	return report.Summarize(report.Input{Owner: "prod", Plan: plan})
}

func get(s *report.Status, passes []page.Pass, method string, header http.Header) *httptest.ResponseRecorder {
	reply, request := httptest.NewRecorder(), httptest.NewRequest(method, "/", nil)
	request.Header = header
	page.Handler(func() (*report.Status, []page.Pass) { return s, passes }).ServeHTTP(reply, request)
	return reply
}

func TestHostileTextStaysText(t *testing.T) {
	reply := get(hostileStatus(), []page.Pass{{Revision: hostile, Summary: hostile}}, http.MethodGet, nil)
	require.Equal(t, http.StatusOK, reply.Code)
	require.NotContains(t, reply.Body.String(), "<img")
	require.Equal(t, 1, strings.Count(reply.Body.String(), "<script"))
	require.Regexp(t, `^default-src 'none'; style-src 'sha256-\S+'; script-src 'sha256-\S+'; connect-src 'self';`, reply.Header().Get("Content-Security-Policy"))
	require.NotRegexp(t, `https?://`, reply.Body.String())
}

func TestThePageListsOutputsIfThereAreAny(t *testing.T) {
	status := report.Summarize(report.Input{Plan: &planner.Plan{Outputs: []planner.Output{{Name: "url", Value: "https://198.18.0.34/"}}}})
	require.Contains(t, get(status, nil, http.MethodGet, nil).Body.String(), "<code>https://198.18.0.34/</code>")
	require.NotContains(t, get(servers(0, nil), nil, http.MethodGet, nil).Body.String(), "Outputs")
}

func TestThePageIsReadOnlyAndSentOnlyWhenItChanged(t *testing.T) {
	require.Equal(t, http.StatusMethodNotAllowed, get(nil, nil, http.MethodPost, nil).Code)
	first := get(nil, nil, http.MethodGet, nil)
	require.Contains(t, first.Body.String(), "the first pass has not ended")
	known := http.Header{"If-None-Match": {first.Header().Get("ETag")}}
	require.Equal(t, http.StatusNotModified, get(nil, nil, http.MethodGet, known).Code)
	require.Equal(t, http.StatusOK, get(nil, []page.Pass{{}}, http.MethodGet, known).Code)

	zipped, err := gzip.NewReader(get(nil, nil, http.MethodGet, http.Header{"Accept-Encoding": {"gzip"}}).Body)
	require.NoError(t, err)
	body, err := io.ReadAll(zipped)
	require.NoError(t, err)
	require.Equal(t, first.Body.String(), string(body))
}

func TestBoxesNeverOverlapEvenWhenManifestsNeedEachOther(t *testing.T) {
	const n = 30
	body := get(servers(n, func(i int) []int { return []int{(i*7 + 1) % n, i / 3} }), nil, http.MethodGet, nil).Body.String()
	var boxes [][2]float64
	for _, at := range regexp.MustCompile(`translate\((\S+) (\S+)\)`).FindAllStringSubmatch(body, -1) {
		x, _ := strconv.ParseFloat(at[1], 64)
		y, _ := strconv.ParseFloat(at[2], 64)
		require.GreaterOrEqual(t, min(x, y), 0.0)
		for _, other := range boxes {
			require.False(t, x == other[0] && y < other[1]+44 && other[1] < y+44, "two boxes overlap at %v", other)
		}
		boxes = append(boxes, [2]float64{x, y})
	}
	require.Len(t, boxes, n)
}

func TestResourcesThatWereNeverReadAreNotSaidToBeNone(t *testing.T) {
	body := get(report.Summarize(report.Input{}), nil, http.MethodGet, nil).Body.String()
	require.Contains(t, body, "Resources not known yet")
	require.NotContains(t, body, "There are none.")
	require.Contains(t, get(servers(0, nil), nil, http.MethodGet, nil).Body.String(), "There are none.")
}

package client

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/resource"
)

const firstPage = `{"networks":[{"id":"a"}],"networks_links":[{"rel":"next","href":"/v2.0/networks?marker=a"}]}`

func TestAListingIsWholeOrAnError(t *testing.T) {
	gone := answer(404, `{"NeutronError":{"message":"no"}}`)
	faults := map[string]http.HandlerFunc{
		"a proxy's 404":      answer(404, "<html>"),
		"HTML":               answer(200, "<html>"),
		"an empty object":    answer(200, "{}"),
		"no content":         answer(204, ""),
		"null":               answer(200, "null"),
		"a null list":        answer(200, `{"networks":null}`),
		"another key":        answer(200, `{"ports":[]}`),
		"not a list":         answer(200, `{"networks":{}}`),
		"a null item":        answer(200, `{"networks":[null]}`),
		"cut JSON":           answer(200, `{"networks":[{"id":"a"}`),
		"a short body":       answer(200, `{"networks":[]}`, "Content-Length", "99"),
		"marked truncated":   answer(200, `{"networks":[],"truncated":true}`),
		"unreadable links":   answer(200, `{"networks":[],"networks_links":"x"}`),
		"a link to no query": answer(200, `{"networks":[],"next":"/v2/networks"}`),
		"a loop":             answer(200, firstPage),
		"a 500":              answer(500, ""),
		"the service's 404":  gone,
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			items, err := newFake(t, fault).client().List(t.Context(), networks(""), "networks")
			require.Error(t, err)
			assert.Nil(t, items)

			items, err = newFake(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Has("marker") {
					fault(w, r)
				} else {
					answer(200, firstPage)(w, r)
				}
			}).client().List(t.Context(), networks(""), "networks")
			require.ErrorContains(t, err, "incomplete at page")
			assert.Nil(t, items)
			assert.False(t, IsNotFound(err))
			assert.Equal(t, resource.Transient, resource.ClassOf(err))
		})
	}
}

func TestPagesAreReadFromTheCatalogsHostWithTheFiltersKept(t *testing.T) {
	internal := newFake(t, ok)
	f := newFake(t, inTurn(
		answer(200, `{"networks":[{"id":"a"}],"network_links":[{"rel":"previous","href":"?p=1"},{"rel":"next","href":"`+internal.URL+`/x?marker=a"}]}`),
		answer(200, `{"networks":[{"id":"a","status":"changed"},{"id":"b"}],"next":"/v2/networks?marker=b"}`),
		answer(200, `{"networks":[],"next":null}`)))
	req := networks("")
	req.Query = url.Values{"project_id": {"p1"}}
	items, err := f.client().List(t.Context(), req, "networks")
	require.NoError(t, err)
	assert.Equal(t, `[{"id":"a"} {"id":"b"}]`, fmt.Sprintf("%s", items))
	assert.Equal(t, []string{
		"GET /neutron/v2.0/networks?project_id=p1",
		"GET /neutron/v2.0/networks?marker=a&project_id=p1",
		"GET /neutron/v2.0/networks?marker=b&project_id=p1",
	}, f.seen())
	assert.Empty(t, internal.seen())
	assert.Len(t, req.Query, 1, "the caller's query is left alone")
}

func TestAListingStartsAgainWhenItsMarkerIsDeleted(t *testing.T) {
	f := newFake(t, inTurn(answer(200, firstPage), answer(404, `{"NeutronError":{"message":"no"}}`), answer(200, `{"networks":[{"id":"b"}]}`)))
	items, err := f.client().List(t.Context(), networks(""), "networks")
	require.NoError(t, err)
	assert.Equal(t, `[{"id":"b"}]`, fmt.Sprintf("%s", items))
}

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
		"a proxy's 404":              answer(404, "<html>"),
		"HTML":                       answer(200, "<html>"),
		"an empty object":            answer(200, "{}"),
		"no content":                 answer(204, ""),
		"null":                       answer(200, "null"),
		"a null list":                answer(200, `{"networks":null}`),
		"another key":                answer(200, `{"ports":[]}`),
		"not a list":                 answer(200, `{"networks":{}}`),
		"a null item":                answer(200, `{"networks":[null]}`),
		"cut JSON":                   answer(200, `{"networks":[{"id":"a"}`),
		"a short body":               answer(200, `{"networks":[]}`, "Content-Length", "99"),
		"marked truncated":           answer(200, `{"networks":[],"truncated":true}`),
		"unreadable links":           answer(200, `{"networks":[],"networks_links":"x"}`),
		"a link to no query":         answer(200, `{"networks":[],"next":"/v2/networks"}`),
		"a link to a limit alone":    answer(200, `{"networks":[],"next":"/v2/networks?limit=None"}`),
		"links.next of another type": answer(200, `{"networks":[],"links":{"next":{"href":"?marker=b"}}}`),
		"links as a text":            answer(200, `{"networks":[],"links":"?marker=b"}`),
		"a next link with no href":   answer(200, `{"networks":[],"networks_links":[{"rel":"next","url":"?marker=b"}]}`),
		"a next marker":              answer(200, `{"networks":[],"page_info":{"next_marker":"b"}}`),
		"a cursor":                   answer(200, `{"networks":[],"cursor":"b"}`),
		"a flag for more":            answer(200, `{"networks":[],"has_more":true}`),
		"links under another name":   answer(200, `{"networks":[],"paging":[{"rel":"next","href":"?marker=b"}]}`),
		"a link in a header":         answer(200, `{"networks":[]}`, "Link", `</networks?marker=b>; rel="next"`),
		"a larger total":             answer(200, `{"networks":[],"metadata":{"total_count":2}}`),
		"a loop":                     answer(200, firstPage),
		"a 500":                      answer(500, ""),
		"the service's 404":          gone,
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

func TestAListingThatIsCountedWhileAnObjectIsMadeIsReadAgain(t *testing.T) {
	f := newFake(t, inTurn(
		answer(200, `{"networks":[],"metadata":{"total_count":1}}`),
		answer(200, `{"networks":[{"id":"a"}],"metadata":{"total_count":1}}`),
	))
	items, err := f.client().List(t.Context(), networks(""), "networks")
	require.NoError(t, err)
	assert.Len(t, items, 1)
}

func TestEachFormOfPagingIsFollowedToItsLastPage(t *testing.T) {
	for name, form := range map[string]struct{ more, last string }{
		"Glance":                {`"next":"/v2/x?marker=a","first":"/v2/x","schema":"/v2/schemas/x"`, `"first":"/v2/x","schema":"/v2/schemas/x"`},
		"Neutron":               {`"networks_links":[{"rel":"next","href":"/x?marker=a"}]`, `"networks_links":[{"rel":"previous","href":"/x?marker=b&page_reverse=True"}]`},
		"Keystone":              {`"links":{"self":"/x","previous":null,"next":"/x?marker=a"}`, `"links":{"self":"/x?marker=a","previous":null,"next":null},"truncated":false`},
		"Designate":             {`"links":{"self":"/x","next":"/x?marker=a"},"metadata":{"total_count":2}`, `"links":{"self":"/x?marker=a"},"metadata":{"total_count":2}`},
		"a plain list of links": {`"links":[{"rel":"next","href":"/x?marker=a"}]`, `"links":[]`},
		"a cloud's own fields":  {`"next":"/x?marker=a","page_info":{"next_marker":"a"}`, `"request_id":"r","page_info":{"previous_marker":"b","next_marker":"","current_count":1}`},
	} {
		f := newFake(t, inTurn(answer(200, `{"networks":[{"id":"a"}],`+form.more+`}`), answer(200, `{"networks":[{"id":"b","next_hop":"x"}],`+form.last+`}`)))
		items, err := f.client().List(t.Context(), networks(""), "networks")
		require.NoError(t, err, name)
		assert.Equal(t, `[{"id":"a"} {"id":"b","next_hop":"x"}]`, fmt.Sprintf("%s", items), name)
		assert.Equal(t, []string{"GET /neutron/v2.0/networks", "GET /neutron/v2.0/networks?marker=a"}, f.seen(), name)
	}
}

package forge

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// pageSize is the most that GitHub and GitLab give. Gitea gives what its operator allows, which is 50 unless changed.
	pageSize = 100
	maxPages = 200
)

// list reads a whole listing whose pages are arrays.
func list[T any](ctx context.Context, a *api, target string, query url.Values) ([]T, error) {
	return listIn(ctx, a, target, query, func(page []T) []T { return page })
}

// listIn reads a whole listing, and takes the entries out of each page with entries. It counts the pages itself. A link to the
// next one only says that there is one: behind a proxy it often names an address that is not the forge's.
func listIn[P, T any](ctx context.Context, a *api, target string, query url.Values, entries func(P) []T) ([]T, error) {
	var all []T
	for number := 1; number <= maxPages; number++ {
		query.Set("page", strconv.Itoa(number))
		var page P
		header, err := a.exchange(ctx, http.MethodGet, withQuery(target, query), nil, &page)
		if err != nil {
			return nil, err
		}
		found := entries(page)
		all = append(all, found...)
		if !hasNextPage(header, len(found), len(all)) {
			return all, nil
		}
	}
	return nil, failure(Refused, "GET %s: the list has more than %d pages", target, maxPages)
}

func hasNextPage(header http.Header, onPage, inAll int) bool {
	if header.Get("X-Next-Page") != "" || strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`) {
		return true
	}
	if total, err := strconv.Atoi(header.Get("X-Total-Count")); err == nil {
		return onPage > 0 && inAll < total
	}
	// A full page keeps its ETag when another begins after it, so the headers that were kept with it may be out of date.
	return onPage == pageSize
}

// byNumber sorts pull requests, and drops those that came twice because the list moved between two pages.
func byNumber(pulls []Pull) []Pull {
	slices.SortStableFunc(pulls, func(a, b Pull) int { return cmp.Compare(a.Number, b.Number) })
	return slices.CompactFunc(pulls, func(a, b Pull) bool { return a.Number == b.Number })
}

// byID does the same for comments.
func byID(comments []Comment) []Comment {
	slices.SortStableFunc(comments, func(a, b Comment) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(comments, func(a, b Comment) bool { return a.ID == b.ID })
}

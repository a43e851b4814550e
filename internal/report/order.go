package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

const digits = "0123456789"

// compareNames orders texts with the numbers in them taken as numbers, so that web-2 comes before web-10.
func compareNames(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		m, n := leadingNumber(x), leadingNumber(y)
		if m == "" || n == "" {
			m, n = x[:1], y[:1]
			if m != n {
				return cmp.Compare(m, n)
			}
		} else if order := compareNumbers(m, n); order != 0 {
			return order
		}
		x, y = x[len(m):], y[len(n):]
		if (x == "") != (y == "") {
			return cmp.Compare(len(x), len(y))
		}
	}
	return cmp.Compare(a, b)
}

func leadingNumber(text string) string {
	end := 0
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	return text[:end]
}

// compareNumbers takes digits of any length.
func compareNumbers(m, n string) int {
	m, n = strings.TrimLeft(m, "0"), strings.TrimLeft(n, "0")
	return cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
}

func compareKeys(a, b resource.Key) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), compareNames(a.Name, b.Name), cmp.Compare(a.Cloud, b.Cloud))
}

// sortNumbered orders the steps that differ only in the numbers of their names, and their parts likewise. They change places
// only with each other, so the plan's order stays.
func sortNumbered(steps []Step) {
	type series struct {
		kind, name  string
		danger      int
		held, later bool
	}
	places := map[series][]int{}
	for i, s := range steps {
		sortNumbered(s.Parts)
		name := strings.Join(strings.FieldsFunc(s.Name, func(r rune) bool { return strings.ContainsRune(digits, r) }), "0")
		key := series{s.Kind, name, s.danger(), s.Held != "", s.Waits != ""}
		places[key] = append(places[key], i)
	}
	for _, indexes := range places {
		sorted := mapped(indexes, func(i int) Step { return steps[i] })
		slices.SortStableFunc(sorted, func(a, b Step) int { return compareNames(a.Name, b.Name) })
		for j, i := range indexes {
			steps[i] = sorted[j]
		}
	}
}

// inOrder returns outputs in the order of their names.
func inOrder(outputs []Output) []Output {
	return slices.SortedStableFunc(slices.Values(outputs), func(a, b Output) int { return compareNames(a.Name, b.Name) })
}

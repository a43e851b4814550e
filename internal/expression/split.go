// Package expression evaluates the CEL expressions in manifests and templates. It assumes nothing of them: previews read
// branches that anyone may have pushed. An expression reaches only the names that it is given, always gives the same result
// for the same values, and stops at a limit on its cost.
package expression

import (
	"strings"

	"github.com/osgitops/osgitops/internal/resource"
)

// Open and Close enclose an expression in a text.
const (
	Open  = "${{"
	Close = "}}"
)

// Span is a stretch of a text: literal, or the inside of an expression.
type Span struct {
	Text         string
	IsExpression bool
	// Offset is where Text starts, in bytes.
	Offset int
}

// Error is a fault in an expression, or in a text that holds some.
type Error struct {
	// Offset is where it lies in what was given, in bytes.
	Offset  int
	Message string
	// OfValue says that other values could mend it, as they could an index that is out of range. They cannot mend a wrong name or type.
	OfValue bool
	// Missing says that it is about an entry that is not there.
	Missing bool
	// Position is set by whoever knows which file the expression is in.
	Position resource.Position
}

func (e *Error) Error() string { return e.Message }

// Split cuts a text into literal stretches and expressions. An expression ends at the first }} that is in none of its own quotes
// and braces, so both of these are whole: ${{ '}}' }} and ${{ {'a': {'b': 1}} }}.
func Split(text string) ([]Span, *Error) {
	var spans []Span
	for at := 0; at < len(text); {
		before, _, found := strings.Cut(text[at:], Open)
		if before != "" {
			spans = append(spans, Span{Text: before, Offset: at})
		}
		if !found {
			break
		}
		start := at + len(before) + len(Open)
		length := expressionLength(text[start:])
		if length < 0 {
			return nil, &Error{Offset: start - len(Open),
				Message: "the expression is not closed; end it with }} and check its quotes, or write ${{ '${{' }} for a literal ${{"}
		}
		spans = append(spans, Span{Text: text[start : start+length], IsExpression: true, Offset: start})
		at = start + length + len(Close)
	}
	return spans, nil
}

// expressionLength returns how far the closing braces are, or -1.
func expressionLength(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch {
		case depth == 0 && strings.HasPrefix(text[i:], Close):
			return i
		case text[i] == '{':
			depth++
		case text[i] == '}':
			depth = max(depth-1, 0)
		case text[i] == '\'' || text[i] == '"':
			i = lastOfString(text, i)
		}
	}
	return -1
}

// lastOfString returns the index of the last quote of the CEL string that starts at start, or the text's length.
func lastOfString(text string, start int) int {
	quote := text[start : start+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[start:], triple) {
		quote = triple
	}
	raw := start > 0 && (text[start-1] == 'r' || text[start-1] == 'R')
	for i := start + len(quote); i < len(text); i++ {
		if strings.HasPrefix(text[i:], quote) {
			return i + len(quote) - 1
		}
		if text[i] == '\\' && !raw {
			i++
		}
	}
	return len(text)
}

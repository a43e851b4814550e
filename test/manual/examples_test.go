package manual

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// example is a reader who has come to one section of a topic page, and runs its commands.
type example struct {
	*reader
	page string
	// left holds the section's blocks that have not run yet.
	left []block
}

func TestEveryCommandOnATopicPageRunsOrSaysWhyNot(t *testing.T) {
	sections := map[string][]block{}
	for name, text := range pages(t) {
		if isFollowed(name) {
			continue
		}
		for _, b := range scripts(text) {
			section := sectionOf(name, text, b)
			reason, isSkipped := strings.CutPrefix(b.note, "not run: ")
			switch {
			case isSkipped && reason != "":
				t.Logf("%s:%d is not run: %s", name, b.line, reason)
			case examples[section] == nil:
				t.Errorf("nothing runs %s:%d; add %q to examples, or put <!-- not run: REASON --> above the block", name, b.line, section)
			default:
				sections[section] = append(sections[section], b)
			}
		}
	}
	for _, section := range slices.Sorted(maps.Keys(examples)) {
		t.Run(strings.TrimPrefix(section, "docs/"), func(t *testing.T) {
			require.NotEmpty(t, sections[section], "the section has no block to run")
			page, _, _ := strings.Cut(section, "#")
			e := &example{reader: newReader(t), page: page, left: sections[section]}
			if e.Sim == nil {
				t.Skip("the examples use fixed names, and leave what they make")
			}
			examples[section](e)
			require.Empty(t, e.left, "these blocks were not run")
		})
	}
}

// next runs the section's next block, and returns what a terminal would show.
func (e *example) next() string {
	e.t.Helper()
	require.NotEmpty(e.t, e.left, "the section has no more blocks")
	b := e.left[0]
	e.left = e.left[1:]
	return e.runBlock(b)
}

func (e *example) runBlock(b block) string {
	e.t.Helper()
	place := fmt.Sprintf("%s:%d", e.page, b.line)
	remote := strings.ReplaceAll(e.typed(b.text), "://127.0.0.1:", "")
	require.NotRegexp(e.t, `://|example\.(org|com)`, remote, "%s would reach beyond this host", place)
	session, err := e.try(b)
	require.NoError(e.t, err, place)
	e.t.Logf("%s:\n%s", place, session)
	return session
}

// split makes a block of each command of the next block. It is for commands of which a reader chooses one.
func (e *example) split() {
	var parts []block
	for i, command := range commands(e.left[0].text) {
		parts = append(parts, block{line: e.left[0].line + 1 + i, text: command})
	}
	e.left = append(parts, e.left[1:]...)
}

// rewrite changes the next block where it names something that a test may not use, such as a folder of root's.
func (e *example) rewrite(pattern, replacement string) {
	e.t.Helper()
	require.Regexp(e.t, pattern, e.left[0].text)
	e.left[0].text = regexp.MustCompile(pattern).ReplaceAllLiteralString(e.left[0].text, replacement)
}

// shown returns the page's first YAML block that has the text.
func (e *example) shown(text string) string {
	found := blocks(read(e.t, e.page)[e.page])
	at := slices.IndexFunc(found, func(b block) bool { return b.language == "yaml" && strings.Contains(b.text, text) })
	require.NotEqual(e.t, -1, at, "%s shows no %s", e.page, text)
	return found[at].text
}

package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	anyFence    = regexp.MustCompile("(?ms)^ *````\\w*\n.*?^ *````$|^ *```\\w*\n.*?^ *```$")
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
)

// prose returns a page with empty lines in place of its fenced blocks.
func prose(page string) string {
	return anyFence.ReplaceAllStringFunc(page, func(fenced string) string { return strings.Repeat("\n", strings.Count(fenced, "\n")) })
}

// anchors returns the names that a forge gives to a page's headings, in order.
func anchors(page string) (names []string) {
	seen := map[string]int{}
	for _, title := range headingLine.FindAllStringSubmatch(prose(page), -1) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
		earlier := seen[name]
		seen[name]++
		if earlier > 0 {
			name = fmt.Sprintf("%s-%d", name, earlier)
		}
		names = append(names, name)
	}
	return names
}

// sectionOf returns the link to the heading above a block, such as "docs/rules.md#rules".
func sectionOf(name, page string, b block) string {
	above := anchors(strings.Join(strings.Split(page, "\n")[:b.line-1], "\n"))
	return name + "#" + above[len(above)-1]
}

// linkChecker keeps the anchors of each page that it has read.
type linkChecker map[string][]string

// check reports whether a file is in the repository, and has the anchor if one is given.
func (c linkChecker) check(file, anchor string) error {
	_, err := os.Stat(path.Join("../..", file))
	if err != nil || anchor == "" {
		return err
	}
	if c[file] == nil {
		page, err := os.ReadFile(path.Join("../..", file))
		if err != nil {
			return err
		}
		c[file] = anchors(string(page))
	}
	if !slices.Contains(c[file], anchor) {
		return fmt.Errorf("%s has no heading #%s", file, anchor)
	}
	return nil
}

func TestEveryLinkInTheManualLeadsToAFileAndItsHeading(t *testing.T) {
	checker := linkChecker{}
	count := 0
	for name, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(text), ""), -1) {
			file := name
			if link[1] != "" {
				file = path.Join(path.Dir(name), link[1])
			}
			assert.NoError(t, checker.check(file, link[2]), name)
			count++
		}
	}
	require.NotZero(t, count)
	t.Logf("%d links", count)
}

func TestEveryPageThatTheCodeOrAShippedFileNamesExists(t *testing.T) {
	repository := os.DirFS("../..")
	mention := regexp.MustCompile(`\b(docs/[\w/-]+\.md)(?:#([\w-]+))?`)
	checker := linkChecker{}
	count := 0
	for _, folder := range []string{"bench", "cmd", "deploy", "internal", "manifests"} {
		require.NoError(t, fs.WalkDir(repository, folder, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(name, "_test.go") { // tests make up files of their own
				return err
			}
			data, err := fs.ReadFile(repository, name)
			for _, link := range mention.FindAllStringSubmatch(string(data), -1) {
				assert.NoError(t, checker.check(link[1], link[2]), name)
				count++
			}
			return err
		}))
	}
	require.NotZero(t, count)
	t.Logf("%d mentions", count)
}

func TestThePackageHoldsEveryPageInItsFolder(t *testing.T) {
	contents := read(t, "deploy/package/nfpm.yaml")["deploy/package/nfpm.yaml"]
	folders := map[string]bool{}
	for name := range pages(t) {
		folders[path.Dir(name)] = true
	}
	for folder := range folders {
		if below, inDocs := strings.CutPrefix(folder, "docs"); inDocs {
			entry := fmt.Sprintf("{src: %s/*.md, dst: /usr/share/doc/osgitops%s/}", folder, below)
			assert.True(t, strings.Contains(contents, entry), "the links between the installed pages need %s", entry)
		}
	}
}

func TestAHeadingsAnchorIsItsWordsAndARepeatedOneIsNumbered(t *testing.T) {
	page := "# A router's `gateway`\n```sh\n# a comment\n```\n## Limits\n## SR-IOV, and more\n### Limits\n"
	assert.Equal(t, []string{"a-routers-gateway", "limits", "sr-iov-and-more", "limits-1"}, anchors(page))
}

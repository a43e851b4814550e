package manual

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/osgitops/osgitops/internal/cli"
)

// lookalikes are the code spans that look like a command or a flag of osgitops, with what each really is.
var lookalikes = map[string]string{
	"osgitops route":                 "the description of an L7 policy",
	"osgitops secret key 1":          "a salt",
	"--encrypted-regex":              "a flag of sops",
	"--role member":                  "a flag of openstack",
	"--unrestricted":                 "a flag of openstack",
	"--auto-compaction-retention=1h": "a flag of etcd",
}

var (
	codeSpan     = regexp.MustCompile("`([^`]+)`")
	substitution = regexp.MustCompile(`\$\(([^()]*)\)`)
	// shellToken is a comment, an operator (the first group) or a word (the second).
	shellToken = regexp.MustCompile(`#.*|([|&;()\n]|\d?[<>])|((?:'[^'\n]*'|"[^"\n]*"|[^\s|&;()<>'"])+)`)
	prefixWord = regexp.MustCompile(`^(\w+=.*|sudo|do|then|if|until|while|!|\$)$`)
	ownProgram = regexp.MustCompile(`^osgitops(-linux-\w+)?$`)
)

// invocations returns the words of each program's call in a script, without quotes, variables in front and sudo.
func invocations(script string) (found [][]string) {
	for _, inner := range substitution.FindAllStringSubmatch(script, -1) {
		found = append(found, invocations(inner[1])...)
	}
	script = substitution.ReplaceAllString(strings.ReplaceAll(script, "\\\n", " "), "…")
	var words []string
	for _, token := range shellToken.FindAllStringSubmatch(script+"\n", -1) {
		operator, word := token[1], token[2]
		switch {
		case operator != "" && words != nil:
			found = append(found, words)
			words = nil
		case word != "" && (words != nil || !prefixWord.MatchString(word)):
			words = append(words, strings.Trim(word, `'"`))
		}
	}
	return found
}

func commandTree() *cobra.Command {
	app := cli.App{Getenv: func(string) string { return "" }}
	root := app.Root()
	root.InitDefaultVersionFlag()
	return root
}

func hasFlag(c *cobra.Command, word string) bool {
	c.InitDefaultHelpFlag()
	name, _, _ := strings.Cut(word, "=")
	if long, isLong := strings.CutPrefix(name, "--"); isLong {
		return c.Flags().Lookup(long) != nil
	}
	return len(name) == 2 && c.Flags().ShorthandLookup(name[1:]) != nil
}

func anyCommandHasFlag(c *cobra.Command, word string) bool {
	return hasFlag(c, word) || slices.ContainsFunc(c.Commands(), func(sub *cobra.Command) bool { return anyCommandHasFlag(sub, word) })
}

func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-'
}

// checkOsgitops looks for a command and its flags. A whole command must also have its arguments, and values that its flags take.
func checkOsgitops(args []string, whole bool) error {
	c, rest, err := commandTree().Find(args)
	if err != nil {
		return err
	}
	if c.HasSubCommands() && len(rest) > 0 && !isFlag(rest[0]) {
		return fmt.Errorf("%s has no command %s", c.CommandPath(), rest[0])
	}
	for _, word := range rest {
		if isFlag(word) && !hasFlag(c, word) {
			return fmt.Errorf("%s has no flag %s", c.CommandPath(), word)
		}
	}
	if !whole {
		return nil
	}
	if err := c.ParseFlags(rest); err != nil {
		return err
	}
	return c.ValidateArgs(c.Flags().Args())
}

func checkMake(args []string) error {
	makefile, err := os.ReadFile("../../Makefile")
	if err != nil {
		return err
	}
	for _, word := range args {
		name, _, isVariable := strings.Cut(word, "=")
		wanted := "\n" + name + ":"
		if isVariable {
			wanted = "$(" + name + ")"
		}
		if !strings.Contains(string(makefile), wanted) {
			return fmt.Errorf("the Makefile has no %s", name)
		}
	}
	return nil
}

// checkGoTest looks for the packages of a `go test`, and for a function that each alternative of -run, -bench and -fuzz selects.
func checkGoTest(args []string) error {
	var code []byte
	for _, word := range args {
		if !strings.HasPrefix(word, "./") || strings.HasSuffix(word, "/...") {
			continue
		}
		files, _ := filepath.Glob(filepath.Join("../..", word, "*_test.go"))
		if len(files) == 0 {
			return fmt.Errorf("%s has no tests", word)
		}
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			code = append(code, data...)
		}
	}
	for flag, prefix := range map[string]string{"-run": "Test", "-bench": "Benchmark", "-fuzz": "Fuzz"} {
		at := slices.Index(args, flag)
		if at < 0 || at == len(args)-1 || args[at+1] == "^$" {
			continue
		}
		functions := regexp.MustCompile(`\nfunc (`+prefix+`\w*)\(`).FindAllSubmatch(code, -1)
		topLevel, _, _ := strings.Cut(args[at+1], "/")
		for alternative := range strings.SplitSeq(topLevel, "|") {
			pattern, err := regexp.Compile(alternative)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(functions, func(function [][]byte) bool { return pattern.Match(function[1]) }) {
				return fmt.Errorf("%s %s selects nothing", flag, alternative)
			}
		}
	}
	return nil
}

// checkInvocation checks a call of osgitops, make or `go test`. It reports whether the call is one of those.
func checkInvocation(words []string, whole bool) (known bool, err error) {
	goTest := slices.Index(words, "go")
	switch {
	case ownProgram.MatchString(words[0]) || strings.Contains(words[0], "/") && len(words) > 1 && ownProgram.MatchString(path.Base(words[0])):
		return true, checkOsgitops(words[1:], whole)
	case words[0] == "make":
		return true, checkMake(words[1:])
	case goTest >= 0 && slices.Index(words, "test") == goTest+1: // also behind `lab isolated`
		return true, checkGoTest(words[goTest+2:])
	}
	return false, nil
}

// pagesWithCommands also has the README that `osgitops init` writes.
func pagesWithCommands(t *testing.T) map[string]string {
	all := pages(t)
	maps.Copy(all, read(t, "internal/cli/starter/files/README.md"))
	return all
}

func TestEveryCommandInABlockIsOneThatTheProgramOrTheProjectTakes(t *testing.T) {
	count := 0
	for name, text := range pagesWithCommands(t) {
		for _, b := range scripts(text) {
			for _, words := range invocations(b.text) {
				known, err := checkInvocation(words, true)
				assert.NoError(t, err, "%s:%d: %s", name, b.line, words)
				if known {
					count++
				}
			}
		}
	}
	require.NotZero(t, count)
	t.Logf("%d commands", count)
}

func TestEveryCommandAndFlagInTheProseExists(t *testing.T) {
	root := commandTree()
	isCommand := func(word string) bool {
		return slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == word })
	}
	unused := maps.Clone(lookalikes)
	count := 0
	for name, text := range pagesWithCommands(t) {
		for _, match := range codeSpan.FindAllStringSubmatch(prose(text), -1) {
			span := strings.Join(strings.Fields(match[1]), " ") // a span may go over two lines
			if lookalikes[span] != "" {
				delete(unused, span)
				continue
			}
			for _, words := range invocations(span) {
				if isCommand(words[0]) && slices.ContainsFunc(words, isFlag) { // such as `run --once`
					words = append([]string{"osgitops"}, words...)
				}
				known, err := checkInvocation(words, false)
				assert.NoError(t, err, "%s: `%s`", name, span)
				isLoneFlag := strings.HasPrefix(words[0], "--") && strings.Trim(words[0], "-") != ""
				if isLoneFlag {
					assert.True(t, anyCommandHasFlag(root, words[0]), "%s: no command has the flag in `%s`", name, span)
				}
				if known && len(words) > 1 || isLoneFlag {
					count++
				}
			}
		}
	}
	assert.Empty(t, unused, "no page has these lookalikes any more")
	require.NotZero(t, count)
	t.Logf("%d spans", count)
}

func TestAScriptIsSplitIntoTheCallsOfItsPrograms(t *testing.T) {
	script := "A=1 sudo a 'x|y' \\\n  --z 2>&1 | b \"$(c d)\" # e\n(f; g) && h\n"
	assert.Equal(t, [][]string{{"c", "d"}, {"a", "x|y", "--z"}, {"1"}, {"b", "…"}, {"f"}, {"g"}, {"h"}}, invocations(script))
}

func TestAWrongCommandIsFound(t *testing.T) {
	for script, want := range map[string]string{
		"sudo osgitops plna .":                          `unknown command "plna"`,
		"osgitops state moove":                          "has no command moove",
		"bin/osgitops validate --yes .":                 "has no flag --yes",
		"osgitops approve":                              "approve needs",
		"make test tset":                                "has no tset",
		"make docs UPDTAE=1":                            "has no UPDTAE",
		"go test ./test/missing":                        "has no tests",
		"go test ./test/manual -run 'AWrong|NoSuchOne'": "-run NoSuchOne selects nothing",
		"go test ./test/manual -bench AWrong":           "-bench AWrong selects nothing",
	} {
		_, err := checkInvocation(invocations(script)[0], true)
		assert.ErrorContains(t, err, want, script)
	}
}
